// The frame of every page: its bar, signing in, and what it shows when the node is away.

import { asRefusal, get, hasSecret, repeat, signIn } from "./api.js";
import { h, render } from "./dom.js";
import { notice, onSubmit } from "./parts.js";
import { keepingAim } from "./pointer.js";

/** @import { Refusal } from "./api.js" */
/** @import { Child } from "./dom.js" */

export const role = document.documentElement.dataset.role ?? "";
const root = document.body.appendChild(document.createElement("div"));

/** @type {Refusal | null} */
let trouble = null;
/** @type {() => Child} */
let view = () => null;

export const redraw = () => keepingAim(() => render(root, view()));

/**
 * Shows a page, and keeps it up to date.
 * @template T
 * @param {object} page
 * @param {number} page.everyMs
 * @param {() => Promise<T>} page.load
 * @param {(data: T) => {title: string, actions?: Child, main: Child}} page.draw
 * @returns {() => Promise<void>} What loads it again at once.
 */
export function start({ everyMs, load, draw }) {
  /** @type {T | undefined} */
  let data;
  const refresh = async () => {
    try {
      [data, trouble] = [await load(), null];
    } catch (error) {
      trouble = asRefusal(error);
    }
    redraw();
  };
  view = () => {
    if (trouble?.status === 401) return frame(null, h("section.card.narrow", null, h("h1", null, "Sign in"), signInForm(refresh)));
    if (data === undefined) return frame(null, notice("bad", trouble?.message));
    const { title, actions, main } = draw(data);
    document.title = `${title} · delaycast`;
    return frame(actions, [
      trouble && h("div.afloat", null, notice("bad", `${trouble.message}. This is what it last said`)),
      h("div.stack", { class: trouble && "stale" }, main),
    ]);
  };
  repeat(everyMs, refresh);
  setInterval(redraw, 500); // countdowns run between answers
  return refresh;
}

/** @returns {Promise<Status>} */
export const loadStatus = () => get("api/status");

/**
 * @param {Child} actions
 * @param {Child} main
 */
const frame = (actions, main) => [
  h("header.bar", null,
    h("span.brand", null, h("img", { src: "static/icon.svg", alt: "", width: 26, height: 26 }), "delaycast"),
    role !== "public" && h("span.role", null, role),
    h("span.grow"),
    actions),
  h("main", null, main),
];

/** @param {() => void} then */
export function signInForm(then) {
  const submit = onSubmit((data, form) => {
    signIn(String(data.get("secret")));
    form.reset();
    then();
  });
  return h("form.stack", { onsubmit: submit },
    h("p.muted", null, "Open the link that the node printed in its terminal, or paste the secret from ",
      h("code", null, `secrets/${role}-admin`), " in its folder."),
    h("div.line", null,
      h("input.grow", { name: "secret", type: "password", required: true, autocomplete: "off", "aria-label": "Secret", placeholder: "Secret" }),
      h("button.primary", null, "Sign in")),
    notice("warn", hasSecret() ? "that secret does not open this. A link works only until the node stops" : ""));
}

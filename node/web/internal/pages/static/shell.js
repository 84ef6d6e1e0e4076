// The frame of every page: its bar, signing in, and what it shows when the node is away.

import { asRefusal, get, hasSecret, repeat, signIn, signOut, silence } from "./api.js";
import { h, render } from "./dom.js";
import { notice, onSubmit } from "./parts.js";
import { keepingAim } from "./pointer.js";

/** @import { Refusal } from "./api.js" */
/** @import { Child } from "./dom.js" */

export const role = document.documentElement.dataset.role ?? "";
const root = document.body.appendChild(document.createElement("div"));

/** How long an answer may take before the page stops looking live. */
const overdueMs = 2500;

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
 * @param {() => T | undefined} [page.last] The node's last word, if it has ended.
 * @returns {() => Promise<void>} What loads it again at once.
 */
export function start({ everyMs, load, draw, last }) {
  /** @type {T | undefined} */
  let data;
  let [asked, answered] = [0, 0];
  const refresh = async () => {
    const turn = ++asked;
    const overdue = setTimeout(() => { if (turn > answered) trouble = silence; }, overdueMs);
    const [fresh, problem] = await load().then((value) => [value, null], (error) => [data, asRefusal(error)]);
    clearTimeout(overdue);
    if (turn > answered) [data, trouble, answered] = /** @type {[T, Refusal | null, number]} */ ([fresh, problem, turn]);
    redraw();
  };
  view = () => {
    const ended = last?.();
    const [shown, problem] = ended ? [ended, null] : [data, trouble];
    const words = problem === silence && role === "public" ? "the organiser's machine cannot be reached just now" : problem?.message;
    if (problem?.status === 401) return frame(null, h("section.card.narrow", null, h("h1", null, "Sign in"), signInForm(refresh)));
    if (shown === undefined) return frame(null, [notice("bad", words), problem?.status === 404 && h("a", { href: "./" }, "Go to the first page")]);
    const { title, actions, main } = draw(shown);
    document.title = `${problem ? "No answer · " : ""}${title} · delaycast`;
    return frame([actions, hasSecret() && !ended && h("button.plain", { onclick: signOut }, "Sign out")], [
      problem && h("div.afloat", null, notice("bad", `${words}. This is what it last said`)),
      h("div.stack", { class: problem && "stale" }, main),
    ]);
  };
  repeat(everyMs, refresh);
  setInterval(redraw, 500); // countdowns run between answers
  return refresh;
}

/** Whether what the page shows may be out of date. */
export const isStale = () => trouble !== null;

/** @returns {Promise<Status>} */
export const loadStatus = () => get("api/status");

/**
 * @param {Child} actions
 * @param {Child} main
 */
const frame = (actions, main) => [
  h("header.bar", null,
    h("span.brand", null, h("img", { src: "static/icon.svg", alt: "", width: 26, height: 26 }), role === "public" ? "delaycast" : h("span", null, "delaycast")),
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

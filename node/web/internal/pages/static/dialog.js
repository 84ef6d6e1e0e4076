// Asking the user, and telling them how it went.

import { asRefusal, order } from "./api.js";
import { h, render } from "./dom.js";
import { notice, onSubmit } from "./parts.js";
import { sentence } from "./words.js";

/** @import { Child } from "./dom.js" */

const toasts = document.body.appendChild(document.createElement("div"));
toasts.className = "toasts";
toasts.setAttribute("role", "status");
let toastTimer = 0;

/**
 * @param {Tone} tone
 * @param {string} text
 */
export function toast(tone, text) {
  render(toasts, h(`p.notice.${tone}`, null, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => render(toasts), 6000);
}

/**
 * Returns a handler that does work, and shows its error.
 * @param {() => Promise<unknown>} work
 */
export const attempt = (work) => () => work().catch((error) => toast("bad", sentence(asRefusal(error).message)));

/**
 * Opens a form. If submit fails, the form stays open with what was typed. An order that goes
 * through send can be cancelled until it is sent, and then no longer.
 * @param {object} question
 * @param {string} question.title
 * @param {Child} question.body
 * @param {string} question.verb
 * @param {boolean} [question.danger]
 * @param {(data: FormData, send: (route: string, request: object) => Promise<any>) => Promise<unknown>} question.submit
 */
export function ask({ title, body, verb, danger, submit }) {
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const cancelled = new AbortController();
  /** @type {"" | "waiting" | "sent"} */
  let busy = "";
  const cancel = () => {
    cancelled.abort();
    dialog.close();
  };
  dialog.setAttribute("aria-label", title);
  dialog.oncancel = (event) => (busy === "sent" ? event.preventDefault() : cancel());
  dialog.onclose = () => dialog.remove();
  const sent = () => {
    busy = "sent";
    draw();
  };
  const onsubmit = onSubmit(async (data) => {
    if (busy) return;
    busy = "waiting";
    draw();
    const problem = await submit(data, (route, request) => order(route, request, { signal: cancelled.signal, sent }))
      .then(() => dialog.close(), (error) => asRefusal(error).message);
    busy = "";
    draw(problem ?? "");
  });
  const draw = (problem = "") => render(dialog,
    h("form.stack", { onsubmit },
      h("h2", null, title), body, notice("bad", problem),
      h("div.line.end", null,
        h("small.grow", { role: "status" }, busy && "Waiting for the host…"),
        h("button", { type: "button", disabled: busy === "sent", onclick: cancel }, "Cancel"),
        h(danger ? "button.danger" : "button.primary", { type: "submit" }, verb))));
  draw();
  dialog.showModal();
  // What is typed replaces what the first field had.
  if (document.activeElement instanceof HTMLInputElement) document.activeElement.select();
}

/**
 * @param {string} what
 * @param {string} text
 */
export async function copy(what, text) {
  try {
    await navigator.clipboard.writeText(text);
    toast("good", `Copied ${what}.`);
  } catch {
    // Browsers keep the clipboard from a page on plain HTTP, beyond loopback.
    const onfocus = (/** @type {FocusEvent} */ event) => /** @type {HTMLTextAreaElement} */ (event.target).select();
    ask({
      title: `Copy ${what}`, verb: "Done", submit: async () => {},
      body: h("textarea", { readonly: true, rows: 7, "aria-label": what, onfocus }, text),
    });
  }
}

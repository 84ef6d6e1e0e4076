// Chat and the roster. A page has only what was said while it was open.

import { follow } from "./api.js";
import { h } from "./dom.js";
import { card, chip, empty, name, scroller } from "./parts.js";
import { aimedAt } from "./pointer.js";
import { redraw } from "./shell.js";
import { sentence, timeOfDay } from "./words.js";

/** @import { Refusal } from "./api.js" */
/** @import { Child } from "./dom.js" */

const keptLines = 200;

/**
 * @param {string} route
 * @param {AbortSignal} [signal]
 * @param {boolean} [onlyInView] A browser has six connections for all of a node's tabs, and a stream keeps one.
 */
export function listen(route, signal, onlyInView) {
  const chat = {
    lines: /** @type {(Message & {key: number})[]} */ ([]),
    /** The lines as they were last drawn. */
    shown: /** @type {(Message & {key: number})[]} */ ([]),
    /** Undefined until the node has answered, and null while all is well. */
    problem: /** @type {Refusal | null | undefined} */ (undefined),
  };
  let key = 0;
  const hear = (/** @type {Message} */ message) => {
    if (message.typing) return;
    chat.lines = [...chat.lines.slice(1 - keptLines), { ...message, key: key++ }];
    redraw();
  };
  let stream = new AbortController();
  const start = () => {
    stream.abort();
    if (signal?.aborted || (onlyInView && document.hidden)) return;
    const own = stream = new AbortController();
    follow(route, hear, (problem) => { if (!own.signal.aborted) chat.problem = problem; }, own.signal);
  };
  signal?.addEventListener("abort", start);
  if (onlyInView) document.addEventListener("visibilitychange", start, { signal });
  start();
  return chat;
}

/**
 * @param {ReturnType<typeof listen>} chat
 * @param {(from: string) => Child} [action]
 */
export function chatLog(chat, action) {
  // A new line would push another speaker's Mute under the mouse.
  if (!aimedAt()?.matches(".chat button")) chat.shown = chat.lines;
  const { shown: lines, problem } = chat;
  const hint = problem ? sentence(problem.message) : problem === null ? "Chat is live: nothing is kept or replayed." : "Connecting…";
  // The outer box is laid out from the bottom, which keeps the newest line in view.
  return h("div.chat", { role: "log", tabindex: "0", "aria-label": "Messages" }, h("ul", null,
    lines.map((m) => h("li", { key: m.key },
      h("time", null, timeOfDay(m.time)),
      h("span.grow", null,
        h("b", null, name(m.from)), " ",
        m.channel === "casters" && [chip("warn", "casters"), " "],
        m.marker && [chip("info", `marker ${Math.round(m.marker.x)}, ${Math.round(m.marker.y)}`), " "],
        h("bdi.said", null, m.text)),
      action?.(m.from))),
    (problem || lines.length === 0) && h("li", null, empty(hint))));
}

/**
 * @param {Match} match
 * @param {(member: Member) => Child} [action]
 */
export function rosterCard(match, action) {
  const order = ["seat", "caster", "relay", "chat"];
  // One who left while muted is still muted on coming back, so a moderator must see it.
  const members = (match.roster ?? []).filter((m) => !m.left || (m.muted && action))
    .sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind) || a.name.localeCompare(b.name));
  return card("Roster", h("small", null, `About ${match.audience} watching`),
    scroller("Members", members.map((m) =>
      h("li", { key: `${m.kind} ${m.name}` },
        h("span.grow", null, name(m.name)),
        m.muted && chip("warn", "muted"),
        h("small", null, m.left ? "left" : m.kind),
        action?.(m))), Boolean(action)));
}

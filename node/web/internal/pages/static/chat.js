// Chat and the roster.

import { h } from "./dom.js";
import { card, chip, empty, name, scroller } from "./parts.js";
import { aimedAt } from "./pointer.js";
import { redraw } from "./shell.js";
import { count, span, timeOfDay } from "./words.js";

/** @import { Child } from "./dom.js" */

const keptLines = 2000;
const linesAtOnce = 200;

export const newChat = () => ({
  lines: /** @type {ChatLine[]} */ ([]),
  /** The lines as they were last drawn, of which the last `depth` are on the page. */
  shown: /** @type {ChatLine[]} */ ([]),
  depth: linesAtOnce,
});

/** @typedef {ReturnType<typeof newChat>} Chat */

/**
 * @param {Chat} chat
 * @param {ChatLine[]} lines
 */
export function hear(chat, lines) {
  if (lines.length === 0) return;
  chat.lines = [...chat.lines, ...lines].slice(-keptLines);
  redraw();
}

/**
 * @param {Chat} chat
 * @param {string} hint What stands in for no lines.
 * @param {(line: Message) => Child} [action]
 */
export function chatLog(chat, hint, action) {
  // A new line would push another speaker's Mute under the mouse.
  if (!aimedAt()?.matches(".chat button")) chat.shown = chat.lines;
  const earlier = chat.shown.length - chat.depth;
  const showEarlier = () => {
    chat.depth += linesAtOnce;
    redraw();
  };
  // The outer box is laid out from the bottom, which keeps the newest line in view.
  return h("div.chat", { role: "log", tabindex: "0", "aria-label": "Messages" }, h("ul", null,
    earlier > 0 && h("li", null, h("button.small.plain", { onclick: showEarlier }, count(earlier, "earlier line"))),
    chat.shown.slice(-chat.depth).map((m) => h("li", { key: m.number },
      h("time", null, timeOfDay(m.time)),
      h("span.grow", null,
        h("b", null, name(m.from)), " ",
        m.channel === "casters" && [chip("warn", "casters"), " "],
        m.marker && [chip("info", `marker ${Math.round(m.marker.x)}, ${Math.round(m.marker.y)}`), " "],
        h("bdi.said", null, m.text)),
      action?.(m))),
    chat.shown.length === 0 && h("li", null, empty(hint))));
}

/** @param {Match} match */
export function chatRules({ chat }) {
  const rules = [chat?.slow_seconds && `One line in ${span(chat.slow_seconds)}`, chat?.closed && "Closed to newcomers"].filter(Boolean);
  return rules.length > 0 && h("small", null, rules.join(" · "));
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

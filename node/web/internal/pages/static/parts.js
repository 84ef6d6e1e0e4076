// What the pages are built from.

import { secondsUntil } from "./api.js";
import { h } from "./dom.js";
import { countdown, roundName, sentence } from "./words.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {Tone} tone
 * @param {string} text
 */
export const chip = (tone, text) => h(`span.chip.${tone}`, null, text);

/** @param {string} text A name, which must not reorder what stands beside it. */
export const name = (text) => h("bdi", null, text);

/** @param {string} text */
export const empty = (text) => h("p.empty", null, text);

/**
 * @param {string} title
 * @param {Child} aside
 * @param {...Child} body
 */
export const card = (title, aside, ...body) =>
  h("section.card", { "aria-label": title }, h("header", null, h("h2", null, title), aside), body);

/** @param {Record<string, Child>} figures By their labels. */
export const stats = (figures) =>
  h("dl.stats", null, Object.entries(figures).map(([label, value]) => h("div", { key: label }, h("dt", null, label), h("dd", null, value))));

/**
 * @param {Tone} tone
 * @param {string | undefined} text
 */
export const notice = (tone, text) => Boolean(text) && h(`p.notice.${tone}`, { role: "alert" }, sentence(text ?? ""));

/**
 * A list that scrolls, by keyboard too. Its newest item comes first and stays in view.
 * @param {string} label
 * @param {Child[]} items
 * @param {boolean} [steady] Whether its items have buttons, which must not move under the mouse.
 */
export const scroller = (label, items, steady) => h("ul.rows.scroller", { tabindex: "0", "aria-label": label, "data-steady": steady }, items);

/**
 * @param {(data: FormData, form: HTMLFormElement) => unknown} submit
 * @returns {(event: SubmitEvent) => void}
 */
export const onSubmit = (submit) => (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  submit(new FormData(form), form);
};

/** @param {Round} round */
export const underWay = (round) => round.state === "countdown" || round.state === "on air";

/** @param {Round} round */
export function roundChip(round) {
  const left = secondsUntil(round.airs);
  switch (round.state) {
    case "countdown":
      return chip("info", left > 0 ? `Airs in ${countdown(left)}` : "About to air");
    case "on air":
      return round.stalled ? chip("warn", "Held up") : chip("good", "On air");
    case "whole":
      return chip("quiet", "Over");
    case "void":
      return chip("quiet", "Void");
    default:
      return chip("warn", "Incomplete");
  }
}

/**
 * The round that best says what a match is doing: one on the air, else the next to air.
 * @param {Match} match
 */
export function leadingRound(match) {
  const live = match.rounds.filter(underWay).sort((a, b) => Date.parse(a.airs) - Date.parse(b.airs));
  return live.find((round) => round.state === "on air") ?? live.at(0);
}

/** @param {Match} match */
export function matchChip(match) {
  const round = leadingRound(match);
  return round ? roundChip(round) : chip("quiet", match.closed ? "Closed" : "Waiting");
}

/**
 * @param {Round[]} rounds
 * @param {object} [options]
 * @param {(round: Round) => Child} [options.actions]
 * @param {Child} [options.aside]
 * @param {string} [options.hint] What stands in for no rounds.
 * @param {boolean} [options.exact] Whether to say what is missing in the node's own words, which are not for fans.
 */
export function roundsCard(rounds, { actions, aside, hint = "No round has begun.", exact } = {}) {
  const loss = (/** @type {Round} */ round) => (exact ? round.problem : round.state === "incomplete" && "part of this game was lost");
  const rows = [...rounds].sort((a, b) => Date.parse(a.airs) - Date.parse(b.airs)).map((round) => {
    const problem = loss(round);
    return h("li.wrap", { key: `${round.number || round.airs} ${round.seat}` },
      h("span.grow", null, roundName(round.seat, round.number), problem && h("small", null, sentence(problem))),
      h("span.line.tight", null, actions?.(round), roundChip(round)));
  });
  return card("Rounds", aside, rows.length ? scroller("Rounds, newest first", rows.reverse(), Boolean(actions)) : empty(hint));
}

/** @param {Round} round */
export const hasReplay = (round) => round.state === "whole" || round.state === "incomplete";

/**
 * What a node is in: its tournament, or its one match. A front is in none.
 * @param {Status} status
 */
export const eventOf = (status) => status.tournaments?.[0] ?? status.matches[0];

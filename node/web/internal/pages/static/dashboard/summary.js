// Matches and tournaments as cards in a list.

import { isAdmin } from "../api.js";
import { h } from "../dom.js";
import { chip, matchChip, name, underWay } from "../parts.js";
import { rate, span } from "../words.js";
import { hasNewChat } from "./moderate.js";
import { linkTo } from "./places.js";
import { askForScore } from "./referee.js";
import { agreement, seatRows } from "./seats.js";

/** @import { Alert } from "./alerts.js" */
/** @import { Child } from "../dom.js" */

/** @param {HostMatch} match A plain match goes by its name, since its seats are shown anyway. */
export const headingOf = (match) => ((match.title || match.tournament || match.score) && match.headline) || match.name;

/** @param {HostMatch} match */
export const terms = (match) => [
  match.title && match.name,
  match.best_of && `best of ${match.best_of}`,
  `${span(match.delay_seconds)} delay`,
  match.caster_delay_seconds && `casters ${span(match.caster_delay_seconds)}`,
  match.game === "raw" ? match.same_game && "same game" : match.game,
  match.shield && "shielded",
  match.direct && "direct",
  !match.hold_pauses && "pauses not held",
  match.listing === "listed" ? "public" : match.listing === "held back" && "held back from the public page",
  match.closed && "closed",
].filter(Boolean).join(" · ");

/**
 * @param {HostMatch} match
 * @param {Alert[]} alerts
 * @param {Child} state
 * @param {...Child} body
 */
function frame(match, alerts, state, ...body) {
  const own = alerts.filter((alert) => alert.match === match);
  const worst = own.find((alert) => alert.tone === "bad") ?? own.at(0);
  return h("section.card", { key: match.name, "aria-label": match.name, class: worst && `troubled ${worst.tone}` },
    h("header", null,
      h("div.grow", null, h("h2", null, h("a", { href: linkTo(match) }, name(headingOf(match)))), h("small", null, terms(match))),
      hasNewChat(match) && chip("info", "New chat"), worst && chip(worst.tone, "Needs a look"), state),
    body);
}

/** @param {(string | undefined)[]} texts */
const figures = (texts) => texts.filter(Boolean).map((text) => h("small", null, text));

/** @param {HostMatch} match */
const isDone = (match) => match.closed && !match.rounds.some(underWay);

/**
 * Finished matches come last and small, or they would push the live ones off the screen.
 * @param {HostMatch[]} matches
 * @param {Alert[]} alerts
 */
export const matchCards = (matches, alerts) =>
  h("div.matches", { "data-steady": true }, [...matches].sort((a, b) => Number(isDone(a)) - Number(isDone(b))).map((match) =>
    frame(match, alerts, matchChip(match), !isDone(match) && seatRows(match), h("footer", null,
      figures([agreement(match), `${match.audience} watching`, `in ${rate(match.received_bytes_per_second)}`, `out ${rate(match.sent_bytes_per_second)}`]),
      isAdmin() && match.tournament && h("button.small", { "aria-label": `Score of ${match.name}`, onclick: () => askForScore(match) }, "Score…")))));

/** @param {HostMatch} tournament */
export function readiness(tournament) {
  const players = (tournament.presence ?? []).filter((who) => who.kind === "seat");
  return `${players.filter((who) => who.connected).length} of ${players.length}`;
}

/**
 * @param {HostMatch[]} tournaments
 * @param {Alert[]} alerts
 */
export const tournamentCards = (tournaments, alerts) =>
  h("div.matches", { "data-steady": true }, [...tournaments].sort((a, b) => Number(a.closed) - Number(b.closed)).map((t) =>
    frame(t, alerts, chip("quiet", t.closed ? "Closed" : "Open"), h("footer", null,
      figures([`${readiness(t)} players connected`, t.matches?.length === 1 ? "1 match" : `${t.matches?.length ?? 0} matches`, `${t.audience} watching`])))));

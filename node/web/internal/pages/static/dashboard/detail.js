// One match or one tournament on the dashboard.

import { get, isAdmin, repeat } from "../api.js";
import { hear, newChat } from "../chat.js";
import { diagnosticsCard } from "../diagnostics.js";
import { h } from "../dom.js";
import { card, chip, empty, matchChip, name, notice, scroller, stats, underWay } from "../parts.js";
import { legend } from "../strip.js";
import { rate, span, timeOfDay } from "../words.js";
import { uplinkAdvice } from "./alerts.js";
import { endButton, saveAllButton, ticketsCard, titleButton } from "./manage.js";
import { chatCards } from "./moderate.js";
import { about, linkTo, routeOf } from "./places.js";
import { askForScore, hostRoundsCard, playersCard } from "./referee.js";
import { agreement, seatRows } from "./seats.js";
import { headingOf, matchCards, readiness, terms } from "./summary.js";

/** @import { Alert } from "./alerts.js" */
/** @import { Place } from "./places.js" */

const keptEvents = 200;

/**
 * Fetches what only the open one needs, until the signal.
 * @param {Place} place
 * @param {AbortSignal} signal
 */
export function watchPlace(place, signal) {
  const extra = {
    diagnostics: /** @type {Diagnostics | undefined} */ (undefined),
    events: /** @type {MatchEvent[]} */ ([]),
    chat: newChat(),
  };
  const since = (/** @type {string} */ what, /** @type {{number: number}[]} */ known) =>
    get(routeOf(place, what), { ...about(place), after: String(known.at(-1)?.number ?? 0) });
  // The page says already when the node does not answer.
  if (place.noun === "match") repeat(2500, () => get("api/match/diagnostics", about(place)).then((d) => { extra.diagnostics = d; }, () => {}), signal);
  repeat(1000, () => since("events", extra.events).then(
    (page) => { extra.events = [...extra.events, ...page.events].slice(-keptEvents); },
    // One that is deleted and made again numbers its events anew.
    (error) => { if (error.status === 404 || error.status === 400) extra.events = []; }), signal);
  repeat(700, async () => isAdmin() && since("chat/history", extra.chat.lines).then((page) => hear(extra.chat, page.lines), () => {}), signal);
  return extra;
}

/** @param {MatchEvent[]} events */
function eventsCard(events) {
  const rows = events.map((e) => h("li", { key: e.number },
    h("time", null, timeOfDay(e.time)), h("span.grow", null, e.text), e.public ? chip("good", "safe to post") : chip("quiet", "private")));
  return card("Events", null, rows.length ? scroller("Events, newest first", rows.reverse()) : empty("None yet."));
}

/**
 * @param {HostMatch} match
 * @param {HostMatch} [tournament]
 */
const title = (match, tournament) => h("div.grow", null,
  h("h1", { tabindex: "-1" }, name(headingOf(match))),
  h("p.muted", null, tournament && [h("a", { href: linkTo(tournament) }, name(headingOf(tournament))), " · "], terms(match)));

/**
 * @param {HostMatch} match
 * @param {HostMatch | undefined} tournament
 * @param {ReturnType<typeof watchPlace>} extra
 */
export function matchDetail(match, tournament, extra) {
  const agreed = agreement(match);
  return [
    h("div.heading", null, title(match, tournament), matchChip(match),
      isAdmin() && [h("button", { onclick: () => askForScore(match) }, "Score…"), titleButton(match), endButton(match, [match])]),
    h("div.columns", null,
      h("div.stack", null,
        card("Seats", legend(),
          stats({
            Watching: match.audience, "From players": rate(match.received_bytes_per_second), "To spectators": rate(match.sent_bytes_per_second),
            "Repair window": span(match.delay_seconds - match.lead_seconds), ...(agreed && { Agreement: agreed }),
          }),
          seatRows(match),
          notice("bad", match.problem),
          notice("warn", uplinkAdvice(match))),
        hostRoundsCard(match)),
      h("div.stack.side", null, isAdmin() && (tournament ? playersCard(match, tournament) : ticketsCard(match)), chatCards(tournament ?? match, extra.chat)),
      h("div.stack", null, diagnosticsCard(extra.diagnostics), eventsCard(extra.events))),
  ];
}

/**
 * @param {HostMatch} tournament
 * @param {HostMatch[]} matches Its own, oldest first.
 * @param {Alert[]} alerts
 * @param {ReturnType<typeof watchPlace>} extra
 */
export const tournamentDetail = (tournament, matches, alerts, extra) => [
  h("div.heading", null, title(tournament), isAdmin() && [titleButton(tournament), endButton(tournament, matches)]),
  h("div.columns", null,
    h("div.stack", null,
      card("Matches", isAdmin() && matches.some((match) => match.rounds.some((round) => !underWay(round))) && saveAllButton(tournament),
        stats({
          "Under way": `${matches.filter((match) => match.rounds.some(underWay)).length} of ${matches.length}`,
          "Players connected": readiness(tournament), Watching: tournament.audience,
        }),
        notice("bad", tournament.problem),
        matches.length === 0 && empty("There is no match yet. Until a player has one, that player's games stay on their machine.")),
      matchCards(matches, alerts)),
    h("div.stack.side", null, isAdmin() && ticketsCard(tournament), chatCards(tournament, extra.chat)),
    h("div.stack", null, eventsCard(extra.events))),
];

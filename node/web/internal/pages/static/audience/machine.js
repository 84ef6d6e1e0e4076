// The page of a player, a relay or a front.

import { networkCard } from "../diagnostics.js";
import { h } from "../dom.js";
import { card, chip, empty, eventOf, matchChip, name, notice, roundsCard, stats } from "../parts.js";
import { hero, matchPhase } from "./phase.js";
import { loadStatus, role, start } from "../shell.js";
import { emptyStrip, legend, strip } from "../strip.js";
import { count, roundName, sentence, span } from "../words.js";

/** @typedef {Round & {recording: Recording, match: string}} Recorded */

/**
 * What a player wants to know: whether it is being recorded, and whether it may quit.
 * @param {Match} event
 * @param {Recorded[]} all
 * @param {boolean} awaitsMore
 * @returns {[Tone, string, string]}
 */
function verdict(event, all, awaitsMore) {
  const plays = all.filter((round) => round.state !== "unsent" && round.state !== "void").map((round) => round.recording);
  const live = plays.find((r) => !r.ended);
  if (live?.connected) return ["good", "Recording", "The host is getting the play as it goes."];
  if (live) return ["warn", "Recording, out of touch", "The play is kept on this machine, and goes to the host once that can be reached."];
  if (event.owed || plays.some((r) => !r.confirmed)) return ["warn", "Do not quit yet", "The host does not have all that was recorded."];
  const off = all.find((round) => !round.recording.ended);
  if (off) return ["quiet", "Not on the air", off.state === "void" ? "The organiser has declared this game void." : "This game is in no match, so it stays on this machine."];
  if (plays.length && awaitsMore) return ["good", "Between games", "The host has all that was recorded for it. Leave the recorder running for your next game."];
  if (plays.length) return ["good", "Safe to quit", "The host has all that was recorded for it."];
  return ["quiet", "Waiting for the game", "Recording starts with its first byte."];
}

/** @param {Match} tournament */
function nextGame(tournament) {
  if (tournament.next) return ["Your next game goes to ", h("b", null, name(tournament.next)), tournament.problem ? ", as last heard." : "."];
  if (tournament.closed) return "The tournament is over: no further game is sent.";
  return tournament.problem ? "The host will place your next game once it can be reached." : "You have no open match: your next game stays on this machine.";
}

/** @param {Recorded} round */
function playRow({ number, state, problem, match, recording: r }) {
  const kept = state === "unsent";
  const note = kept ? sentence(problem ?? "") : `${count(r.sealed, "block")}, ${r.resent} resent`;
  return h("li", null,
    h("span.who", null, h("b", null, kept ? "A game" : roundName("", number), match && [" in ", name(match)]), h("small", { title: note }, note)),
    kept ? emptyStrip() : strip(r, Math.max(60, Math.ceil((r.sealed - r.released) / 45) * 60), 0),
    kept ? chip("quiet", "Not sent") : state === "void" ? chip("quiet", "Void") : r.confirmed ? chip("quiet", "Confirmed") : r.ended ? chip("warn", "Delivering") : chip("good", r.paused ? "Paused" : "Recording"));
}

/** @param {Status} status */
function player(status) {
  const tournament = status.tournaments?.[0];
  const all = [...status.matches, ...status.tournaments ?? []]
    .flatMap((match) => match.rounds.flatMap(({ recording, ...round }) => (recording ? [{ ...round, recording, match: match.tournament ? match.name : "" }] : [])))
    .sort((a, b) => Date.parse(b.airs) - Date.parse(a.airs));
  const [tone, title, note] = verdict(eventOf(status), all, tournament?.closed === false);
  return [
    h("section.card", null, h(`div.hero.${tone}`, { role: "status" }, h("p.verdict", null, title), h("p.muted", null, note))),
    tournament && h(`p.notice.${tournament.next ? "info" : "quiet"}`, { role: "status", "aria-label": "Next game" }, nextGame(tournament)),
    all.length > 0 && card("Plays", legend(), h("ul.seats", null, all.map(playRow)),
      all.some((round) => round.state === "unsent") && h("small", null, "To send or discard a game that was not sent, run ", h("code", null, "delaycast unsent"), ".")),
  ];
}

/** @param {Status} status */
function relay(status) {
  const { matches, tournaments, traffic } = status;
  const figures = stats({ "Introduced here": eventOf(status).audience, Connected: traffic.neighbours });
  if (!tournaments) return [h("section.card", null, hero(matchPhase(matches[0])), figures), roundsCard(matches[0].rounds, { exact: true })];
  return card("Matches", null, figures, matches.length === 0 ? empty("There is no match yet.")
    : h("ul.rows", null, matches.map((match) => h("li", { key: match.name }, h("span.grow", null, name(match.title || match.name)), matchChip(match)))));
}

start({
  everyMs: 1000,
  load: loadStatus,
  draw(status) {
    const match = eventOf(status);
    if (!match) return { title: "Front", main: [h("div.heading", null, h("h1", null, "Front")), networkCard(status)] };
    return {
      title: match.name,
      main: [
        h("div.heading", null, h("div", null,
          h("h1", null, name(match.name)),
          h("p.muted", null, role === "player" ? ["Seat ", name(match.seats[0])] : "Carried here, unread", ` · ${span(match.delay_seconds)} delay`))),
        notice("warn", match.problem),
        role === "player" ? player(status) : relay(status),
        networkCard(status),
      ],
    };
  },
});

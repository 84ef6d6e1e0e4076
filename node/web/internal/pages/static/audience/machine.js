// The page of a player, a relay or a front.

import { networkCard } from "../diagnostics.js";
import { h } from "../dom.js";
import { card, chip, name, notice, roundsCard, stats } from "../parts.js";
import { hero, matchPhase } from "./phase.js";
import { loadStatus, role, start } from "../shell.js";
import { legend, strip } from "../strip.js";
import { count, roundName, span } from "../words.js";

/**
 * What a player wants to know: whether it is being recorded, and whether it may quit.
 * @param {Match} match
 * @returns {[Tone, string, string]}
 */
function verdict(match) {
  const plays = match.rounds.flatMap((round) => round.recording ?? []);
  const live = plays.find((r) => !r.ended);
  if (live?.connected) return ["good", "Recording", "The host is getting the play as it goes."];
  if (live) return ["warn", "Recording, out of touch", "The play is kept on this machine, and goes to the host once that can be reached."];
  if (match.owed || plays.some((r) => !r.confirmed)) return ["warn", "Do not quit yet", "The host does not have all that was recorded."];
  if (plays.length) return ["good", "Safe to quit", "The host has all that was recorded."];
  return ["quiet", "Waiting for the game", "Recording starts with its first byte."];
}

/** @param {Match} match */
function player(match) {
  const [tone, title, note] = verdict(match);
  const rows = match.rounds.flatMap(({ number, recording: r }, i) => r ? [h("li", { key: i },
    h("span.who", null, h("b", null, roundName("", number)), h("small", null, `${count(r.sealed, "block")}, ${r.resent} resent`)),
    strip(r, Math.max(60, Math.ceil((r.sealed - r.released) / 45) * 60), 0),
    r.confirmed ? chip("quiet", "Confirmed") : r.ended ? chip("warn", "Delivering") : chip("good", r.paused ? "Paused" : "Recording"))] : []);
  return [
    h("section.card", null, h(`div.hero.${tone}`, { role: "status" }, h("p.verdict", null, title), h("p.muted", null, note))),
    rows.length > 0 && card("Plays", legend(), h("ul.seats", null, rows.reverse())),
  ];
}

/** @param {Status} status */
const relay = ({ matches: [match], traffic }) => [
  h("section.card", null, hero(matchPhase(match)), stats({ "Introduced here": match.audience, Connected: traffic.neighbours })),
  roundsCard(match.rounds, { exact: true }),
];

start({
  everyMs: 1000,
  load: loadStatus,
  draw(status) {
    const [match] = status.matches;
    if (!match) return { title: "Front", main: [h("div.heading", null, h("h1", null, "Front")), networkCard(status)] };
    return {
      title: match.name,
      main: [
        h("div.heading", null, h("div", null,
          h("h1", null, name(match.name)),
          h("p.muted", null, role === "player" ? ["Seat ", name(match.seats[0])] : "Carried here, unread", ` · ${span(match.delay_seconds)} delay`))),
        notice("warn", match.problem),
        role === "player" ? player(match) : relay(status),
        networkCard(status),
      ],
    };
  },
});

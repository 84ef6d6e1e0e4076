// What a spectator's page and its overlay say that the match is doing.

import { secondsUntil } from "./api.js";
import { h } from "./dom.js";
import { chip, headline } from "./parts.js";
import { clock, countdown, roundName, sentence } from "./words.js";

/** @typedef {{tone: Tone, label: string, round: string, figure: string, note: string}} Phase */

/**
 * @param {Progress} p
 * @returns {Phase}
 */
export function viewerPhase(p) {
  const phase = { round: roundName(p.seat, p.round), figure: clock(p.position_seconds), note: p.reason ? sentence(p.reason) : "" };
  switch (p.phase) {
    case "waiting":
      return { ...phase, tone: "quiet", label: "Waiting", figure: "", note: "The countdown starts when the players do." };
    case "countdown":
      return { ...phase, tone: "info", label: "Starts in", figure: countdown(p.airs_in_seconds) };
    case "catching up":
      return { ...phase, tone: "info", label: "Catching up", note: `${clock(p.released_seconds)} has been released.` };
    case "playing":
      return { ...phase, tone: "good", label: "On air" };
    case "paused":
      return { ...phase, tone: "warn", label: "Paused" };
    case "stalled":
      return { ...phase, tone: "bad", label: "Source lost", note: `${phase.note} It goes on from here if that is mended.` };
    default:
      return { ...phase, tone: "quiet", label: "Over" };
  }
}

/**
 * For a match of which no round is being read here.
 * @param {Match} match
 * @returns {Phase}
 */
export function matchPhase(match) {
  const round = headline(match);
  if (!round && match.closed) return { tone: "quiet", label: "Over", round: "", figure: "", note: "The match is over. Its rounds can still be watched." };
  if (!round) return { tone: "quiet", label: "Waiting", round: "", figure: "", note: "The countdown starts when the players do." };
  const [name, left] = [roundName(round.seat, round.number), secondsUntil(round.airs)];
  if (round.state === "countdown") return { tone: "info", label: "Starts in", round: name, figure: countdown(left), note: "" };
  return { tone: "good", label: "On air", round: name, figure: clock(-left), note: "" };
}

/** @param {Phase} phase */
export const hero = ({ tone, label, round, figure, note }) =>
  h(`div.hero.${tone}`, null,
    h("p", { role: "status" }, chip(tone, label)),
    h("p.figure", { role: "timer" }, figure || "–:––"),
    round && h("p", null, h("b", null, round)),
    note && h("p.muted", null, note));

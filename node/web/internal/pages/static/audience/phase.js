// What the audience's pages say that a match is doing, in words for fans.

import { secondsUntil } from "../api.js";
import { h } from "../dom.js";
import { chip, leadingRound } from "../parts.js";
import { clock, countdown, roundName, sentence } from "../words.js";

/** @typedef {{tone: Tone, label: string, round: string, figure: string, note: string}} Phase */

const beforeStart = "The countdown starts when the players do.";
const lost = "The rest of this game was lost.";

/**
 * @param {Progress} p
 * @param {Match} match
 * @returns {Phase}
 */
export function viewerPhase(p, match) {
  const phase = { round: roundName(p.seat, p.round), figure: clock(p.position_seconds), note: "" };
  if (match.rounds.some((round) => round.seat === p.seat && round.number === p.round && round.state === "incomplete")) {
    const ended = p.phase === "stalled" || p.phase === "finished" || p.position_seconds >= p.released_seconds;
    return { ...phase, tone: "warn", label: "Cut short", note: ended ? lost : "What there is of this game is playing." };
  }
  switch (p.phase) {
    case "waiting":
      return { ...phase, tone: "quiet", label: "Waiting", figure: "", note: beforeStart };
    case "countdown":
      return { ...phase, tone: "info", label: "Starts in", figure: countdown(p.airs_in_seconds) };
    case "catching up":
      return { ...phase, tone: "info", label: "Catching up", note: `The broadcast is at ${clock(p.released_seconds)}.` };
    case "playing":
      return { ...phase, tone: "good", label: "On air" };
    case "paused":
      return { ...phase, tone: "warn", label: "Paused", note: p.reason ? sentence(p.reason) : "" };
    case "stalled":
      return { ...phase, tone: "bad", label: "Source lost", note: "The game is not getting through. It goes on from here if it comes back." };
    default:
      return { ...phase, tone: "quiet", label: "Over" };
  }
}

/**
 * For a match of which no round is being read here. Its clock runs only where the node knows how much has aired.
 * @param {Match} match
 * @param {(round: Round) => number | undefined} [aired] In seconds.
 * @returns {Phase}
 */
export function matchPhase(match, aired) {
  const round = leadingRound(match);
  if (!round && match.closed) return { tone: "quiet", label: "Over", round: "", figure: "", note: "The match is over. Its rounds can still be watched." };
  if (!round) return { tone: "quiet", label: "Waiting", round: "", figure: "", note: beforeStart };
  const [name, seconds] = [roundName(round.seat, round.number), aired?.(round)];
  if (round.state === "countdown") return { tone: "info", label: "Starts in", round: name, figure: countdown(secondsUntil(round.airs)), note: "" };
  const figure = seconds === undefined ? "" : clock(seconds);
  if (round.stalled) return { tone: "warn", label: "Held up", round: name, figure, note: "The broadcast is waiting for the players." };
  return { tone: "good", label: "On air", round: name, figure, note: "" };
}

/**
 * For a spectator that has stopped watching.
 * @param {Ending} ending
 * @returns {Phase}
 */
export function endPhase(ending) {
  const phase = { round: "", figure: "" };
  if (ending === "whole") return { ...phase, tone: "quiet", label: "Over", note: "What you watched is whole: nothing is missing." };
  if (ending === "incomplete") return { ...phase, tone: "warn", label: "Cut short", note: "Part of the game was lost. You have all that came before the loss." };
  return { ...phase, tone: "quiet", label: "Stopped", note: "This machine has stopped watching. Its terminal says why." };
}

/** @param {Phase} phase */
export const hero = ({ tone, label, round, figure, note }) =>
  h(`div.hero.${tone}`, null,
    h("p", { role: "status", class: !figure && "verdict" }, figure ? chip(tone, label) : label),
    figure && h("p.figure", { role: "timer" }, figure),
    round && h("p", null, h("b", null, round)),
    note && h("p.muted", null, note));

/** @param {Progress} p */
export const isPlaying = (p) => p.phase !== "waiting" && p.phase !== "finished";

/**
 * The match that a spectator is at: the one that it follows or reads, else what is on.
 * @param {Status} status
 * @returns {Match | undefined}
 */
export const currentMatch = ({ matches, following }) =>
  matches.find((m) => m.name === following?.match) ?? matches.find((m) => m.viewers?.some(isPlaying)) ??
  matches.find(leadingRound) ?? matches.find((m) => !m.closed) ?? matches.at(-1);

/** @param {Match} tournament One that has no match yet. */
export const emptyPhase = (tournament) =>
  /** @type {Phase} */ ({ tone: "quiet", label: tournament.closed ? "Over" : "Waiting", round: "", figure: "", note: tournament.closed ? "" : "There is no match yet." });

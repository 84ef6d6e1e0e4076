// What a latecomer must not be told until asked: scores, how many games there were, and who has gone through.

import { h } from "../dom.js";
import { leadingRound, roundsCard } from "../parts.js";
import { redraw, role } from "../shell.js";

/** @import { Child } from "../dom.js" */

/** It lasts as long as the tab, so whoever comes back later is asked again. */
const shownKey = "delaycast-results";

export const areShown = () => role === "caster" || sessionStorage.getItem(shownKey) !== null;

/** @param {Match} match One that stands alone has no results, unless it is a series. */
const hasResults = (match) => Boolean(match.tournament || match.best_of || match.score);

/** @param {Match} match */
export const isVeiled = (match) => hasResults(match) && !areShown();

/** @param {Match[]} matches */
export function resultsButton(matches) {
  const onclick = () => {
    if (areShown()) sessionStorage.removeItem(shownKey);
    else sessionStorage.setItem(shownKey, "");
    redraw();
  };
  return role !== "caster" && matches.some(hasResults) && h("button", { onclick }, areShown() ? "Hide results" : "Show results");
}

/**
 * A pairing tells who won those players' earlier matches.
 * @param {Match} match
 * @param {Match[]} matches Those of its tournament, oldest first.
 */
export function hidesSeats(match, matches) {
  const earlier = matches.slice(0, Math.max(0, matches.findIndex((m) => m.name === match.name)));
  return Boolean(match.tournament) && isVeiled(match) && earlier.some((m) => m.seats.some((seat) => match.seats.includes(seat)));
}

/**
 * @param {Match} match
 * @param {Match[]} matches Those of its tournament, oldest first.
 */
export function headlineOf(match, matches) {
  const title = match.title || match.name;
  if (!match.title && !hasResults(match)) return title;
  let headline = match.headline ?? title;
  if (!isVeiled(match)) return headline;
  if (hidesSeats(match, matches)) return title;
  if (match.score) headline = headline.slice(0, -`, ${match.score}`.length);
  return leadingRound(match) ? headline.replace(/, game \d+$/, "") : headline;
}

/** @type {Map<string, number>} How many games of each match have been asked for. */
const uncovered = new Map();

/**
 * Gives a latecomer one game at a time.
 * @param {Match} match
 * @param {(round: Round) => Child} [actions]
 */
export function gamesCard(match, actions) {
  if (!isVeiled(match)) return roundsCard(match.rounds, { actions });
  const numbers = [...new Set(match.rounds.map((round) => round.number))].sort((a, b) => a - b);
  const asked = uncovered.get(match.name) ?? 0;
  const onclick = () => {
    uncovered.set(match.name, asked + 1);
    redraw();
  };
  const aside = asked > numbers.length
    ? h("small", null, match.closed ? "That was the last game" : "No further game has begun")
    : h("button.small", { onclick }, asked ? "Show the next game" : "Show the first game");
  const hint = asked === 0 ? "The games are hidden, since their number tells the result." : undefined;
  return roundsCard(match.rounds.filter((round) => numbers.indexOf(round.number) < asked), { actions, aside, hint });
}

/**
 * @template {{round: string}} T
 * @param {T} phase
 * @param {Match} match
 */
export const veil = (phase, match) => (isVeiled(match) ? { ...phase, round: "" } : phase);

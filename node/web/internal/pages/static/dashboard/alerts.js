// Trouble in any match, whichever is open. An alert stays until its cause is gone or it is dismissed.

import { h } from "../dom.js";
import { name, underWay } from "../parts.js";
import { redraw } from "../shell.js";
import { bandwidth, count, sentence } from "../words.js";
import { linkTo } from "./places.js";
import { rowsOf, troubleOf } from "./seats.js";

/** @import { Trouble } from "./seats.js" */
/** @typedef {Trouble & {who: string, round?: number}} Found */
/** @typedef {Found & {match: HostMatch, key: string}} Alert */

const shownAlerts = 6;
/** It is shared by the host's tabs, and outlasts them. */
const dismissedKey = "delaycast-dismissed";

/** The casters who have been connected while this page was open. */
const seenCasters = new Set();

/** @returns {string[]} */
const dismissed = () => localStorage.getItem(dismissedKey)?.split("\n") ?? [];

/** @param {string[]} keys */
const setDismissed = (keys) => (keys.length ? localStorage.setItem(dismissedKey, keys.join("\n")) : localStorage.removeItem(dismissedKey));

/**
 * @param {HostMatch} match
 * @param {HostMatch[]} all
 * @returns {Found[]}
 */
function ofCasters(match, all) {
  const own = match.noun === "match" ? [match] : all.filter((m) => m.tournament === match.name);
  const live = own.some((m) => m.rounds.some(underWay));
  // Casters are ahead, so a gap reaches them first.
  const ahead = match.delay_seconds - (match.caster_delay_seconds ?? 0);
  const stalled = match.rounds.some((round) => underWay(round) && (round.recording?.repair_seconds ?? Infinity) < ahead);
  return (match.presence ?? []).filter((who) => who.kind === "caster").flatMap(({ name: who, connected }) => {
    const id = JSON.stringify([linkTo(match), who]);
    if (connected) seenCasters.add(id);
    if (connected) return stalled ? [{ kind: "stalled", tone: "warn", text: "Caster stalled", left: Infinity, who }] : [];
    // A tournament's caster is missed once, and not in each match.
    const missed = !match.tournament && (live || (seenCasters.has(id) && !match.closed));
    return missed ? [{ kind: "absent", tone: "warn", text: "Caster not connected", left: Infinity, who }] : [];
  });
}

/**
 * What to do about an audience that cannot pass the match on, if it cannot.
 * @param {HostMatch} match
 */
export function uplinkAdvice({ missing_uplink_bytes_per_second: missing, roster }) {
  if (!missing) return undefined;
  const relayed = roster?.some((who) => who.kind === "relay" && !who.left);
  return `The audience lacks ${bandwidth(missing)} of uplink, which ` +
    (relayed ? "the host and its relays are making up. Another relay would share that." : "the host is making up. A relay would take that over.");
}

/**
 * @param {HostMatch} match
 * @returns {Found[]}
 */
const ofAudience = ({ missing_uplink_bytes_per_second: missing }) =>
  missing ? [{ kind: "uplink", tone: "warn", text: `Audience lacks ${bandwidth(missing)} of uplink`, left: Infinity, who: "" }] : [];

/**
 * @param {HostMatch} match
 * @param {HostMatch[]} matches
 * @returns {Found[]}
 */
function troublesOf(match, matches) {
  // A problem of the whole host is every match's, and is told once.
  const [first, second] = match.problem ? matches.filter((m) => m.problem === match.problem) : [];
  const problem = sentence(second ? `${match.problem}` : `in ${match.name}: ${match.problem}`);
  return [
    ...(match === first ? [/** @type {Found} */ ({ kind: "problem", tone: "bad", text: problem, left: -Infinity, who: "" })] : []),
    ...rowsOf(match).flatMap((row) => {
      const trouble = troubleOf(row);
      return trouble ? [{ ...trouble, who: row.seat, round: row.round?.number }] : [];
    }),
    ...ofCasters(match, matches),
    ...ofAudience(match),
    // It is of the same kind as before it aired, so that it need be dismissed only once.
    ...match.rounds.filter((round) => round.state === "incomplete").reverse().map((round) =>
      /** @type {Found} */ ({ kind: "cut", tone: "warn", text: `Round ${round.number} aired incomplete`, left: Infinity, who: round.seat, round: round.number })),
  ];
}

/**
 * The most urgent come first.
 * @param {HostMatch[]} matches With the tournaments.
 * @returns {Alert[]}
 */
export function alertsOf(matches) {
  const all = matches.flatMap((match) =>
    troublesOf(match, matches).map((found) => ({ ...found, match, key: JSON.stringify([linkTo(match), found.who, found.round, found.kind]) })));
  // Trouble that has gone and comes again is told again.
  const before = dismissed();
  const still = before.filter((key) => all.some((alert) => alert.key === key));
  if (still.length < before.length && !document.hidden) setDismissed(still);
  return all.filter((alert) => !still.includes(alert.key))
    .sort((a, b) => Number(a.left > b.left) - Number(a.left < b.left) || Number(b.tone === "bad") - Number(a.tone === "bad"));
}

/** @param {Alert[]} alerts */
const dismiss = (alerts) => () => {
  setDismissed([...dismissed(), ...alerts.map((alert) => alert.key)]);
  redraw();
};

/**
 * The row is always there and of one height, so that an alert moves nothing.
 * @param {Alert[]} alerts
 */
export const alertRow = (alerts) =>
  h("nav.alerts", { "aria-label": "Trouble", "data-steady": true },
    alerts.slice(0, shownAlerts).map((a) => h(`span.notice.${a.tone}`, { key: a.key, class: a.kind === "problem" && "problem" },
      h("a", { href: linkTo(a.match), title: a.text },
        h("b", null, a.text), a.kind !== "problem" && [" ", a.who && [name(a.who), " "], "in ", name(a.match.name)]),
      h("button.plain", { "aria-label": `Dismiss the alert about ${a.who || a.match.name}`, title: "Dismiss", onclick: dismiss([a]) }, "×"))),
    alerts.length > shownAlerts && h("span.notice.warn", null, `and ${count(alerts.length - shownAlerts, "other")}`,
      h("button.plain", { onclick: dismiss(alerts) }, "Dismiss all")));

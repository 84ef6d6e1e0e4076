// How each seat of a match is doing, as the host sees it.

import { h } from "../dom.js";
import { chip, name, underWay } from "../parts.js";
import { emptyStrip, hostStrip } from "../strip.js";
import { countdown } from "../words.js";

/** @typedef {{seat: string, round?: Round, play?: Play, recording?: Recording}} Row */

/**
 * A row for each of a seat's rounds that is under way or, with none, for its last.
 * @param {HostMatch} match
 * @returns {Row[]}
 */
export function rowsOf(match) {
  /** @type {(Row & {round: Round})[]} */
  const plays = match.rounds.flatMap((round) =>
    round.plays?.map((play) => ({ seat: play.seat, round, play, recording: play.recording })) ?? [{ seat: round.seat, round, recording: round.recording }]);
  return (match.noun === "match" ? match.seats : []).flatMap((seat) => {
    const own = plays.filter((row) => row.seat === seat);
    const live = own.filter((row) => underWay(row.round));
    return /** @type {Row[]} */ (live.length ? live : [own.at(-1) ?? { seat }]);
  });
}

/** @typedef {{kind: string, tone: Tone, text: string, left: number}} Trouble The fewer seconds are left, the more urgent it is. */

/**
 * What is wrong with a row, if anything.
 * @param {Row} row
 * @returns {Trouble | undefined}
 */
export function troubleOf({ round, play, recording }) {
  const left = recording?.repair_seconds;
  if (!round || !underWay(round)) return undefined;
  if (play?.diverged) return { kind: "diverged", tone: "warn", text: "Diverged", left: Infinity };
  if (recording?.cut_short) {
    const spared = round.plays?.some((other) => !other.diverged && other.recording && !other.recording.cut_short);
    return { kind: "cut", tone: spared ? "warn" : "bad", text: left === undefined ? "Cut short" : "Grace ran out", left: left ?? Infinity };
  }
  if (left !== undefined) return { kind: "gap", tone: "bad", text: left > 0 ? `Gap airs in ${countdown(left)}` : "Gap is on air", left };
  // In a same-game round, spectators do not wait for a seat while another can take over.
  if (!play || !recording || recording.confirmed || (recording.connected && !recording.missing)) return undefined;
  return { kind: "away", tone: "warn", text: recording.connected ? "Repairing" : "Out of touch", left: Infinity };
}

/**
 * Whether a player's recorder, or a caster, is there.
 * @param {HostMatch} match
 * @param {string} who
 * @returns {[Tone, string] | undefined}
 */
export function presenceOf(match, who) {
  const here = match.closed ? undefined : match.presence?.find((p) => p.name === who);
  return here && (here.ready ? ["good", "Ready"] : here.connected ? ["info", "In a game"] : ["quiet", "Not connected"]);
}

/**
 * @param {HostMatch} match
 * @param {string} who
 */
export function presenceChip(match, who) {
  const presence = presenceOf(match, who);
  return presence && chip(...presence);
}

/**
 * @param {HostMatch} match
 * @param {Row} row
 */
function stateChip(match, row) {
  const { round, recording: r } = row;
  const trouble = troubleOf(row);
  if (trouble) return chip(trouble.tone, trouble.text);
  if (!round) return presenceChip(match, row.seat) ?? chip("quiet", match.players.includes(row.seat) ? "Not started" : "Removed");
  if (round.state === "void") return chip("quiet", "Void");
  if (round.state === "incomplete") return chip("warn", "Incomplete");
  if (round.state === "whole" || !r) return chip("quiet", "Over");
  if (r.confirmed) return chip("info", "Ended");
  if (!r.connected) return chip("warn", "Out of touch");
  return r.paused ? chip("info", "Paused") : chip("good", "Recording");
}

/**
 * @param {HostMatch} match
 * @param {Row} row
 */
function details(match, { seat, round, play, recording: r }) {
  if (!round) return "";
  const between = !underWay(round) || r?.confirmed;
  return [
    `Round ${round.number}`,
    !match.players.includes(seat) && "removed",
    between && presenceOf(match, seat)?.[1].toLowerCase(),
    play && (play.diverged ? `diverged ${play.diverged}` : play.followed ? "followed" : "in reserve"),
    r && underWay(round) && (r.cut_short ?? (!r.confirmed && !r.connected && "out of touch")),
    r?.cut_short && (r.repair_seconds ?? 0) > 0 && `gap airs in ${countdown(r.repair_seconds ?? 0)}`,
    r?.missing && `lacks ${r.missing}`,
    r?.resent && `${r.resent} resent`,
    !play && round.problem,
  ].filter(Boolean).join(" · ");
}

/**
 * How many of the latest round's seats have not diverged, in a same-game match.
 * @param {HostMatch} match
 */
export function agreement(match) {
  const plays = match.rounds.at(-1)?.plays;
  return plays && `${plays.filter((play) => !play.diverged).length} of ${plays.length} agree`;
}

/** @param {HostMatch} match */
export const seatRows = (match) =>
  h("ul.seats", null, rowsOf(match).map((row) =>
    h("li", { key: `${row.round?.number} ${row.seat}` },
      h("span.who", null, h("b", null, name(row.seat)), h("small", { title: details(match, row) }, details(match, row))),
      row.recording ? hostStrip(match, row.recording) : emptyStrip(),
      stateChip(match, row))));

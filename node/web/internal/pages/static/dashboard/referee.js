// What a referee does in a match: its score, its substitutes and its rounds.

import { isAdmin } from "../api.js";
import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { card, hasReplay, name, roundsCard, scroller } from "../parts.js";
import { roundName } from "../words.js";
import { field } from "./create.js";
import { save, saveAllButton } from "./manage.js";
import { about } from "./places.js";
import { presenceChip, presenceOf } from "./seats.js";

/** Rounds of two seats that air within this of each other are taken for one game. */
const sameStartMs = 30_000;
const delayed = "Spectators hear of it once all that has been played has aired.";

/**
 * @param {HostMatch} match
 * @returns {string[] | undefined} A number for each player, if the score has that.
 */
function pointsOf(match) {
  const points = match.score?.split("-");
  return points?.length === match.players.length ? points : undefined;
}

/** @param {HostMatch} match */
export function askForScore(match) {
  const duel = match.players.length === 2;
  ask({
    title: `The score of ${match.name}`, verb: "Save",
    body: [
      duel
        ? h("div.pair", null, match.players.map((player, i) => field(player, "score", { value: pointsOf(match)?.[i], placeholder: "0", inputmode: "decimal", "aria-label": `Score of ${player}` })))
        : field("A number for each side, as in 1-0", "score", { value: match.score }),
      h("p.muted", null, delayed),
    ],
    submit(data, send) {
      const typed = data.getAll("score");
      return send("api/match/score", { ...about(match), score: typed.some(Boolean) ? typed.map((part) => part || "0").join("-") : "" });
    },
  });
}

/**
 * @param {HostMatch} match
 * @param {HostMatch} tournament
 * @param {string} [leaving]
 */
function askForPlayer(match, tournament, leaving) {
  const bench = tournament.players.filter((player) => !match.players.includes(player));
  ask({
    title: leaving ? `Replace ${leaving}` : "Add a player", verb: leaving ? "Replace" : "Add",
    body: [
      h("label", null, "Who comes in", h("select", { name: "seat", required: true },
        bench.map((player) => h("option", { value: player }, `${player} (${presenceOf(tournament, player)?.[1].toLowerCase()})`)))),
      h("p.muted", null, leaving && `A game that ${leaving} is playing ends with what the host has. `, delayed, " Somebody new must join the tournament first."),
    ],
    async submit(data, send) {
      await send("api/match/seat/add", { ...about(match), seat: data.get("seat") });
      if (leaving) await send("api/match/seat/remove", { ...about(match), seat: leaving });
    },
  });
}

/**
 * @param {HostMatch} match
 * @param {string} seat
 */
const askToRemove = (match, seat) => ask({
  title: `Remove ${seat} from ${match.name}?`, verb: "Remove", danger: true,
  body: h("p", null, `${seat} stays in the tournament. A game that is being recorded ends with what the host has.`),
  submit: (_, send) => send("api/match/seat/remove", { ...about(match), seat }),
});

/**
 * A tournament's match has no tickets of its own.
 * @param {HostMatch} match
 * @param {HostMatch} tournament
 */
export const playersCard = (match, tournament) =>
  card("Players", h("button.small", { onclick: () => askForPlayer(match, tournament), disabled: match.closed }, "Add a player"),
    scroller("Players", match.players.map((seat) => h("li.wrap", { key: seat },
      h("span.grow", null, name(seat), h("small", null, presenceChip(match, seat))),
      !match.closed && [
        h("button.small.plain", { "aria-label": `Remove ${seat}`, onclick: () => askToRemove(match, seat) }, "Remove"),
        h("button.small", { "aria-label": `Replace ${seat}`, onclick: () => askForPlayer(match, tournament, seat) }, "Replace"),
      ])), true));

/**
 * @param {HostMatch} match
 * @param {Round} round
 */
function askToVoid(match, round) {
  const others = match.rounds.filter((other) => other.seat !== round.seat && canVoid(other) && Math.abs(Date.parse(other.airs) - Date.parse(round.airs)) < sameStartMs);
  ask({
    title: `Void ${roundName(round.seat, round.number).replace("Round", "round")}?`, verb: "Void", danger: true,
    body: [
      h("p", null, "No more of it airs, and whoever is watching is moved to the next round. Its archive is kept for disputes. This cannot be undone."),
      others.map((other, i) => h("label.option", null,
        h("input", { type: "checkbox", name: "also", value: i, checked: other.number === round.number }), `And ${roundName(other.seat, other.number).replace("Round", "round")}, which began with it`)),
    ],
    async submit(data, send) {
      for (const { seat, number } of [round, ...data.getAll("also").map((i) => others[Number(i)])]) await send("api/match/void", { ...about(match), seat, round: number });
    },
  });
}

/** @param {Round} round */
const canVoid = (round) => round.number > 0 && round.state !== "void";

/** @param {HostMatch} match */
export function hostRoundsCard(match) {
  const actions = (/** @type {Round} */ round) => {
    const button = (/** @type {string} */ label, /** @type {string} */ word, /** @type {() => void} */ onclick) =>
      h("button.small.plain", { "aria-label": `${label} ${roundName(round.seat, round.number)}`, onclick }, word);
    const saving = (/** @type {string} */ what) => save(`api/match/${what}`, { ...about(match), seat: round.seat, round: String(round.number) });
    return [
      hasReplay(round) && button("Replay of", "Replay", saving("replay")),
      (hasReplay(round) || round.state === "void") && button("Archive of", "Archive", saving("archive")),
      canVoid(round) && button("Void", "Void…", () => askToVoid(match, round)),
    ];
  };
  return roundsCard(match.rounds, { exact: true, ...(isAdmin() && { actions, aside: match.archives.length > 0 && saveAllButton(match) }) });
}

// The public page: the matches, and how to watch the one that the query names.

import { get } from "../api.js";
import { copy } from "../dialog.js";
import { h } from "../dom.js";
import { card, empty, hasReplay, leadingRound, matchChip, name, roundsCard } from "../parts.js";
import { isStale, start } from "../shell.js";
import { roundName, span } from "../words.js";
import { hero, matchPhase } from "./phase.js";

const chosen = new URLSearchParams(location.search).get("match");
const everyMs = 3000;

/** The round on the clock, and when it began by this device's own time. */
let onClock = { round: "", began: 0, most: 0 };

/**
 * Runs on between answers, but never far beyond the last.
 * @param {Round} round
 */
function aired(round) {
  const told = round.aired_seconds;
  if (told === undefined || round.stalled || isStale()) return told;
  const [name, now, slack] = [roundName(round.seat, round.number), performance.now() / 1000, everyMs / 1000 + 1];
  if (name !== onClock.round || (told !== onClock.most && Math.abs(now - onClock.began - told) > 2)) onClock = { round: name, began: now - told, most: told };
  onClock.most = told;
  return Math.min(now - onClock.began, told + slack);
}

/** @param {PublicMatch} match */
const about = (match) => `${span(match.delay_seconds)} behind the players · ${match.audience} watching`;

/**
 * @param {PublicMatch} match
 * @param {URLSearchParams} query
 */
function howToWatch(match, query) {
  // Every shell takes an address between double quotes as it is, since the query escapes what they differ in.
  const place = match.game === "raw" ? "--out-dir replays" : `--game-listen 127.0.0.1:${match.game === "faf" ? 15001 : 8452}`;
  const command = `delaycast watch "${new URL(`?${query}`, location.href)}" ${place} --http 0`;
  return card("How to watch", null, h("ol.steps", null,
    h("li", null,
      h("p", null, "Install ", h("a", { href: "https://github.com/delaycast/delaycast" }, "delaycast"), ". It needs no account and no open port.")),
    h("li", null,
      h("p", null, "Run this once. It follows every game."),
      h("div.line.command", null,
        h("code.grow", null, command),
        h("button.small", { "aria-label": "Copy the command", onclick: () => copy("the command", command) }, "Copy"))),
    h("li", null,
      h("p", null, match.game === "raw" ? "Open each file that comes into the folder “replays” in your game." : "Connect your game to the address in the command.",
        " The link that it prints opens your own page, with the chat."))),
  h("footer", null,
    h("a", { href: `watch.ticket?${query}`, download: "watch.ticket" }, "Download watch.ticket"),
    h("button.small.plain", { onclick: () => copy("the ticket", match.watch_ticket) }, "Copy the ticket")));
}

/**
 * @param {PublicMatch} match
 * @param {Round} round
 */
const replayLink = (match, round) => hasReplay(round) && h("a.button.small", {
  "aria-label": `Replay of ${roundName(round.seat, round.number)}`,
  href: `replay?${new URLSearchParams({ match: match.name, seat: round.seat, round: String(round.number) })}`,
}, "Replay");

/** @param {PublicMatch} match */
const matchPage = (match) => ({
  title: match.name,
  actions: h("a.button.plain", { href: "./" }, "All matches"),
  main: [
    h("section.card", null, h("div.centre", null, h("h1", null, name(match.name)), h("p.muted", null, about(match))), hero(matchPhase(match, aired))),
    howToWatch(match, new URLSearchParams({ match: match.name })),
    roundsCard(match.rounds, { actions: (round) => replayLink(match, round) }),
  ],
});

/** @param {PublicMatch} match */
const linkTo = (match) => `?${new URLSearchParams({ match: match.name })}`;

/** @param {PublicMatch} match */
const seats = (match) => h("span.names", null, match.seats.map((s, i) => [i > 0 && ", ", name(s)]));

/**
 * What is on comes first and large, and the rest as lines.
 * @param {PublicMatch[]} matches
 */
function matchList(matches) {
  const airs = (/** @type {PublicMatch} */ match) => Date.parse(leadingRound(match)?.airs ?? "");
  const [live, rest] = [matches.filter(leadingRound).sort((a, b) => airs(a) - airs(b)), matches.filter((match) => !leadingRound(match))];
  const lines = (/** @type {string} */ title, /** @type {PublicMatch[]} */ some) => some.length > 0 && card(title, null,
    h("ul.rows", { "data-steady": true }, some.map((match) =>
      h("li", { key: match.name }, h("a", { href: linkTo(match) }, name(match.name)), h("small.grow", null, seats(match))))));
  return [
    matches.length === 0 && h("div.card", null, empty("There is no match yet. This page will show it when there is.")),
    live.length > 0 && h("div.stack", { "data-steady": true }, live.map((match) =>
      h("a.card.entry", { key: match.name, href: linkTo(match) },
        h("span.grow", null, h("h2", null, name(match.name)), seats(match), h("small", null, about(match))),
        matchChip(match)))),
    lines("Waiting", rest.filter((match) => !match.closed)),
    lines("Over", rest.filter((match) => match.closed)),
  ];
}

/** @param {{matches: PublicMatch[]}} list */
const listPage = ({ matches }) => ({ title: "Matches", main: [h("h1", null, "Matches"), matchList(matches)] });

if (chosen) start({ everyMs, load: () => get("api/match/show", { match: chosen }), draw: matchPage });
else start({ everyMs, load: () => get("api/match/list"), draw: listPage });

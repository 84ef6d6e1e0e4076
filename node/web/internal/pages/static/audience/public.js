// The public page: the matches, and how to watch the one that the query names.

import { get } from "./api.js";
import { copy } from "./dialog.js";
import { h } from "./dom.js";
import { card, empty, matchChip, name, roundsCard } from "./parts.js";
import { hero, matchPhase } from "./phase.js";
import { start } from "./shell.js";
import { span } from "./words.js";

const chosen = new URLSearchParams(location.search).get("match");
const everyMs = 3000;
let seat = "";

/** @param {PublicMatch} match */
const about = (match) => `${span(match.delay_seconds)} behind the players · ${match.audience} watching`;

/** @param {PublicMatch} match */
function command(match) {
  const words = ["delaycast watch watch.ticket"];
  if (!match.same_game && match.seats.length > 1) {
    // Shells differ in how they quote, so a name that one might run is not offered for pasting.
    const player = seat || match.seats[0];
    words.push(`--player ${/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]*$/u.test(player) ? player : "NAME"}`);
  }
  words.push(match.game === "raw" ? "-o game.replay" : `--game-listen 127.0.0.1:${match.game === "faf" ? 15001 : 8452}`);
  return words.join(" ");
}

/** @param {PublicMatch} match */
function howToWatch(match) {
  const onchange = (/** @type {Event} */ event) => { seat = /** @type {HTMLSelectElement} */ (event.target).value; };
  return card("How to watch", null, h("ol.steps", null,
    h("li", null,
      h("p", null, "Install ", h("a", { href: "https://github.com/delaycast/delaycast" }, "delaycast"), ". It needs no account and no open port.")),
    h("li", null,
      h("p", null, "Save this match's ticket."),
      h("div.line.wrap", null,
        h("a.button.primary", { href: `watch.ticket?${new URLSearchParams({ match: match.name })}`, download: "watch.ticket" }, "Download watch.ticket"),
        h("button", { onclick: () => copy("the ticket", match.watch_ticket) }, "Copy the ticket"))),
    h("li", null,
      h("p", null, match.game === "raw" ? "Run this beside it, and open the file in your game." : "Run this beside it, and connect your game to that address."),
      !match.same_game && match.seats.length > 1 && h("label", null, "Player", h("select", { onchange }, match.seats.map((s) => h("option", { key: s, value: s }, s)))),
      h("div.line.command", null,
        h("code.grow", null, command(match)),
        h("button.small", { "aria-label": "Copy the command", onclick: () => copy("the command", command(match)) }, "Copy")),
      h("p.muted", null, "Add ", h("code", null, "--chat NAME"), " to talk to other spectators, and ", h("code", null, "--round N"), " for a round that is over."))));
}

/** @param {PublicMatch} match */
const matchPage = (match) => ({
  title: match.name,
  actions: h("a.button.plain", { href: "./" }, "All matches"),
  main: [
    h("section.card", null, h("div.centre", null, h("h1", null, name(match.name)), h("p.muted", null, about(match))), hero(matchPhase(match))),
    howToWatch(match),
    roundsCard(match.rounds),
  ],
});

/** @param {{matches: PublicMatch[]}} list */
const listPage = ({ matches }) => ({
  title: "Matches",
  main: [
    h("h1", null, "Matches"),
    matches.length === 0 && h("div.card", null, empty("There is no match yet. This page will show it when there is.")),
    h("div.stack", { "data-steady": true }, [...matches].sort((a, b) => Number(a.closed) - Number(b.closed)).map((match) =>
      h("a.card.entry", { key: match.name, href: `?${new URLSearchParams({ match: match.name })}` },
        h("span.grow", null,
          h("h2", null, name(match.name)),
          h("span.names", null, match.seats.map((s, i) => [i > 0 && ", ", name(s)])),
          h("small", null, about(match))),
        matchChip(match)))),
  ],
});

if (chosen) start({ everyMs, load: () => get("api/match/show", { match: chosen }), draw: matchPage });
else start({ everyMs, load: () => get("api/match/list"), draw: listPage });

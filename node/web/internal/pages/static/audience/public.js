// The public page: what is on, and the game itself of the tournament or the match that the query names.

import { get } from "../api.js";
import { copy } from "../dialog.js";
import { h } from "../dom.js";
import { card, empty, hasReplay, leadingRound, matchChip, name } from "../parts.js";
import { isStale, start } from "../shell.js";
import { roundName, span } from "../words.js";
import { hero, matchPhase } from "./phase.js";
import { areShown, gamesCard, headlineOf, resultsButton, veil } from "./results.js";

const everyMs = 3000;

// The peer loads while the page asks what is on.
const scripts = Promise.all(["screen.js", "delaycast.js"].map((file) => import(new URL(file, location.href).href)));

/** @type {{match?: string, player?: string, round?: number}} What the screen is to show. */
let choice = {};
let screen = { ticket: "", element: document.createElement("section"), life: new AbortController() };

/** A caster's ticket is in the fragment, which a browser does not send. */
const ownTicket = () => new URLSearchParams(location.hash.slice(1)).get("ticket");

/**
 * Starts a peer for a ticket, in the place of any other.
 * @param {string} ticket With none, there is no screen.
 */
function screenOf(ticket) {
  if (ticket !== screen.ticket) {
    screen.life.abort();
    const { element, life } = (screen = { ticket, element: document.createElement("section"), life: new AbortController() });
    Object.assign(element, { className: "screen", ariaLabel: "The game" });
    const pickMatch = (/** @type {string} */ match) => (ownTicket() ? (choice = { match: match || undefined }) : go(linkTo(match ? { match } : { tournament: tournamentName })));
    if (ticket) {
      scripts.then(([{ mountScreen }]) => mountScreen(element, { ticket, choice: () => choice, pickMatch, movedOn, showsResults: areShown, signal: life.signal }))
        .catch(() => element.replaceChildren("The game cannot be shown here. Load the page again, or use a newer browser."));
    }
  }
  return ticket && h("div", { key: "screen", holds: screen.element });
}

let tournamentName = "";
/** The address that the choice was taken from. */
let loaded = "";

/** Makes the page the tournament's, and leaves the screen as it is. */
function movedOn() {
  if (!tournamentName || !new URLSearchParams(location.search).has("match") || ownTicket()) return;
  history.replaceState(null, "", linkTo({ tournament: tournamentName }));
  loaded = location.href;
  refresh();
}

/** @param {string} query */
function go(query) {
  history.pushState(null, "", query);
  scrollTo(0, 0);
  refresh();
}

/**
 * @param {PublicMatch} match
 * @param {Round} round
 */
const watchButton = (match, round) => hasReplay(round) && h("button.small", {
  "aria-label": `Watch ${roundName(round.seat, round.number)}`,
  onclick: () => {
    choice = { match: match.name, player: round.seat || undefined, round: round.number };
    scrollTo(0, 0);
  },
}, "Watch");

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
const about = (match) =>
  [match.best_of && `Best of ${match.best_of}`, `${span(match.delay_seconds)} behind the players`, `${match.audience} watching`].filter(Boolean).join(" · ");

/**
 * @param {PublicMatch} match
 * @param {URLSearchParams} query
 */
function howToWatch(match, query) {
  // Every shell takes an address between double quotes as it is, since the query escapes what they differ in.
  const command = `delaycast watch "${new URL(`?${query}`, location.href)}" ${match.watch_flags} --http 0`;
  return card("Watch in your game", null, h("ol.steps", null,
    h("li", null,
      h("p", null, "Install ", h("a", { href: "https://github.com/delaycast/delaycast" }, "delaycast"), ". It needs no account and no open port.")),
    h("li", null,
      h("p", null, `Run this once. It follows every game${query.has("tournament") ? " of the tournament" : ""}.`),
      h("div.line.command", null,
        h("code.grow", null, command),
        h("button.small", { "aria-label": "Copy the command", onclick: () => copy("the command", command) }, "Copy"))),
    h("li", null,
      h("p", null, match.watch_flags.includes("--out-dir") ? "Open each file that comes into the folder “replays” in your game." : "Connect your game to the address in the command.",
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

/** @param {Record<string, string>} query */
const linkTo = (query) => `?${new URLSearchParams(query)}`;

/** @param {PublicMatch} tournament */
const titleOf = (tournament) => tournament.title || tournament.name;

/**
 * @param {PublicMatch} match
 * @param {PublicTournament} [tournament]
 */
function matchPage(match, tournament) {
  const headline = headlineOf(match, tournament?.matches ?? []);
  const event = new URLSearchParams(tournament ? { tournament: tournament.name } : { match: match.name });
  return {
    title: match.title || match.name,
    actions: h("a.button.plain", { href: tournament ? `?${event}` : "./" }, "All matches"),
    main: [
      h("div.heading", null,
        h("div.grow", null, h("h1", null, name(headline)), h("p.muted", null, tournament && [name(titleOf(tournament)), " · "], about(match))),
        resultsButton([match])),
      screenOf((tournament ?? match).watch_ticket),
      h("div.columns", null,
        howToWatch(tournament ?? match, event),
        h("div.stack", null,
          h("section.card", null, hero(veil(matchPhase(match, aired), match))),
          gamesCard(match, (round) => [watchButton(match, round), replayLink(match, round)]))),
    ],
  };
}

/**
 * What is on comes first and large, and the rest as lines.
 * @param {PublicMatch[]} matches
 */
function matchList(matches) {
  const airs = (/** @type {PublicMatch} */ match) => Date.parse(leadingRound(match)?.airs ?? "");
  const [live, rest] = [matches.filter(leadingRound).sort((a, b) => airs(a) - airs(b)), matches.filter((match) => !leadingRound(match))];
  const headline = (/** @type {PublicMatch} */ match) => headlineOf(match, matches);
  // A headline names the seats, unless they would tell a result.
  const seats = (/** @type {PublicMatch} */ match) =>
    !match.tournament && headline(match) === match.name && h("span.names", null, match.seats.map((s, i) => [i > 0 && ", ", name(s)]));
  const lines = (/** @type {string} */ title, /** @type {PublicMatch[]} */ some) => some.length > 0 && card(title, null,
    h("ul.rows", { "data-steady": true }, some.map((match) =>
      h("li", { key: match.name }, h("a", { href: linkTo({ match: match.name }) }, name(headline(match))), seats(match) && h("small.grow", null, seats(match))))));
  return {
    live: live.length > 0 && h("div.stack", { "data-steady": true }, live.map((match) =>
      h("a.card.entry", { key: match.name, href: linkTo({ match: match.name }) },
        h("span.grow", null, h("h2", null, name(headline(match))), seats(match), h("small", null, about(match))),
        matchChip(match)))),
    rest: [lines("Waiting", rest.filter((match) => !match.closed)), lines("Over", rest.filter((match) => match.closed))],
  };
}

const noMatch = () => h("div.card", null, empty("There is no match yet. This page will show it when there is."));

/** @param {PublicTournament} tournament */
function tournamentPage(tournament) {
  const { live, rest } = matchList(tournament.matches);
  const idle = tournament.closed ? "The tournament is over. Each match has its replays." : "Nothing is on the air just now.";
  return {
    title: titleOf(tournament),
    actions: resultsButton(tournament.matches),
    main: [
      h("div", null, h("h1", null, name(titleOf(tournament))), h("p.muted", null, about(tournament))),
      screenOf(tournament.watch_ticket),
      live || (tournament.matches.length ? h("div.card", null, empty(idle)) : noMatch()),
      howToWatch(tournament, new URLSearchParams({ tournament: tournament.name })),
      rest,
    ],
  };
}

/**
 * @param {{matches: PublicMatch[], tournaments: PublicMatch[]}} list
 * @param {PublicMatch} [only] The match, if nothing else is public.
 */
function listPage({ matches, tournaments }, only) {
  const alone = matches.filter((match) => !match.tournament);
  const { live, rest } = matchList(alone);
  const leading = (/** @type {PublicMatch} */ t) => ({ ...t, rounds: matches.flatMap((match) => (match.tournament === t.name ? match.rounds : [])) });
  return {
    title: "Matches",
    actions: resultsButton(alone),
    main: [
      h("h1", null, "Matches"),
      screenOf(only?.watch_ticket ?? ""),
      alone.length + tournaments.length === 0 && noMatch(),
      tournaments.length > 0 && h("div.stack", { "data-steady": true }, [...tournaments].sort((a, b) => Number(a.closed) - Number(b.closed)).map((t) =>
        h("a.card.entry", { key: t.name, href: linkTo({ tournament: t.name }) },
          h("span.grow", null, h("h2", null, name(titleOf(t))), h("small", null, `Tournament · ${about(t)}`)), matchChip(leading(t))))),
      live, rest,
      only && howToWatch(only, new URLSearchParams({ match: only.name })),
    ],
  };
}

/** @param {string} ticket It may be of a match that is not listed, so the host's page is asked nothing. */
const ticketPage = (ticket) => ({
  title: "Your ticket",
  main: [screenOf(ticket), card("Watch in your game", null, h("p", null, "Run ", h("code", null, "delaycast"), " with no arguments, and paste your ticket."),
    h("footer", null, h("button.small", { onclick: () => copy("the ticket", ticket) }, "Copy the ticket")))],
});

/** @param {string} tournament */
const loadTournament = (tournament) => get("api/tournament/show", { tournament });

/** @returns {Promise<() => {title: string, main: import("../dom.js").Child}>} What draws the page. */
async function load() {
  const chosen = new URLSearchParams(location.search), name = chosen.get("match"), ticket = ownTicket();
  if (loaded !== location.href) [loaded, choice] = [location.href, { match: name ?? undefined }];
  if (ticket) return () => ticketPage(ticket);
  if (name) {
    const match = await get("api/match/show", { match: name });
    const tournament = match.tournament && await loadTournament(match.tournament);
    tournamentName = match.tournament;
    return () => matchPage(match, tournament);
  }
  let only = chosen.get("tournament");
  if (!only) {
    const list = await get("api/match/list");
    if (list.tournaments.length !== 1 || list.matches.some((/** @type {Match} */ match) => !match.tournament)) {
      const alone = list.tournaments.length === 0 && list.matches.length === 1 ? await get("api/match/show", { match: list.matches[0].name }) : undefined;
      return () => listPage(list, alone);
    }
    only = String(list.tournaments[0].name);
  }
  const tournament = await loadTournament(only);
  tournamentName = only;
  return () => tournamentPage(tournament);
}

const refresh = start({ everyMs, load, draw: (page) => page() });

// Going to another match keeps the page, and so its peer.
addEventListener("popstate", refresh);
addEventListener("click", (event) => {
  const query = event.target instanceof Element && event.target.closest("a[href^='?']")?.getAttribute("href");
  if (!query || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(query);
});

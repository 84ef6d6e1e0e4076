// What an organiser does to a match or a tournament: its tickets, its title and its end.

import { download, get } from "../api.js";
import { ask, attempt, copy, toast } from "../dialog.js";
import { h } from "../dom.js";
import { card, name, scroller, underWay } from "../parts.js";
import { count, span } from "../words.js";
import { field, option, titleFields } from "./create.js";
import { about, linkTo, routeOf } from "./places.js";
import { presenceChip } from "./seats.js";

/**
 * Tickets are fetched only to be copied: a dashboard is often on a shared screen.
 * @param {HostMatch} match
 * @param {string} what
 * @param {(ticket: Issued) => boolean} wanted
 */
const copyButton = (match, what, wanted) => h("button.small", {
  "aria-label": `Copy ${what}`,
  onclick: attempt(async () => {
    const all = await get(routeOf(match, "tickets"), about(match));
    const found = [all.watch, all.relay, ...all.players, ...all.casters].find(wanted);
    if (found) await copy(what, found.ticket);
    else toast("bad", "That seat has been removed.");
  }),
}, "Copy");

/**
 * @param {HostMatch} match
 * @param {string} seat
 * @param {string} verb
 * @param {string} outcome
 */
const withdrawButton = (match, seat, verb, outcome) => h("button.small.plain", {
  "aria-label": `${verb} ${seat}`,
  onclick: () => ask({
    title: `${verb} ${seat}?`, verb, danger: true,
    body: h("p", null, "The present ticket stops working at once. A play that is being recorded with it ends with what the host has."),
    submit: (_, send) => send(routeOf(match, `seat/${verb.toLowerCase()}`), { ...about(match), seat }).then(() => toast("good", outcome)),
  }),
}, verb);

/** @param {HostMatch} match */
const addWords = (match) => (match.noun === "match" ? "Add a seat" : "Add a player or caster");

/** @param {HostMatch} match */
const askForSeat = (match) => ask({
  title: addWords(match), verb: "Add",
  body: [field("Name", "seat", { required: true }), option("A caster, who watches on the casters' delay", "caster")],
  submit: (data, send) => send(routeOf(match, "seat/add"), { ...about(match), seat: data.get("seat"), caster: data.has("caster") }),
});

const listings = {
  listed: "On the public page",
  private: "Private: not on the public page",
  "held back": "Off the public page until what other matches had recorded has aired",
  "no page": "Public, but this host serves no public page",
};

/** @param {HostMatch} match */
const askToPublish = (match) => ask({
  title: `Publish ${match.name}?`, verb: "Publish", danger: true,
  body: h("p", null, "Anybody who finds the public page gets its watch ticket, which cannot be withdrawn."),
  submit: (_, send) => send(routeOf(match, "publish"), about(match)),
});

/**
 * What can change by itself comes below the buttons, and a new seat after the old.
 * @param {HostMatch} match
 */
export function ticketsCard(match) {
  const video = span(match.delay_seconds - (match.caster_delay_seconds ?? 0));
  return card("Tickets", h("button.small", { onclick: () => askForSeat(match), disabled: match.closed }, addWords(match)),
    scroller("Tickets", [
      h("li", null, h("span.grow", null, "Spectators", h("small", null, "Cannot be withdrawn")),
        match.listing === "private" && h("button.small.plain", { onclick: () => askToPublish(match) }, "Publish…"),
        copyButton(match, "the watch ticket", (t) => t.kind === "watch")),
      h("li", null, h("span.grow", null, "Relays", h("small", null, "For machines that you trust")), copyButton(match, "the relay ticket", (t) => t.kind === "relay")),
      [...match.players, ...match.casters].map((seat) => h("li.wrap", { key: seat },
        h("span.grow", null, name(seat), h("small", null, presenceChip(match, seat), match.casters.includes(seat) && ` Caster; video delay ${video}`)),
        h("span.line.tight", null,
          withdrawButton(match, seat, "Remove", `${seat} is removed.`),
          withdrawButton(match, seat, "Reissue", `${seat} has a new ticket: copy it, and send it in private.`),
          copyButton(match, `the ticket of ${seat}`, (t) => t.seat === seat)))),
    ], true),
    h("small", null, listings[match.listing], match.listing === "listed" && [", at ", h("code", null, `/?${new URLSearchParams(about(match))}`)], ".",
      match.needs_relay && " With no relay, spectators wait while the host is down, and lose nothing."));
}

/**
 * @param {string} route
 * @param {Record<string, string>} query
 */
export const save = (route, query) => attempt(async () => {
  toast("info", "Fetching…");
  await download(route, query);
  toast("good", "Saved.");
});

/** @param {HostMatch} match */
export const saveAllButton = (match) => h("button.small", { type: "button", onclick: save(routeOf(match, "files"), about(match)) }, "Download all");

/** @param {HostMatch} match */
export const titleButton = (match) => h("button", {
  onclick: () => ask({
    title: `The title of ${match.name}`, verb: "Save", body: titleFields(match.noun, match),
    submit: (data, send) => send(routeOf(match, "title"), { ...about(match), title: data.get("title"), best_of: Number(data.get("best_of") ?? match.best_of ?? 0) }),
  }),
}, "Title…");

/**
 * @param {HostMatch} match
 * @param {HostMatch[]} own A tournament's matches, or the match itself.
 */
export function endButton(match, own) {
  const isMatch = match.noun === "match";
  const close = () => ask({
    title: `Close ${match.name}?`, verb: `Close the ${match.noun}`, danger: true,
    body: h("p", null, `No new ${isMatch ? "round" : "match or round"} can start, for good. Rounds under way go on to their end, and the ${match.noun} stays watchable.`),
    submit: (_, send) => send(routeOf(match, "close"), about(match)),
  });
  const lost = isMatch
    ? `${match.tournament ? "its" : "its tickets,"} ${count(match.rounds.length, "round")} and ${count(match.archives.length, "archive")}`
    : "its tickets and all its matches, with their rounds and archives";
  const remove = () => ask({
    title: `Delete ${match.name}?`, verb: "Delete for good", danger: true,
    body: h("div.line.wrap", null, h("p", null, `This destroys ${lost}.`), own.some((m) => m.rounds.length > 0) && saveAllButton(match)),
    submit: (_, send) => send(routeOf(match, "delete"), { ...about(match), yes: true })
      .then(() => { location.hash = match.tournament ? linkTo({ noun: "tournament", name: match.tournament }) : ""; }),
  });
  if (match.closed && own.some((m) => m.rounds.some(underWay))) return h("small", null, "It can be deleted once it is off the air");
  return h("button", { key: String(match.closed), onclick: match.closed ? remove : close }, match.closed ? "Delete…" : "Close…");
}

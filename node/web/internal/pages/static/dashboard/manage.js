// What an organiser does to a match.

import { download, get, isAdmin, order } from "../api.js";
import { field, option } from "./create.js";
import { ask, attempt, copy, toast } from "../dialog.js";
import { h } from "../dom.js";
import { card, hasReplay, name, roundsCard, scroller, underWay } from "../parts.js";
import { about } from "./places.js";
import { count, roundName, span } from "../words.js";

export const namesakeMark = ": spectator";

/**
 * Tickets are fetched only to be copied: a dashboard is often on a shared screen.
 * @param {HostMatch} match
 * @param {string} what
 * @param {(ticket: Issued) => boolean} wanted
 */
const copyButton = (match, what, wanted) => h("button.small", {
  "aria-label": `Copy ${what}`,
  onclick: attempt(async () => {
    const all = await get("api/match/tickets", { match: match.name });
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
    submit: (_, send) => send(`api/match/seat/${verb.toLowerCase()}`, { match: match.name, seat }).then(() => toast("good", outcome)),
  }),
}, verb);

/** @param {HostMatch} match */
const askForSeat = (match) => ask({
  title: "Add a seat", verb: "Add",
  body: [field("Name", "seat", { required: true }), option("A caster, who watches on the casters' delay", "caster")],
  submit: (data, send) => send("api/match/seat/add", { match: match.name, seat: data.get("seat"), caster: data.has("caster") }),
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
  submit: (_, send) => send("api/match/publish", { match: match.name }),
});

/**
 * What can change by itself comes below the buttons, and a new seat after the old.
 * @param {HostMatch} match
 */
export function ticketsCard(match) {
  const video = span(match.delay_seconds - (match.caster_delay_seconds ?? 0));
  return card("Tickets", h("button.small", { onclick: () => askForSeat(match), disabled: match.closed }, "Add a seat"),
    scroller("Tickets", [
      h("li", null, h("span.grow", null, "Spectators", h("small", null, "Cannot be withdrawn")),
        match.listing === "private" && h("button.small.plain", { onclick: () => askToPublish(match) }, "Publish…"),
        copyButton(match, "the watch ticket", (t) => t.kind === "watch")),
      h("li", null, h("span.grow", null, "Relays", h("small", null, "For machines that you trust")), copyButton(match, "the relay ticket", (t) => t.kind === "relay")),
      [...match.players, ...match.casters].map((seat) => h("li.wrap", { key: seat },
        h("span.grow", null, name(seat), h("small", null, match.players.includes(seat) ? "Player" : `Caster; video delay ${video}`)),
        withdrawButton(match, seat, "Remove", `${seat} is removed.`),
        withdrawButton(match, seat, "Reissue", `${seat} has a new ticket: copy it, and send it in private.`),
        copyButton(match, `the ticket of ${seat}`, (t) => t.seat === seat))),
    ], true),
    h("small", null, `${listings[match.listing]}.`, match.needs_relay && " With no relay, spectators wait while the host is down, and lose nothing."));
}

/**
 * @param {HostMatch} match
 * @param {Member | undefined} member
 */
export function muteButton(match, member) {
  if (!isAdmin() || (member?.kind !== "chat" && member?.kind !== "caster")) return null;
  const verb = member.muted ? "Unmute" : "Mute";
  // A caster may have been given a member's name.
  const shared = member.kind === "chat" && match.roster?.some((m) => m.kind === "caster" && m.name.toLowerCase() === member.name.toLowerCase());
  const who = member.name + (shared ? namesakeMark : "");
  const onclick = attempt(() => order(`api/match/${verb.toLowerCase()}`, { match: match.name, name: who }));
  return h("button.small.plain", { "aria-label": `${verb} ${who}`, onclick }, verb);
}

/**
 * @param {string} route
 * @param {Record<string, string>} query
 */
const save = (route, query) => attempt(async () => {
  toast("info", "Fetching…");
  await download(route, query);
  toast("good", "Saved.");
});

/** @param {HostMatch} match */
const saveAllButton = (match) => match.archives.length > 0 &&
  h("button.small", { type: "button", onclick: save("api/match/files", about(match)) }, "Download all");

/** @param {HostMatch} match */
export function hostRoundsCard(match) {
  const actions = (/** @type {Round} */ round) => hasReplay(round) && ["Replay", "Archive"].map((what) => h("button.small.plain", {
    "aria-label": `${what} of ${roundName(round.seat, round.number)}`,
    onclick: save(`api/match/${what.toLowerCase()}`, { ...about(match), seat: round.seat, round: String(round.number) }),
  }, what));
  return roundsCard(match.rounds, { exact: true, ...(isAdmin() && { actions, aside: saveAllButton(match) }) });
}

/** @param {HostMatch} match */
export function endButton(match) {
  const close = () => ask({
    title: `Close ${match.name}?`, verb: "Close the match", danger: true,
    body: h("p", null, "No new round can start, for good. Rounds under way go on to their end, and the match stays watchable."),
    submit: (_, send) => send("api/match/close", { match: match.name }),
  });
  const remove = () => ask({
    title: `Delete ${match.name}?`, verb: "Delete for good", danger: true,
    body: h("div.line.wrap", null,
      h("p", null, `This destroys its tickets, ${count(match.rounds.length, "round")} and ${count(match.archives.length, "archive")}.`), saveAllButton(match)),
    submit: (_, send) => send("api/match/delete", { match: match.name, yes: true }).then(() => { location.hash = ""; }),
  });
  if (match.closed && match.rounds.some(underWay)) return h("small", null, "It can be deleted once it is off the air");
  return h("button", { key: String(match.closed), onclick: match.closed ? remove : close }, match.closed ? "Delete…" : "Close…");
}

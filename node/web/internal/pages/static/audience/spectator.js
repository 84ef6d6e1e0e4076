// A spectator's or a caster's own page.

import { follow, get, isAdmin, order, post } from "../api.js";
import { chatLog, chatRules, hear, newChat, rosterCard } from "../chat.js";
import { networkCard } from "../diagnostics.js";
import { attempt, copy } from "../dialog.js";
import { h } from "../dom.js";
import { card, chip, eventOf, hasReplay, matchChip, name, notice, onSubmit, scroller, stats } from "../parts.js";
import { currentMatch, emptyPhase, endPhase, hero, isPlaying, matchPhase, viewerPhase } from "./phase.js";
import { gamesCard, headlineOf, hidesSeats, resultsButton, veil } from "./results.js";
import { loadStatus, redraw, role, signInForm, start } from "../shell.js";
import { clock, count, size, span } from "../words.js";

const chat = newChat();
let [typedAt, lines] = [0, 0];
/** @type {{ending: Ending, status: Status} | undefined} */
let last;

follow("api/news", (news) => {
  if (news.ending) last = news;
  if (news.said && !news.said.typing) hear(chat, [{ ...news.said, number: ++lines }]);
  redraw();
}, (problem) => { if (problem?.status !== 0) last = undefined; }); // it has been started again

/** @type {string | undefined} */
let overlaySecret;

async function load() {
  const status = await loadStatus();
  overlaySecret ??= (await get("api/overlay/secret")).secret;
  return status;
}

function overlayButtons() {
  const href = new URL(overlaySecret ? `overlay#${new URLSearchParams({ secret: overlaySecret })}` : "overlay", location.href).href;
  return h("div.line", null,
    h("a.button", { href }, "Overlay for OBS"),
    h("button.plain", { "aria-label": "Copy the overlay's address", onclick: () => copy("the overlay's address", href) }, "Copy"));
}

function typing() {
  if (Date.now() - typedAt < 2000) return;
  typedAt = Date.now();
  post("api/chat/say", { typing: true }).catch(() => {}); // the line itself will tell
}

/** @param {Match["chat"]} status */
function composer(status) {
  if (status?.muted) return notice("warn", "the host has muted you");
  if (role === "caster" && !status?.name) return h("div", null, h("button", { onclick: attempt(() => post("api/chat/join", {}).then(refresh)) }, "Join, to speak"));
  const [field, route, verb, hint] = status?.name
    ? ["text", "api/chat/say", "Send", `Say something as ${status.name}`]
    : ["name", "api/chat/join", "Join", "Choose a name to speak"];
  const onsubmit = onSubmit((data, form) => attempt(async () => {
    await post(route, { [field]: data.get(field) });
    // A line that was refused stays to be sent again, and so does what was typed since.
    if (new FormData(form).get(field) === data.get(field)) form.reset();
    await refresh();
  })());
  return h("form.line", { onsubmit },
    h("input.grow", { name: field, required: true, autocomplete: "off", maxlength: 500, placeholder: hint, "aria-label": hint, oninput: status?.name ? typing : null }),
    h("button.primary", null, verb));
}

/** @param {Match} match */
function chatCard(match) {
  const title = role === "caster" ? "Casters' chat" : "Chat";
  if (last) return chat.lines.length > 0 && card(title, null, chatLog(chat, ""));
  if (!isAdmin()) return card(title, null, signInForm(() => location.reload()));
  const typists = match.chat?.typing ?? [];
  const who = typists.length > 2 ? "Several" : typists.join(" and ");
  return card(title, typists.length > 0 && h("small", null, name(who), typists.length > 1 ? " are typing…" : " is typing…"),
    chatLog(chat, "Chat is live: what was said earlier is not shown."), composer(match.chat), chatRules(match));
}

/**
 * @param {Progress} p
 * @param {Match} match
 */
function viewerCard(p, match) {
  const begun = p.phase !== "waiting" && p.phase !== "countdown";
  const ahead = Math.max(0, p.released_seconds - p.position_seconds);
  return h("section.card", { "aria-label": "Playback" }, hero(veil(viewerPhase(p, match), match)), begun && [
    h("progress", { max: p.released_seconds || 1, value: p.position_seconds, "aria-label": "Played, of what has aired" }),
    p.details && stats(Object.fromEntries(Object.entries(p.details).map(([key, value]) => [key, name(value)]))),
    stats({ Buffer: ahead < 60 ? `${ahead.toFixed(1)} s` : clock(ahead), Aired: clock(p.released_seconds), Played: size(p.bytes) }),
  ]);
}

/** @param {NonNullable<Match["assets"]>} a */
const assetsCard = (a) => card("Maps and mods", h("small", null, `${a.whole} of ${a.count} here, ${size(a.held)} of ${size(a.size)}`),
  h("progress", { max: a.size || 1, value: a.held, "aria-label": "Fetched" }),
  notice("warn", a.failed ? `${count(a.failed, "file")} cannot be had` : ""));

/**
 * @param {Match | undefined} match
 * @param {Match} event
 */
function playback(match, event) {
  // A folder has a viewer for every seat's next round.
  const viewers = match?.viewers?.some(isPlaying) ? match.viewers.filter(isPlaying) : match?.viewers?.slice(0, 1);
  if (match && viewers && !last) return viewers.map((p) => viewerCard(p, match));
  return h("section.card", null, hero(last ? endPhase(last.ending) : match ? veil(matchPhase(match), match) : emptyPhase(event)));
}

/**
 * @param {string} label
 * @param {string} word
 * @param {{match: string, seat: string}} choice
 */
const followButton = (label, word, choice) => h("button.small", { "aria-label": label, onclick: attempt(() => order("api/follow", choice).then(refresh)) }, word);

/**
 * Lists a tournament's matches, and switches the overlay and the game's feed between them and their players.
 * @param {Status} status
 * @param {Match} current
 */
function matchesCard({ matches, following, tournaments }, current) {
  const maySwitch = following && isAdmin() && !last;
  const hasViews = maySwitch && following.seat && current.seats.length > 1;
  const chosen = following?.chosen_match || following?.chosen_seat;
  return (tournaments || hasViews) && card(tournaments ? "Matches" : "Players",
    maySwitch && (chosen ? followButton("Follow what is on", "Follow what is on", { match: "", seat: "" }) : h("small", null, "The overlay and the game follow what is on")),
    tournaments && scroller("Matches", matches.map((match) =>
      h("li.wrap", { key: match.name, "aria-current": match === current && "true" },
        h("span.grow", null, name(headlineOf(match, matches))),
        match === current ? chip("info", "Following") : maySwitch && !match.closed && followButton(`Follow ${match.title || match.name}`, "Follow", { match: match.name, seat: "" }),
        matchChip(match))), true),
    hasViews && !hidesSeats(current, matches) && h("div.line.wrap", null, h("small", null, "Seen by"), current.seats.map((seat) =>
      (seat === following.seat ? chip("info", seat) : followButton(`Follow ${seat}`, seat, { match: current.name, seat })))));
}

/** @param {Status} status */
function draw(status) {
  const [event, match] = [eventOf(status), currentMatch(status)];
  const { delay_seconds: delay, caster_delay_seconds: own = delay } = match?.caster_delay_seconds || role !== "caster" ? match ?? event : event;
  const behind = own + (status.behind_seconds ?? 0);
  const title = event.title || event.name;
  return {
    title,
    actions: resultsButton(status.matches),
    main: [
      h("div.heading", null, h("div.grow", null,
        h("h1", null, name(match ? headlineOf(match, status.matches) : title)),
        h("p.muted", null, match?.tournament && [name(title), " · "], `${span(behind)} behind the players · ${event.audience} watching`)),
      !last && overlayButtons()),
      notice("warn", role === "caster" && !last && behind < delay ? `you are ahead of the spectators: delay your video by ${span(delay - behind)}` : ""),
      notice("warn", (event.problem || match?.problem) && !last ? "the organiser's machine cannot be reached just now" : ""),
      h("div.columns", null,
        h("div.stack", null,
          playback(match, event),
          match && matchesCard(status, match),
          (match?.assets ? [match.assets] : event.assets ? [event.assets] : []).map(assetsCard),
          match && gamesCard(last ? { ...match, rounds: match.rounds.filter(hasReplay) } : match)),
        h("div.stack", null, chatCard(event), !last && rosterCard(event))),
      !last && h("details", null, h("summary.muted", null, "Network"), networkCard(status)),
    ],
  };
}

/** @type {() => Promise<void>} */
const refresh = start({ everyMs: 400, load, last: () => last?.status, draw });

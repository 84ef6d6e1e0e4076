// One match on the dashboard.

import { get, isAdmin, repeat } from "../api.js";
import { chatLog, hear, newChat, rosterCard } from "../chat.js";
import { diagnosticsCard } from "../diagnostics.js";
import { h } from "../dom.js";
import { endButton, hostRoundsCard, muteButton, namesakeMark, ticketsCard } from "./manage.js";
import { card, chip, empty, matchChip, name, notice, scroller, stats } from "../parts.js";
import { agreement, seatRows } from "./seats.js";
import { legend } from "../strip.js";
import { rate, span, timeOfDay } from "../words.js";

const keptEvents = 200;

/** @type {Map<string, number>} The newest line of chat that has been on the screen, by match. */
const readChat = new Map();

/** @param {HostMatch} match */
export const hasNewChat = (match) => isAdmin() && (match.chat?.latest ?? 0) > (readChat.get(match.name) ?? 0);

/**
 * Fetches what only the open match needs, until the signal.
 * @param {string} match
 * @param {AbortSignal} signal
 */
export function watchMatch(match, signal) {
  const extra = {
    diagnostics: /** @type {Diagnostics | undefined} */ (undefined),
    events: /** @type {MatchEvent[]} */ ([]),
    chat: newChat(),
  };
  // The page says already when the node does not answer.
  repeat(2500, () => get("api/match/diagnostics", { match }).then((d) => { extra.diagnostics = d; }, () => {}), signal);
  repeat(1000, () => get("api/match/events", { match, after: String(extra.events.at(-1)?.number ?? 0) }).then(
    (page) => { extra.events = [...extra.events, ...page.events].slice(-keptEvents); },
    // A match that is deleted and made again numbers its events anew.
    (error) => { if (error.status === 404 || error.status === 400) extra.events = []; }), signal);
  repeat(700, async () => isAdmin() && get("api/match/chat/history", { match, after: String(extra.chat.lines.at(-1)?.number ?? 0) })
    .then((page) => hear(extra.chat, page.lines), () => {}), signal);
  return extra;
}

/** @param {HostMatch} match */
export const terms = (match) => [
  `${span(match.delay_seconds)} delay`,
  match.caster_delay_seconds && `casters ${span(match.caster_delay_seconds)}`,
  match.game === "raw" ? match.same_game && "same game" : match.game,
  match.shield && "shielded",
  match.direct && "direct",
  !match.hold_pauses && "pauses not held",
  match.listing === "listed" ? "public" : match.listing === "held back" && "held back from the public page",
  match.closed && "closed",
].filter(Boolean).join(" · ");

/** @param {MatchEvent[]} events */
function eventsCard(events) {
  const rows = events.map((e) => h("li", { key: e.number },
    h("time", null, timeOfDay(e.time)), h("span.grow", null, e.text), e.public ? chip("good", "safe to post") : chip("quiet", "private")));
  return card("Events", null, rows.length ? scroller("Events, newest first", rows.reverse()) : empty("None yet."));
}

/**
 * @param {HostMatch} match
 * @param {ReturnType<typeof watchMatch>} extra
 */
export function detail(match, extra) {
  const agreed = agreement(match);
  const speaker = (/** @type {Message} */ { from, channel }) =>
    match.roster?.find((m) => m.name === from.replace(namesakeMark, "") && m.kind === (channel === "casters" ? "caster" : "chat"));
  if (!document.hidden) readChat.set(match.name, extra.chat.shown.at(-1)?.number ?? 0);
  return [
    h("div.heading", null,
      h("div.grow", null, h("h1", { tabindex: "-1" }, name(match.name)), h("p.muted", null, terms(match))),
      matchChip(match), isAdmin() && endButton(match)),
    h("div.columns", null,
      card("Seats", legend(),
        stats({
          Watching: match.audience, "From players": rate(match.received_bytes_per_second), "To spectators": rate(match.sent_bytes_per_second),
          "Repair window": span(match.delay_seconds - match.lead_seconds), ...(agreed && { Agreement: agreed }),
        }),
        seatRows(match),
        notice("bad", match.problem)),
      h("div.stack.side", null,
        isAdmin() && [ticketsCard(match), card("Chat", null, chatLog(extra.chat, "Nothing has been said.", (line) => muteButton(match, speaker(line))))],
        rosterCard(match, (member) => muteButton(match, member))),
      h("div.stack", null, hostRoundsCard(match), diagnosticsCard(extra.diagnostics), eventsCard(extra.events))),
  ];
}

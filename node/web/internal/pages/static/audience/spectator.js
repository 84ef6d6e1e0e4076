// A spectator's or a caster's own page.

import { follow, get, isAdmin, post } from "../api.js";
import { chatLog, hear, newChat, rosterCard } from "../chat.js";
import { networkCard } from "../diagnostics.js";
import { attempt, copy } from "../dialog.js";
import { h } from "../dom.js";
import { card, hasReplay, name, notice, onSubmit, roundsCard, stats } from "../parts.js";
import { endPhase, hero, matchPhase, viewerPhase } from "./phase.js";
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
    chatLog(chat, "Chat is live: what was said earlier is not shown."), composer(match.chat));
}

/**
 * @param {Progress} p
 * @param {Match} match
 */
function viewerCard(p, match) {
  const begun = p.phase !== "waiting" && p.phase !== "countdown";
  const ahead = Math.max(0, p.released_seconds - p.position_seconds);
  return h("section.card", { "aria-label": "Playback" }, hero(viewerPhase(p, match)), begun && [
    h("progress", { max: p.released_seconds || 1, value: p.position_seconds, "aria-label": "Played, of what has aired" }),
    stats({ Buffer: ahead < 60 ? `${ahead.toFixed(1)} s` : clock(ahead), Aired: clock(p.released_seconds), Played: size(p.bytes) }),
  ]);
}

/** @param {NonNullable<Match["assets"]>} a */
const assetsCard = (a) => card("Maps and mods", h("small", null, `${a.whole} of ${a.count} here, ${size(a.held)} of ${size(a.size)}`),
  h("progress", { max: a.size || 1, value: a.held, "aria-label": "Fetched" }),
  notice("warn", a.failed ? `${count(a.failed, "file")} cannot be had` : ""));

const refresh = start({
  everyMs: 400,
  load,
  last: () => last?.status,
  draw(status) {
    const [match] = status.matches;
    const behind = match.caster_delay_seconds ?? match.delay_seconds;
    return {
      title: match.name,
      main: [
        h("div.heading", null, h("div.grow", null,
          h("h1", null, name(match.name)),
          h("p.muted", null, `${span(behind)} behind the players · ${match.audience} watching`)),
        !last && overlayButtons()),
        notice("warn", role === "caster" && !last ? `you are ahead of the spectators: delay your video by ${span(match.delay_seconds - behind)}` : ""),
        notice("warn", match.problem && !last ? "the organiser's machine cannot be reached just now" : ""),
        h("div.columns", null,
          h("div.stack", null,
            (!last && match.viewers?.map((p) => viewerCard(p, match))) || h("section.card", null, hero(last ? endPhase(last.ending) : matchPhase(match))),
            match.assets && assetsCard(match.assets),
            roundsCard(last ? match.rounds.filter(hasReplay) : match.rounds)),
          h("div.stack", null, chatCard(match), !last && rosterCard(match))),
        !last && h("details", null, h("summary.muted", null, "Network"), networkCard(status)),
      ],
    };
  },
});

// The moderator's side of a chat. A tournament has one for all its matches.

import { isAdmin, order } from "../api.js";
import { chatLog, chatRules, rosterCard } from "../chat.js";
import { ask, attempt } from "../dialog.js";
import { h } from "../dom.js";
import { card } from "../parts.js";
import { field, option } from "./create.js";
import { about, linkTo, routeOf } from "./places.js";
import { presenceChip } from "./seats.js";

/** @import { Chat } from "../chat.js" */

/** It follows the name of a member who had it before a seat or a caster did. */
const namesakeMark = ": spectator";

/** @type {Map<string, number>} The newest line of each chat that has been on the screen. */
const read = new Map();

/** @param {HostMatch} owner */
export const hasNewChat = (owner) => isAdmin() && !owner.tournament && (owner.chat?.latest ?? 0) > (read.get(linkTo(owner)) ?? 0);

/**
 * @param {HostMatch} owner
 * @param {Member | undefined} member
 */
function muteButton(owner, member) {
  if (!isAdmin() || (member?.kind !== "chat" && member?.kind !== "caster")) return null;
  const verb = member.muted ? "Unmute" : "Mute";
  const shared = member.kind === "chat" && owner.roster?.some((m) => m.kind === "caster" && m.name.toLowerCase() === member.name.toLowerCase());
  const who = member.name + (shared ? namesakeMark : "");
  const onclick = attempt(() => order(routeOf(owner, verb.toLowerCase()), { ...about(owner), name: who }));
  return h("button.small.plain", { "aria-label": `${verb} ${who}`, onclick }, verb);
}

/** @param {HostMatch} owner */
const askForRules = (owner) => ask({
  title: "The chat's rules", verb: "Save",
  body: [
    field("Slow mode: seconds between one member's lines", "slow", { type: "number", min: 0, max: 600, value: owner.chat?.slow_seconds, placeholder: "off" }),
    option("Closed to newcomers", "closed", owner.chat?.closed),
  ],
  submit: (data, send) => send(routeOf(owner, "chat/rules"), { ...about(owner), slow_seconds: Number(data.get("slow")), closed: data.has("closed") }),
});

/**
 * @param {HostMatch} owner
 * @param {Chat} chat
 */
export function chatCards(owner, chat) {
  const speaker = (/** @type {Message} */ { from, channel }) =>
    owner.roster?.find((m) => m.name === from.replace(namesakeMark, "") && m.kind === (channel === "casters" ? "caster" : "chat"));
  if (!document.hidden) read.set(linkTo(owner), chat.shown.at(-1)?.number ?? 0);
  return [
    isAdmin() && card("Chat", h("button.small", { onclick: () => askForRules(owner) }, "Rules…"),
      chatLog(chat, "Nothing has been said.", (line) => muteButton(owner, speaker(line))),
      chatRules(owner)),
    // Whoever may not see the tickets sees here who is connected.
    rosterCard(owner, (member) => (isAdmin() || member.kind === "chat" ? muteButton(owner, member) : presenceChip(owner, member.name))),
  ];
}

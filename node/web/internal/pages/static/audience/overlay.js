// A caption for a video, on a transparent page. It shows nothing rather than an error,
// since whatever it shows is broadcast.

import { get, repeat } from "../api.js";
import { h, render } from "../dom.js";
import { chip, eventOf, name } from "../parts.js";
import { currentMatch, emptyPhase, isPlaying, matchPhase, viewerPhase } from "./phase.js";
import { span } from "../words.js";

/** @param {Status} status */
function caption(status) {
  const [current, event] = [currentMatch(status), eventOf(status)];
  const match = current ?? event;
  const viewer = match.viewers?.find(isPlaying);
  const phase = viewer ? viewerPhase(viewer, match) : current ? matchPhase(current) : emptyPhase(event);
  // A headline has the game's number.
  const billed = match.title || match.tournament || match.score;
  const { tone, label, round, figure } = billed ? { ...phase, round: match === event ? "" : event.title || event.name } : phase;
  return h("div.caption", null,
    chip(tone, label),
    figure && h("span.figure", null, figure),
    h("span", null,
      h("b", null, name((billed && match.headline) || match.name)),
      h("small", null, round && h("bdi", null, round), h("span", null, `${round && "\u00a0· "}${span(match.delay_seconds)} delay · ${event.audience} watching`))));
}

repeat(400, async () => render(document.body, await get("api/overlay").then(caption, () => null)));

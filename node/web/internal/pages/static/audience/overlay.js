// A caption for a video, on a transparent page. It shows nothing rather than an error,
// since whatever it shows is broadcast.

import { get, repeat } from "../api.js";
import { h, render } from "../dom.js";
import { chip, name } from "../parts.js";
import { matchPhase, viewerPhase } from "./phase.js";
import { span } from "../words.js";

/** @param {Status} status */
function caption({ matches: [match] }) {
  const viewer = match.viewers?.find((p) => p.phase !== "waiting" && p.phase !== "finished");
  const { tone, label, round, figure } = viewer ? viewerPhase(viewer, match) : matchPhase(match);
  return h("div.caption", null,
    chip(tone, label),
    figure && h("span.figure", null, figure),
    h("span", null,
      h("b", null, name(match.name)),
      h("small", null, round && h("bdi", null, round), h("span", null, `${round && "\u00a0· "}${span(match.delay_seconds)} delay · ${match.audience} watching`))));
}

repeat(400, async () => render(document.body, await get("api/overlay").then(caption, () => null)));

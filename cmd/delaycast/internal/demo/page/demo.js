// The built-in game, live beside its delayed copy. Each side is drawn from the bytes
// that went by there.

import { follow } from "/static/api.js";
import { h, render } from "/static/dom.js";
import { card, chip, notice } from "/static/parts.js";
import { hostStrip, legend } from "/static/strip.js";
import { countdown, span } from "/static/words.js";

/**
 * @typedef {object} Frame
 * @property {string} seat
 * @property {{present: string, past: string}[]} matches
 * @property {string} present
 * @property {string} past
 * @property {boolean} cut
 * @property {number} delay_seconds
 * @property {number} interval_seconds
 * @property {Progress} progress
 * @property {Recording} recording
 * @property {{spectators: {identical: boolean}[], measured?: {least_seconds: number}} | null} measured
 * @property {{public: string, spectator: string}} links
 */

const main = /** @type {HTMLElement} */ (document.querySelector("main"));

/**
 * @param {string} line As in " 3.2s 1 |   o     | 0".
 * @param {string} otherwise
 */
function court(line, otherwise) {
  const parts = /([\d.]+)s (\d+) \|( *)([o*])( *)\| (\d+)/.exec(line);
  if (!parts) return [h("div.court", null, h("p.still", null, otherwise)), h("small", null, "No frame yet")];
  const [, clock, near, before, ball, after, far] = parts;
  const x = 9 + (142 * before.length) / (before.length + after.length);
  // The game has one dimension. The height is for the eye, and follows the frame's clock.
  const y = 52 + 26 * Math.sin(Number(clock) * 0.9);
  const paddle = (/** @type {string} */ gap) => (ball === "*" && !gap ? y - 25 : y - 9);
  return [
    h("div.court", null,
      h("svg", { viewBox: "0 0 160 90", "aria-hidden": "true" },
        h("path.net", { d: "M80 0v90" }),
        h("rect", { x: 4, y: paddle(before), width: 2.5, height: 18, rx: 1 }),
        h("rect", { x: 153.5, y: paddle(after), width: 2.5, height: 18, rx: 1 }),
        h("circle.ball", { cx: x, cy: y, r: 2.4, class: ball === "*" && "out" })),
      h("p.figure", null, `${near}     ${far}`)),
    h("small", null, "Game clock ", h("time", null, clock), " s"),
  ];
}

/** @param {string[]} headlines */
const bracket = (headlines) => h("ul.bracket", { "aria-label": "Matches" }, headlines.map((line) => h("li", null, line)));

/** @param {string} url As the demo's own machine would write it. */
function here(url) {
  const link = new URL(url);
  link.hostname = location.hostname;
  return link.href;
}

/** @param {Frame} f */
function story({ cut, recording, measured, matches }) {
  if (cut) return "The link is cut. The game goes on, into the journal on alice's disk, and spectators notice nothing.";
  if (recording.resent) return `The link is back, and the host has had ${recording.resent} blocks sent again.`;
  if (matches.length > 2) return "Spectators hear of a score or a pairing only once the games before it have aired.";
  if (!measured?.measured) return "Blocks reach spectators before their keys do. Soon alice's link will be cut.";
  const whole = measured.spectators.filter((copy) => copy.identical).length;
  return `In the last knockout ${whole} of ${measured.spectators.length} copies were whole, and no byte came sooner than ${measured.measured.least_seconds.toFixed(2)} s.`;
}

/** @param {Frame} f */
function draw(f) {
  const { phase, airs_in_seconds: left } = f.progress;
  const live = f.recording.ended ? chip("quiet", "Ended") : f.cut ? chip("bad", "Link cut") : chip("good", "Live");
  render(main,
    h("div", null,
      h("h1", null, `One tournament, ${span(f.delay_seconds)} apart`),
      h("p.muted", null, "A host, four players and four spectators are running on the demo's machine, over real sockets. Each was started once.")),
    h("div.courts", null,
      card(`What ${f.seat} plays`, live, court(f.present, "Starting"), bracket(f.matches.map((m) => m.present))),
      card("What a spectator sees", chip(phase === "stalled" ? "bad" : "info", phase === "stalled" ? "Stalled" : "Delayed"),
        court(f.past, phase === "countdown" ? `Airs in ${countdown(left)}` : "Waiting"), bracket(f.matches.map((m) => m.past)))),
    card(`The host's view of ${f.seat}'s blocks`, legend(), hostStrip(f, f.recording), h("p", { role: "status" }, story(f))),
    h("nav.line.wrap", { "aria-label": "The pages of a real tournament" },
      h("a.button", { href: "/node#tournament=demo" }, "The host's dashboard"),
      h("a.button", { href: `${here(f.links.public)}?tournament=demo` }, "The public page"),
      h("a.button", { href: here(f.links.spectator) }, "The spectator's page")));
}

follow("/frames", draw, (problem) => problem && render(main, notice("bad", "the demo has stopped")));

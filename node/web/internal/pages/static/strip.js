// A play's latest blocks, oldest on the left.

import { h } from "./dom.js";

const maxCells = 60;
const states = ["released", "spreading", "held", "missing"];

export const legend = () => h("ul.legend", { "aria-hidden": "true" }, states.map((state) => h("li", null, h(`i.${state}`), state)));

/**
 * @param {Recording} r
 * @param {number} blocks How many to show.
 * @param {number} overdue How many more a player who is out of touch has sealed by now.
 */
export function strip(r, blocks, overdue) {
  const missing = [...(r.missing ?? "").matchAll(/(\d+)(?:-(\d+))?/g)].map((m) => [Number(m[1]), Number(m[2] ?? m[1])]);
  if (overdue > 0) missing.push([r.sealed + 1, r.sealed + overdue]);
  // Where a cell stands for several blocks, it shows the one that is furthest behind.
  const each = Math.ceil(blocks / maxCells);
  const cells = Math.ceil(blocks / each);
  const newest = Math.ceil((r.sealed + overdue) / each);
  /** @type {{state: string, cells: number}[]} */
  const runs = [];
  for (let cell = newest - cells + 1; cell <= newest; cell++) {
    const first = (cell - 1) * each + 1;
    const last = Math.min(cell * each, r.sealed + overdue);
    let state = last <= r.released ? "released" : last <= r.spread ? "spreading" : "held";
    if (cell < 1) state = "none";
    else if (missing.some(([from, to]) => from <= last && to >= first)) state = "missing";
    const run = runs.at(-1);
    if (run?.state === state) run.cells++;
    else runs.push({ state, cells: 1 });
  }
  const label = `${r.sealed} blocks sealed, ${r.spread} spread, ${r.released} released${r.missing ? `; missing ${r.missing}` : ""}`;
  return h("div.strip", { role: "img", "aria-label": label, title: label, vars: { cells } },
    runs.map((run) => h(`i.${run.state}`, { vars: { n: run.cells } })));
}

/**
 * A strip that goes on, with missing blocks, while the host hears nothing of the player.
 * @param {{delay_seconds: number, interval_seconds: number}} match
 * @param {Recording} r
 */
export function hostStrip({ delay_seconds: delay, interval_seconds: interval }, r) {
  // A heavy game fills several blocks in an interval.
  const step = interval / Math.max(1, Math.round(((r.sealed - r.released) * interval) / delay));
  // The age of the newest block: told with a gap that will air, else shown by the keys.
  let age = r.released ? delay - (r.sealed - r.released) * step : 0;
  if (r.repair_seconds !== undefined && !r.missing) age = delay - r.repair_seconds;
  const overdue = r.connected || r.ended || !r.sealed || (r.cut_short && r.repair_seconds === undefined) ? 0 : Math.max(1, Math.floor(age / step));
  // A third more than the delay, so that the edge of what is released is in view.
  return strip(r, Math.max(12, Math.ceil((delay * 4) / 3 / step)), overdue);
}

export const emptyStrip = () => h("div.strip", { vars: { cells: maxCells } }, h("i.none", { vars: { n: 1 } }));

// A small line chart in which a missing sample is a hole, and never a zero.

import { h } from "./dom.js";
import { unknown } from "./words.js";

const [width, height, margin] = [200, 32, 3];

/**
 * @param {string} label
 * @param {(number | null)[]} values Evenly spaced, oldest first.
 * @param {(value: number) => string} format
 */
export function chart(label, values, format) {
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(0, ...known), Math.max(0, ...known)];
  // The newest sample stays at the right edge while a young match fills the chart.
  const step = width / Math.max(12, values.length);
  const left = (/** @type {number} */ i) => width - (values.length - i) * step;
  const y = (/** @type {number} */ value) => height - margin - ((value - low) / (high - low || 1)) * (height - 2 * margin);
  let [line, holes] = ["", ""];
  values.forEach((value, i) => {
    if (value === null) holes += `M${left(i)} 0h${step}v${height}h${-step}z`;
    else line += `${i > 0 && values[i - 1] !== null ? "L" : "M"}${left(i) + step / 4} ${y(value)}h${step / 2}`;
  });
  const latest = values.at(-1) ?? null;
  const range = known.length ? `from ${format(Math.min(...known))} to ${format(Math.max(...known))}` : "nothing measured";
  const summary = `${label}: ${range}; ${values.length - known.length} of ${values.length} samples missing`;
  return h("div.chart", { title: summary },
    h("span", null, h("small", null, label), h("b", null, latest === null ? unknown : format(latest))),
    h("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": summary },
      h("path.holes", { d: holes }), h("path.line", { d: line })));
}

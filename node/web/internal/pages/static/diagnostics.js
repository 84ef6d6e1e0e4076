// Measurements: the host's samples of a match, and any node's own counters.

import { chart } from "./chart.js";
import { h } from "./dom.js";
import { card, empty, name, scroller, stats } from "./parts.js";
import { brief, rate, timeOfDay } from "./words.js";

/**
 * @param {Diagnostics["samples"]} samples
 * @param {"bytes_received" | "bytes_sent"} field
 */
const rates = (samples, field) =>
  samples.slice(1).map((sample, i) => {
    const seconds = (Date.parse(sample.time) - Date.parse(samples[i].time)) / 1000;
    return seconds > 0 ? Math.max(0, sample[field] - samples[i][field]) / seconds : null;
  });

/** @param {Diagnostics["seats"][number]} seat */
function seatLine({ seat, samples }) {
  const last = samples.at(-1);
  return h("li", { key: seat },
    h("div.line.wrap", null,
      h("b", null, name(seat)),
      h("code.grow.muted", null, last?.path ?? "no path"),
      last && h("small", null,
        `Resends: ${last.resends_asked} asked, ${last.resends_answered} answered, ${last.resends_failed} failed · Duplicates: ${last.duplicates}`)),
    h("div.charts", null,
      chart("Round trip", samples.map((s) => s.round_trip_seconds), brief),
      chart("Clock offset", samples.map((s) => s.clock_offset_seconds), brief),
      chart("Gaps", samples.map((s) => s.gaps), String)));
}

/** @param {Diagnostics | undefined} d */
export const diagnosticsCard = (d) =>
  card("Diagnostics", h("small", null, "Up to ten minutes; shaded where nothing was measured"),
    !d?.samples.length ? empty("The first sample is taken within five seconds.") : h("ul.diagnostics", null,
      h("li", null, h("div.charts", null,
        chart("Audience", d.samples.map((s) => s.audience), String),
        chart("From players", rates(d.samples, "bytes_received"), rate),
        chart("To spectators", rates(d.samples, "bytes_sent"), rate))),
      d.seats.map(seatLine)));

/** @param {Status} status */
export function networkCard({ role, addrs, traffic: t }) {
  const offences = (t.offences ?? []).map((o) =>
    h("li", null, h("time", null, timeOfDay(o.time)), h("span.grow", null, o.reason, h("small", null, o.peer))));
  return card("Network", null,
    stats({
      Neighbours: t.neighbours, ...(role === "host" ? { "Snapshots served": t.snapshots_served } : { "Snapshots fetched": t.snapshots_fetched }),
      Malformed: t.malformed, Forged: t.forged_blocks + t.forged_keys,
      Replayed: t.replayed_blocks, Oversized: t.oversized, Floods: t.floods, Refused: t.refused,
    }),
    h("h3", null, "Malformed messages"),
    offences.length ? scroller("Malformed messages, newest first", offences.reverse()) : h("p.muted", null, "No peer has sent one."),
    role !== "spectator" && [h("h3", null, "Addresses"), h("ul", null, addrs.map((addr) => h("li", null, h("code", null, addr))))]);
}

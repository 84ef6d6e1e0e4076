// The host's dashboard: every match, or the one that the fragment names.

import { download, get } from "./api.js";
import { askForMatch } from "./create.js";
import { detail, terms, watchMatch } from "./detail.js";
import { networkCard } from "./diagnostics.js";
import { attempt, toast } from "./dialog.js";
import { h } from "./dom.js";
import { empty, matchChip, name, stats, underWay } from "./parts.js";
import { agreement, rowsOf, seatRows, troubleOf } from "./seats.js";
import { redraw, start } from "./shell.js";
import { legend } from "./strip.js";
import { count, rate, sentence } from "./words.js";

const shownAlerts = 6;

/** @type {{name: string, stop: AbortController, extra: ReturnType<typeof watchMatch>} | undefined} */
let open;

/** @param {string} match */
const linkTo = (match) => `#${new URLSearchParams({ match })}`;

function route() {
  const name = new URLSearchParams(location.hash.slice(1)).get("match");
  if (name === open?.name) return;
  open?.stop.abort();
  const stop = new AbortController();
  open = name ? { name, stop, extra: watchMatch(name, stop.signal) } : undefined;
}

/**
 * Trouble in any match, whichever is open, the most urgent first.
 * @param {HostMatch[]} matches
 */
function alertsOf(matches) {
  // A problem of the whole host is every match's, and is told once.
  const problemOf = (/** @type {HostMatch} */ match) => {
    const [first, second] = matches.filter((m) => m.problem === match.problem);
    if (!match.problem || match !== first) return [];
    const text = sentence(second ? match.problem : `in ${match.name}: ${match.problem}`);
    return [{ match, who: "", round: -1, tone: "bad", text, left: -Infinity }];
  };
  return matches.flatMap((match) => [
    ...problemOf(match),
    ...rowsOf(match).flatMap((row) => {
      const trouble = troubleOf(row);
      return trouble ? [{ match, who: row.seat, round: row.round?.number, ...trouble }] : [];
    }),
  ]).sort((a, b) => Number(a.left > b.left) - Number(a.left < b.left));
}

/** @param {HostMatch} match */
function summary(match) {
  const figures = [agreement(match), `${match.audience} watching`, `in ${rate(match.received_bytes_per_second)}`, `out ${rate(match.sent_bytes_per_second)}`];
  return h("section.card", { key: match.name, "aria-label": match.name },
    h("header", null,
      h("div.grow", null, h("h2", null, h("a", { href: linkTo(match.name) }, name(match.name))), h("small", null, terms(match))),
      matchChip(match)),
    // A tournament's finished matches would push the live ones off the screen.
    (!match.closed || match.rounds.some(underWay)) && seatRows(match),
    h("footer", null, figures.filter(Boolean).map((text) => h("small", null, text))));
}

/**
 * @param {HostMatch[]} matches
 * @param {Status} status
 */
function overview(matches, status) {
  const total = (/** @type {"audience" | "received_bytes_per_second" | "sent_bytes_per_second"} */ field) =>
    matches.reduce((sum, m) => (m[field] === null ? sum : (sum ?? 0) + m[field]), /** @type {number | null} */ (null));
  const done = (/** @type {HostMatch} */ m) => Number(m.closed && !m.rounds.some(underWay));
  return [
    h("div.heading", null, h("h1.grow", { tabindex: "-1" }, "Matches"), legend()),
    h("div.card", null, stats({
      "Under way": `${matches.filter((m) => m.rounds.some(underWay)).length} of ${matches.length}`, Watching: total("audience") ?? 0,
      "From players": rate(total("received_bytes_per_second")), "To spectators": rate(total("sent_bytes_per_second")),
    })),
    matches.length
      ? h("div.matches", { "data-steady": true }, [...matches].sort((a, b) => done(a) - done(b)).map(summary))
      : h("div.card", null, empty("There is no match yet. Choose “New match” to get its tickets.")),
    networkCard(status),
  ];
}

const backUp = attempt(async () => {
  await download("api/backup", "delaycast-backup.zip");
  toast("good", "Saved a backup. Keep it private: it holds every ticket.");
});

route();
const refresh = start({
  everyMs: 1000,
  /** @returns {Promise<Omit<Status, "matches"> & {matches: HostMatch[]}>} */
  load: () => get("api/match/overview", { match: open?.name ?? "" }),
  draw(status) {
    const { matches } = status;
    const alerts = alertsOf(matches);
    const match = matches.find((m) => m.name === open?.name);
    const created = (/** @type {string} */ name) => refresh().then(() => { location.hash = linkTo(name); });
    return {
      title: (alerts.length ? `(${alerts.length}) ` : "") + (open?.name ?? "Matches"),
      actions: [
        open && h("a.button.plain", { href: "#" }, "All matches"),
        !open && h("button", { onclick: backUp }, "Back up"),
        h("button.primary", { onclick: () => askForMatch(created) }, "New match"),
      ],
      main: [
        // The row is always there and of one height, so that an alert moves nothing.
        h("nav.alerts", { "aria-label": "Trouble", "data-steady": true },
          alerts.slice(0, shownAlerts).map((a) => h(`a.notice.${a.tone}${a.who ? "" : ".problem"}`, { key: JSON.stringify([a.match.name, a.who, a.round]), href: linkTo(a.match.name), title: a.text },
            h("b", null, a.text), a.who && [" ", name(a.who), " in ", name(a.match.name)])),
          alerts.length > shownAlerts && h("span.notice.warn", null, `and ${count(alerts.length - shownAlerts, "other")}`)),
        !open && overview(matches, status),
        open && h("div.stack", { key: open.name }, match ? detail(match, open.extra) : empty("There is no such match. It may have been deleted.")),
      ],
    };
  },
});

addEventListener("hashchange", () => {
  route();
  redraw();
  refresh(); // for the rounds that the overview left out
  document.querySelector("h1")?.focus();
});

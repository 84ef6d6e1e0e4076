// The host's dashboard: every match, or the one that the fragment names.

import { download, get, isAdmin } from "../api.js";
import { alertRow, alertsOf } from "./alerts.js";
import { askForMatch } from "./create.js";
import { detail, hasNewChat, terms, watchMatch } from "./detail.js";
import { networkCard } from "../diagnostics.js";
import { attempt, toast } from "../dialog.js";
import { h } from "../dom.js";
import { linkTo } from "./places.js";
import { chip, empty, matchChip, name, stats, underWay } from "../parts.js";
import { agreement, seatRows } from "./seats.js";
import { redraw, start } from "../shell.js";
import { legend } from "../strip.js";
import { rate } from "../words.js";

/** @import { Alert } from "./alerts.js" */

/** @type {{name: string, stop: AbortController, extra: ReturnType<typeof watchMatch>} | undefined} */
let open;

function route() {
  const name = new URLSearchParams(location.hash.slice(1)).get("match");
  if (name === open?.name) return;
  open?.stop.abort();
  const stop = new AbortController();
  open = name ? { name, stop, extra: watchMatch(name, stop.signal) } : undefined;
}

/**
 * @param {HostMatch} match
 * @param {Alert[]} alerts
 */
function summary(match, alerts) {
  const own = alerts.filter((alert) => alert.match === match);
  const worst = own.find((alert) => alert.tone === "bad") ?? own.at(0);
  const figures = [agreement(match), `${match.audience} watching`, `in ${rate(match.received_bytes_per_second)}`, `out ${rate(match.sent_bytes_per_second)}`];
  return h("section.card", { key: match.name, "aria-label": match.name, class: worst && `troubled ${worst.tone}` },
    h("header", null,
      h("div.grow", null, h("h2", null, h("a", { href: linkTo(match) }, name(match.name))), h("small", null, terms(match))),
      hasNewChat(match) && chip("info", "New chat"), worst && chip(worst.tone, "Needs a look"), matchChip(match)),
    // A tournament's finished matches would push the live ones off the screen.
    (!match.closed || match.rounds.some(underWay)) && seatRows(match),
    h("footer", null, figures.filter(Boolean).map((text) => h("small", null, text))));
}

/**
 * @param {HostMatch[]} matches
 * @param {Status} status
 * @param {Alert[]} alerts
 */
function overview(matches, status, alerts) {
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
      ? h("div.matches", { "data-steady": true }, [...matches].sort((a, b) => done(a) - done(b)).map((match) => summary(match, alerts)))
      : h("div.card", null, empty(`There is no match yet.${isAdmin() ? " Choose “New match” to get its tickets." : ""}`)),
    networkCard(status),
  ];
}

const backUp = attempt(async () => {
  await download("api/backup");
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
    const created = (/** @type {string} */ name) => refresh().then(() => { location.hash = linkTo({ name }); });
    return {
      title: (alerts.length ? `(${alerts.length}) ` : "") + (open?.name ?? "Matches"),
      actions: [
        open && h("a.button.plain", { href: "#" }, "All matches"),
        !isAdmin() && chip("quiet", "Read only"),
        isAdmin() && !open && h("button", { onclick: backUp }, "Back up"),
        isAdmin() && h("button.primary", { onclick: () => askForMatch(created) }, "New match"),
      ],
      main: [
        alertRow(alerts),
        !open && overview(matches, status, alerts),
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

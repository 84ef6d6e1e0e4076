// The host's dashboard: everything, or the match or tournament that the fragment names.

import { download, get, isAdmin } from "../api.js";
import { networkCard } from "../diagnostics.js";
import { attempt, toast } from "../dialog.js";
import { h } from "../dom.js";
import { chip, empty, stats, underWay } from "../parts.js";
import { redraw, start } from "../shell.js";
import { legend } from "../strip.js";
import { rate } from "../words.js";
import { alertRow, alertsOf } from "./alerts.js";
import { askForNew, askForPairing } from "./create.js";
import { matchDetail, tournamentDetail, watchPlace } from "./detail.js";
import { linkTo, openPlace } from "./places.js";
import { matchCards, tournamentCards } from "./summary.js";

/** @import { Alert } from "./alerts.js" */
/** @import { Place } from "./places.js" */
/** @typedef {Omit<Status, "matches" | "tournaments"> & {matches: HostMatch[], tournaments: HostMatch[]}} Host */

/** @type {Place & {stop: AbortController, extra: ReturnType<typeof watchPlace>} | undefined} */
let open;

function route() {
  const place = openPlace();
  if (place?.name === open?.name && place?.noun === open?.noun) return;
  open?.stop.abort();
  const stop = new AbortController();
  open = place && { ...place, stop, extra: watchPlace(place, stop.signal) };
}

/** @returns {Promise<Host>} */
async function load() {
  const host = await get("api/match/overview", { match: open?.noun === "match" ? open.name : "" });
  for (const match of host.matches) match.noun = "match";
  for (const tournament of host.tournaments) tournament.noun = "tournament";
  return host;
}

/** @param {Place} place */
const created = (place) => refresh().then(() => { location.hash = linkTo(place); });

/**
 * @param {Host} host
 * @param {Alert[]} alerts
 */
function overview(host, alerts) {
  const { matches, tournaments } = host;
  const total = (/** @type {"received_bytes_per_second" | "sent_bytes_per_second"} */ field) =>
    matches.reduce((sum, m) => (m[field] === null ? sum : (sum ?? 0) + m[field]), /** @type {number | null} */ (null));
  // Whoever watches a tournament's match is counted in the tournament.
  const watching = [...tournaments, ...matches].reduce((sum, m) => sum + (m.tournament ? 0 : m.audience), 0);
  const shown = matches.filter((m) => !m.tournament || !m.closed || m.rounds.some(underWay) || alerts.some((alert) => alert.match === m));
  return [
    h("div.heading", null, h("h1.grow", { tabindex: "-1" }, "Matches"), legend(),
      isAdmin() && h("button", { onclick: () => askForNew("tournament", created) }, "New tournament")),
    h("div.card", null, stats({
      "Under way": `${matches.filter((m) => m.rounds.some(underWay)).length} of ${matches.length}`, Watching: watching,
      "From players": rate(total("received_bytes_per_second")), "To spectators": rate(total("sent_bytes_per_second")),
    })),
    tournaments.length > 0 && [h("h2", null, "Tournaments"), tournamentCards(tournaments, alerts), shown.length > 0 && h("h2", null, "Matches")],
    matchCards(shown, alerts),
    matches.length + tournaments.length === 0 &&
      h("div.card", null, empty(`There is no match yet.${isAdmin() ? " Choose “New tournament” or “New match” to get tickets." : ""}`)),
    networkCard(host),
  ];
}

const backUp = attempt(async () => {
  await download("api/backup");
  toast("good", "Saved a backup. Keep it private: it holds every ticket.");
});

/** @param {Host} host */
function draw(host) {
  const alerts = alertsOf([...host.tournaments, ...host.matches]);
  const match = open?.noun === "match" ? host.matches.find((m) => m.name === open?.name) : undefined;
  const tournament = host.tournaments.find((t) => t.name === (open?.noun === "tournament" ? open.name : match?.tournament));
  const own = (tournament?.matches ?? []).flatMap((name) => host.matches.find((m) => m.name === name) ?? []);
  const newMatch = () => (tournament ? askForPairing(tournament, created) : askForNew("match", created));
  return {
    title: (alerts.length ? `(${alerts.length}) ` : "") + (open?.name ?? "Matches"),
    actions: [
      open && h("a.button.plain", { href: "#" }, "All matches"),
      !isAdmin() && chip("quiet", "Read only"),
      isAdmin() && !open && h("button", { onclick: backUp }, "Back up"),
      isAdmin() && !tournament?.closed && h("button.primary", { onclick: newMatch }, "New match"),
    ],
    main: [
      alertRow(alerts),
      !open && overview(host, alerts),
      open && h("div.stack", { key: linkTo(open) },
        match ? matchDetail(match, tournament, open.extra)
          : tournament ? tournamentDetail(tournament, own, alerts, open.extra) : empty(`There is no such ${open.noun}. It may have been deleted.`)),
    ],
  };
}

route();
const refresh = start({ everyMs: 1000, load, draw });

addEventListener("hashchange", () => {
  route();
  redraw();
  refresh(); // for the rounds that the overview left out
  document.querySelector("h1")?.focus();
});

// The forms for a new match and a new tournament.

import { ask } from "../dialog.js";
import { h } from "../dom.js";
import { chip, empty, name } from "../parts.js";
import { presenceOf } from "./seats.js";

/** @import { Props } from "../dom.js" */
/** @import { Place } from "./places.js" */

/**
 * @param {string} label
 * @param {string} name
 * @param {Props} props
 */
export const field = (label, name, props) => h("label", null, label, h("input", { name, autocomplete: "off", ...props }));

/**
 * @param {string} label
 * @param {string} name
 * @param {boolean} [checked]
 */
export const option = (label, name, checked) => h("label.option", null, h("input", { type: "checkbox", name, checked }), label);

/**
 * @param {string} label
 * @param {string} name
 * @param {string} placeholder
 */
const seconds = (label, name, placeholder) => field(`${label}, in seconds`, name, { type: "number", min: "0.001", step: "any", placeholder });

/**
 * @param {Noun} noun
 * @param {{title?: string, best_of?: number}} has
 */
export const titleFields = (noun, has) => h("div.pair", null,
  field("Title", "title", { value: has.title, placeholder: noun === "match" ? "Semi-final" : "Spring Cup" }),
  noun === "match" && field("Best of", "best_of", { value: has.best_of, type: "number", min: 1 }));

/**
 * An empty field gives 0, which is the default.
 * @param {FormData} data
 */
function request(data) {
  /** @type {Record<string, unknown>} */
  const settings = { if_exists: "refuse" };
  for (const [key, value] of data) settings[key] = key.endsWith("_seconds") || key === "best_of" ? Number(value) : value;
  return settings;
}

/**
 * @param {HostMatch} tournament
 * @param {(place: Place) => Promise<unknown>} created
 */
export const askForPairing = (tournament, created) => ask({
  title: `New match in ${tournament.name}`, verb: "Create",
  async submit(data, send) {
    const made = await send("api/match/new", { ...request(data), tournament: tournament.name, players: data.getAll("players") });
    await created({ noun: "match", name: made.match });
  },
  body: [
    field("Name", "match", { required: true, placeholder: "semi-1" }),
    titleFields("match", {}),
    h("fieldset", null, h("legend", null, "Players"),
      tournament.players.length === 0 && empty("Add players to the tournament first."),
      tournament.players.map((player) => h("label.option", null,
        h("input", { type: "checkbox", name: "players", value: player, "aria-label": player }),
        h("span.grow", null, name(player)), chip(...presenceOf(tournament, player) ?? ["quiet", "Not connected"])))),
    h("details", null, h("summary", null, "Timing"), h("div.pair", null, seconds("Delay", "delay_seconds", String(tournament.delay_seconds)))),
    h("p.muted", null, "These players' next games go to this match, so make it when they are due. Spectators hear of it once all that has been played has aired."),
  ],
});

/**
 * For a tournament, or a match that stands alone.
 * @param {Noun} noun
 * @param {(place: Place) => Promise<unknown>} created
 */
export const askForNew = (noun, created) => ask({
  title: `New ${noun}`, verb: "Create",
  async submit(data, send) {
    const switches = ["same_game", "hold_pauses", "shield", "direct", "public"].map((key) => [key, data.has(key)]);
    const made = await send(`api/${noun}/new`, { ...request(data), ...Object.fromEntries(switches) });
    await created({ noun, name: made[noun] });
  },
  body: [
    field("Name", noun, { required: true, placeholder: noun === "match" ? "final" : "cup" }),
    field("Players, with commas between", "players", { required: noun === "match", placeholder: "alice, bob" }),
    h("div.pair", null,
      seconds("Delay", "delay_seconds", "180"),
      h("label", null, "Game", h("select", { name: "game" },
        h("option", { value: "raw" }, "Any: raw bytes"),
        h("option", { value: "spring" }, "Spring or Recoil"),
        h("option", { value: "faf" }, "Forged Alliance"),
        h("option", { value: "slippi" }, "Melee, with Slippi"),
        h("option", { value: "chess" }, "Chess")))),
    h("div.pair", null, field("Casters", "casters", { placeholder: "none" }), seconds("Their delay", "caster_delay_seconds", "half, up to 30")),
    titleFields(noun, {}),
    option("List it on the public page, with its watch ticket", "public"),
    option("All seats record the same game", "same_game"),
    option("Shield: players talk only to the host and its relays", "shield"),
    option("Direct: players connect to spectators, who learn their addresses", "direct"),
    option("Paused time does not count towards the delay", "hold_pauses", true),
    h("details", null, h("summary", null, "Timing"), h("div.pair", null,
      seconds("Lead", "lead_seconds", "half, up to 30"), seconds("Interval", "interval_seconds", "1"), seconds("Grace", "grace_seconds", "120"))),
    h("p.muted", null, noun === "match" && "It stands alone, with tickets of its own: for a tournament's match, open the tournament first. ",
      "The title, players and casters can change, and it can be published later. The other settings are fixed."),
  ],
});

// The form for a new match.

import { ask } from "../dialog.js";
import { h } from "../dom.js";

/** @import { Props } from "../dom.js" */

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

/** @param {FormData} data */
function request(data) {
  /** @type {Record<string, unknown>} */
  const settings = { if_exists: "refuse" };
  for (const text of ["match", "players", "casters", "game"]) settings[text] = data.get(text);
  for (const flag of ["same_game", "hold_pauses", "shield", "direct", "public"]) settings[flag] = data.has(flag);
  // An empty field gives 0, which is the default.
  for (const [key, value] of data) if (key.endsWith("_seconds")) settings[key] = Number(value);
  return settings;
}

/** @param {(name: string) => Promise<unknown>} created */
export const askForMatch = (created) => ask({
  title: "New match", verb: "Create",
  submit: async (data, send) => created((await send("api/match/new", request(data))).match),
  body: [
    field("Name", "match", { required: true, placeholder: "final" }),
    field("Players, with commas between", "players", { required: true, placeholder: "alice, bob" }),
    h("div.pair", null,
      seconds("Delay", "delay_seconds", "180"),
      h("label", null, "Game", h("select", { name: "game" },
        h("option", { value: "raw" }, "Any: raw bytes"),
        h("option", { value: "spring" }, "Spring or Recoil"),
        h("option", { value: "faf" }, "Forged Alliance")))),
    h("div.pair", null, field("Casters", "casters", { placeholder: "none" }), seconds("Their delay", "caster_delay_seconds", "half, up to 30")),
    option("List it on the public page, with its watch ticket", "public"),
    option("All seats record the same game", "same_game"),
    option("Shield: players talk only to the host and its relays", "shield"),
    option("Direct: players connect to spectators, who learn their addresses", "direct"),
    option("Paused time does not count towards the delay", "hold_pauses", true),
    h("details", null, h("summary", null, "Timing"), h("div.pair", null,
      seconds("Lead", "lead_seconds", "half, up to 30"), seconds("Interval", "interval_seconds", "1"), seconds("Grace", "grace_seconds", "120"))),
    h("p.muted", null, "Seats and casters can change, and it can be published later. The other settings are fixed."),
  ],
});

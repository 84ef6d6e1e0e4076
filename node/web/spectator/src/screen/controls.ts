// The controls of the screen: what is watched, and where in it.

import { type Spectator, live } from "../index.ts";
import { box, clock, make, say } from "./parts.ts";
import { type Tuner, isOver } from "./tuner.ts";

type Options = [value: string, label: string][];

/** A list to choose from. It is hidden while there is no choice. */
class Menu {
  readonly element: HTMLSelectElement;
  #listed = "";

  constructor(ariaLabel: string, choose: (value: string) => void) {
    this.element = make("select", { ariaLabel, onchange: () => choose(this.element.value) });
  }

  show(options: Options, chosen: string): void {
    const { element } = this, listed = JSON.stringify([options, chosen]);
    if (listed === this.#listed) return;
    element.replaceChildren(...options.map(([value, label]) => new Option(label, value, false, value === chosen)));
    [this.#listed, element.hidden] = [listed, options.length < 2];
  }
}

export interface Controls {
  element: HTMLElement;
  update(): void;
}

/** While results are hidden, it lists the rounds one at a time, since their number tells the result. */
export function pickers(spectator: Spectator, tuner: Tuner, showsResults: () => boolean, pickMatch: (name: string) => void): Controls {
  const matches = new Menu("Match", pickMatch);
  const players = new Menu("Player", (player) => {
    const { match, viewer, following } = tuner;
    tuner.tune({ match: match?.info.name, player, ...(viewer && !following && { round: viewer.round, from: viewer.progress.position }) });
  });
  const rounds = new Menu("Game", (number) => tuner.tune({ match: tuner.match?.info.name, player: tuner.viewer?.player || undefined, round: Number(number) || undefined }));
  const reached = new Map<string, number>();
  const update = (): void => {
    const { viewer, following } = tuner, info = tuner.match?.info, { tournament } = spectator;
    const veiled = !showsResults() && Boolean(tournament ?? (info?.bestOf || info?.score)), past = viewer && !following ? viewer.round : 0;
    // Whoever waited for a match that was held back is not told, during a game, whether another follows.
    const untold = tuner.makingUp && viewer?.progress.phase !== "finished";
    if (info) reached.set(info.name, Math.max(reached.get(info.name) ?? 0, past - Number(untold)));
    const numbers = [...new Set(info?.rounds.map(({ number }) => number))].sort((a, b) => a - b);
    const listed = numbers.filter((_, i) => !veiled || (numbers[i - 1] ?? 0) <= reached.get(info!.name)!);
    const now: Options = info?.closed && past ? [] : [["", "On the air"]];
    matches.show(tournament ? [["", "Whatever is on"], ...spectator.matches.map(({ name, title }): Options[0] => [name, title || name])] : [], info?.name ?? "");
    players.show(info && !info.sameGame && (viewer || !veiled) ? info.players.map((name) => [name, name]) : [], viewer?.player ?? "");
    rounds.show([...now, ...listed.map((number): Options[0] => [String(number), `Game ${number}`])], String(past || ""));
  };
  return { element: box("pickers", matches.element, players.element, rounds.element), update };
}

export function transport(spectator: Spectator, tuner: Tuner, ...more: HTMLElement[]): Controls {
  let dragging = false;
  const hold = make("button", { className: "hold", onclick: () => tuner.hold(!tuner.viewer?.held) }), time = make("time");
  const toLive = make("button", { className: "live", ariaLabel: "Back to live", onclick: () => tuner.goLive() }, "Live");
  const bar = make("input", { type: "range", ariaLabel: "Position", min: "0", step: "1", oninput: () => (dragging = true), onblur: () => (dragging = false) });
  bar.onchange = () => {
    dragging = false;
    tuner.seek(bar.value === bar.max ? live : bar.valueAsNumber * 1000);
  };
  bar.onkeydown = (event) => {
    const by = { ArrowLeft: -5000, ArrowRight: 5000 }[event.key];
    if (!by || event.altKey || !tuner.viewer) return;
    event.preventDefault();
    tuner.seek(Math.max(tuner.viewer.progress.position + by, 0));
  };
  const speeds = new Menu("Speed", (speed) => (tuner.speed = Number(speed)));
  const behind = make("input", { type: "number", min: "0", max: "3600", value: "0", onchange: () => behind.reportValidity() && (tuner.behind = Number(behind.value) * 1000) });
  const upload = make("input", { type: "checkbox", checked: spectator.uploading, onchange: () => (spectator.uploading = upload.checked) });
  const update = (): void => {
    const { viewer, match, following, speed } = tuner, { position = 0, released = 0 } = viewer?.progress ?? {};
    say(hold, viewer?.held ? "Play" : "Pause");
    if (!dragging) Object.assign(bar, { max: String(Math.ceil(released / 1000)), value: String(following ? Math.ceil(released / 1000) : Math.floor(position / 1000)) });
    say(time, (bar.ariaValueText = clock(dragging ? bar.valueAsNumber * 1000 : position)));
    toLive.ariaPressed = String(following);
    toLive.hidden = (spectator.tournament ?? match?.info)?.closed === true && match?.info.rounds.every(isOver) === true;
    speeds.show([0.25, 0.5, 1, 2, 4, 8].map((times) => [String(times), `${times}×`]), String(speed));
  };
  const element = box("controls", box("transport", hold, bar, time, speeds.element, toLive), box("settings",
    make("label", { className: "option" }, "Extra delay", behind, "s"),
    make("label", { className: "option", hidden: spectator.caster !== undefined }, upload, "Pass the game on to others"), ...more));
  return { element, update };
}

// The public page's screen. It knows a match only through a spectator.

import { Spectator, UnreachableError } from "../index.ts";
import { inBackground, pause } from "../time.ts";
import { mountChat } from "./chat.ts";
import { Hall } from "./chess/hall.ts";
import { pickers, transport } from "./controls.ts";
import { box, clock, make, say } from "./parts.ts";
import { download, saveSoFar } from "./save.ts";
import { type Choice, Tuner } from "./tuner.ts";

/** What the screen needs of the page around it. */
export interface Page {
  ticket: string;
  /** What to watch. The screen turns to it whenever this gives another object. */
  choice(): Choice;
  /** The viewer has chosen a match, or with "" whatever is on. */
  pickMatch(name: string): void;
  /** The screen has gone on from the chosen match to another. */
  movedOn(): void;
  showsResults(): boolean;
  /** Takes the screen away. */
  signal: AbortSignal;
}

export async function mountScreen(parent: HTMLElement, page: Page): Promise<void> {
  const note = make("p", { className: "note", role: "status" }, "Connecting…");
  parent.replaceChildren(box("view", note));
  while (!page.signal.aborted) {
    try {
      return show(parent, await Spectator.join(page.ticket, { signal: page.signal }), page);
    } catch (error) {
      say(note, (error as Error).message);
      if (!(error instanceof UnreachableError)) return;
    }
  }
}

function noteOf({ viewer, showing, interlude }: Tuner): string {
  if (interlude || !viewer) return interlude || "Connecting…";
  const { phase, airsIn } = viewer.progress;
  if (phase === "countdown") return `On the air in ${clock(airsIn + 999)}`;
  if (phase === "playing") return showing?.picture || showing?.foreign ? "" : "On the air";
  return { waiting: "Waiting for the game", "catching up": "Catching up…", paused: "The game is paused", stalled: "Waiting for the stream", finished: "The game is over" }[phase];
}

/** Lists what is known of a round that cannot be drawn. */
function facts({ viewer, match }: Tuner): string {
  if (!viewer || !match) return "";
  const { details, name, position } = viewer.progress, { game } = match.info;
  return [
    ...Object.entries({ ...(game !== "raw" && { game }), ...(name && { file: name }), ...details, played: clock(position) }).map(([key, value]) => `${key}: ${value}`), "",
    "A browser cannot draw this game. The command under “Watch in your game” opens it there.",
  ].join("\n");
}

function show(parent: HTMLElement, spectator: Spectator, page: Page): void {
  const tuner = new Tuner(spectator, page.signal), { signal } = page;
  const stage = box("stage"), note = make("p", { className: "note", role: "status" }), known = make("p", { className: "known" });
  const trouble = make("p", { className: "notice warn", role: "alert" }), status = make("small", { className: "grow" });
  const save = make("button", { className: "small", onclick: () => void saveReplay().catch((error: Error) => (tuner.trouble = error.message)) }, "Save the replay so far");
  const saveReplay = async (): Promise<void> => {
    const { match, viewer, showing } = tuner;
    if (showing?.picture instanceof Hall) download(showing.picture.file, viewer?.progress.name || "games.pgn");
    else if (match && viewer) await saveSoFar(match, viewer);
  };
  const top = pickers(spectator, tuner, () => spectator.caster !== undefined || page.showsResults(), page.pickMatch), bottom = transport(spectator, tuner, save, status);
  const main = box("player", top.element, trouble, box("view", stage, known, note), bottom.element);
  parent.replaceChildren(main);
  signal.addEventListener("abort", mountChat(parent, spectator));

  let choice: Choice | undefined;
  const update = (): void => {
    if (choice !== page.choice()) tuner.choose((choice = page.choice()));
    const { showing, match, viewer } = tuner, info = match?.info, { audience, problem } = spectator.status;
    const cut = info?.rounds.some(({ player, number, state }) => player === viewer?.player && number === viewer.round && state === "incomplete");
    if (info && choice?.match && info.name !== choice.match) page.movedOn();
    top.update();
    bottom.update();
    say(note, noteOf(tuner));
    say(known, showing?.foreign ? facts(tuner) : "");
    say(trouble, showing?.fault || tuner.trouble || (cut ? "This game is incomplete: its replay stops before the end" : ""));
    const caster = spectator.caster && `Caster ${spectator.caster}: ahead of the audience`;
    say(status, [caster, info && `${clock(info.delay + (viewer?.behind ?? 0))} behind`, problem ? "the host is out of touch" : audience > 0 && `${audience} watching`].filter(Boolean).join(" · "));
    save.hidden = !(showing?.picture ?? showing?.foreign);
  };
  inBackground((async () => {
    for (; ; await pause(200, signal)) update();
  })());

  const draw = (last: number) => (time: number): void => {
    if (signal.aborted) return;
    const { showing, speed } = tuner, element = showing?.picture?.element ?? null;
    if (stage.firstChild !== element) stage.replaceChildren(...(element ? [element] : []));
    showing?.draw(Math.max(time - last, 0), speed);
    requestAnimationFrame(draw(time));
  };
  requestAnimationFrame(draw(performance.now()));
}

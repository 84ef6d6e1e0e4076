// The boards of a round of chess, of which one is large.

import type { GameRecord } from "../../index.ts";
import { type Picture, box, make, say } from "../parts.ts";
import { drawBoard } from "./board.ts";
import { Game, splitGames, textOf } from "./pgn.ts";
import { Versions } from "./versions.ts";

/** The milliseconds of each frame that may go to boards. */
const budget = 8;

interface Table {
  game: Game;
  text: string;
  label: HTMLElement;
  canvas: HTMLCanvasElement;
  caption: HTMLElement;
  stale: boolean;
}

/** The large board outlasts a seek, which makes a new hall. */
let chosen = 0;

const nameOf = (game: Game, side: string): string => game.tags.get(side) || side.replace(/^./, (first) => first.toUpperCase());

export class Hall implements Picture {
  readonly #versions = new Versions();
  readonly #tables: Table[] = [];
  readonly #canvas = make("canvas", { role: "img" });
  readonly #sides = ["black", "white"].map((side) => ({ side, name: make("b"), time: make("time") }));
  readonly #heading = make("small");
  readonly #moves = make("ol", { className: "moves", ariaLabel: "Moves", tabIndex: 0 });
  readonly #verdict = make("b");
  readonly #grid = make("div", { className: "boards", role: "radiogroup", ariaLabel: "Boards" });
  readonly #inSight = new Set<Element>();
  readonly #sight = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) this.#inSight[isIntersecting ? "add" : "delete"](target);
  }, { root: this.#grid, rootMargin: "200px" });
  readonly element: HTMLElement;
  /** The ply that the viewer has gone back to. */
  #ply = Infinity;
  #unread = false;
  #stale = true;
  #width = 0;

  constructor() {
    const [black, white] = this.#sides.map(({ name, time }) => box("side", name, time));
    const step = (ariaLabel: string, sign: string, by: number): HTMLElement => make("button", { ariaLabel, onclick: () => this.#goTo(Math.min(this.#ply, this.#large?.game.plies.length ?? 0) + by) }, sign);
    this.element = box("hall", box("large", black!, this.#canvas, white!),
      box("sheet", this.#heading, this.#moves, box("line", step("Previous move", "‹", -1), step("Next move", "›", 1), step("Last move", "»", Infinity), this.#verdict)), this.#grid);
  }

  get file(): Uint8Array {
    return this.#versions.newest;
  }

  take(record: GameRecord): void {
    this.#versions.take(record);
    this.#unread = true;
  }

  draw(): void {
    if (this.#unread) this.#read();
    const until = performance.now() + budget, large = this.#large;
    if (!large) return;
    this.#stale = large.game.read(large.text) || this.#stale || this.#width !== this.#canvas.clientWidth;
    if (this.#stale && large.game.advance(until + 3 * budget)) this.#drawLarge(large.game);
    for (const [i, table] of this.#tables.entries()) {
      if (!table.stale || !this.#inSight.has(table.label)) continue;
      const { game } = table;
      if (performance.now() > until) return;
      if (game.read(table.text) && table === large) this.#stale = true;
      say(table.caption, `${game.result || `${i + 1}.`} ${nameOf(game, "white")}\n${nameOf(game, "black")}`);
      if (!game.advance(until)) return;
      drawBoard(table.canvas, game.fenAt(game.plies.length), game.plies.at(-1)?.squares);
      table.stale = false;
    }
  }

  get #large(): Table | undefined {
    return this.#tables[chosen] ?? this.#tables[0];
  }

  #goTo(ply: number): void {
    [this.#ply, this.#stale] = [ply < (this.#large?.game.plies.length ?? 0) ? Math.max(ply, 0) : Infinity, true];
  }

  #read(): void {
    const texts = splitGames(textOf(this.file));
    for (const { label } of this.#tables.splice(texts.length)) {
      this.#sight.unobserve(label);
      this.#inSight.delete(label);
      label.remove();
      this.#stale = true;
    }
    for (const [i, text] of texts.entries()) {
      const table = (this.#tables[i] ??= this.#newTable(i));
      table.stale ||= table.text !== text;
      table.text = text;
    }
    [this.#unread, this.#grid.hidden] = [false, texts.length < 2];
  }

  #newTable(index: number): Table {
    const canvas = make("canvas", { width: 1, height: 1 }), caption = make("small", {}, `Board ${index + 1}`);
    const onchange = (): void => {
      chosen = index;
      this.#goTo(Infinity);
    };
    const label = this.#grid.appendChild(make("label", {}, make("input", { type: "radio", name: "board", checked: index === chosen, onchange }), canvas, caption));
    this.#sight.observe(label);
    return { game: new Game(), text: "", label, canvas, caption, stale: true };
  }

  #drawLarge(game: Game): void {
    const { plies, tags } = game, ply = Math.min(this.#ply, plies.length), skipped = Number(game.isBlackAt(0));
    [this.#stale, this.#width] = [false, this.#canvas.clientWidth];
    drawBoard(this.#canvas, game.fenAt(ply), plies[ply - 1]?.squares);
    this.#canvas.ariaLabel = ply > 0 ? `The board after ${plies[ply - 1]!.written}` : "The board before the first move";
    for (const { side, name, time } of this.#sides) {
      say(name, [tags.get(`${side}title`), nameOf(game, side), tags.get(`${side}elo`)].filter(Boolean).join(" "));
      say(time, game.clockAt(ply, side === "black"));
      time.classList.toggle("turn", game.isBlackAt(ply) === (side === "black") && (!game.result || ply < plies.length));
    }
    say(this.#heading, [tags.get("event"), tags.get("round")].filter((text) => text && text !== "?").join(" · "));
    say(this.#verdict, game.stuck ? `${game.moves[plies.length]!.written} cannot be played here` : game.result);
    const cells = plies.map(({ written }, i) => make("span", { className: i + 1 === ply ? "turn" : "", onclick: () => this.#goTo(i + 1) }, written));
    if (skipped) cells.unshift(make("span", {}, "…"));
    const first = Number(game.start.split(" ")[5]) || 1;
    this.#moves.replaceChildren(...Array.from({ length: Math.ceil(cells.length / 2) }, (_, i) => make("li", {}, make("small", {}, `${first + i}.`), ...cells.slice(2 * i, 2 * i + 2))));
    this.#moves.scrollTop = (cells[ply - 1 + skipped]?.offsetTop ?? 0) - this.#moves.clientHeight / 2;
  }
}

// Reads PGN, as loosely as the boards' software writes it.

import { Chess, DEFAULT_POSITION } from "chess.js";

export const maxBoards = 2000;
export const maxPlies = 1200;
const maxGame = 1 << 18;

const comment = String.raw`\{[^}]*\}?|;[^\r\n]*|^%[^\r\n]*`, tag = String.raw`\[[ \t]{0,9}([\w+#=:-]{1,64})[ \t]{0,9}"([^\r\n]{0,255}?)"[ \t]{0,9}\]`;
const tagOrComment = new RegExp(`${tag}|${comment}`, "gm"), token = new RegExp(String.raw`${tag}|${comment}|[()]|\d+\.+|[^\s{;()[]+`, "gm");

/** What is neither UTF-16 nor UTF-8 is taken for the standard's own encoding. */
export function textOf(file: Uint8Array): string {
  const [first, second] = file;
  if (second === 0 || (first === 0xff && second === 0xfe)) return new TextDecoder("utf-16le").decode(file);
  if (first === 0 || (first === 0xfe && second === 0xff)) return new TextDecoder("utf-16be").decode(file);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(file);
  } catch {
    return new TextDecoder("windows-1252").decode(file);
  }
}

/** Returns the text of each game. */
export function splitGames(text: string): string[] {
  const starts = [0], seen = new Set<string>();
  let end = 0;
  for (const { 0: found, 1: name, index } of text.matchAll(tagOrComment)) {
    if (name === undefined) continue;
    if (seen.size > 0 && (text.slice(end, index).trim() || (seen.has(name) && (name === "Event" || name === "White")))) {
      if (starts.push(index) > maxBoards) throw new Error(`it has over ${maxBoards} boards`);
      seen.clear();
    }
    seen.add(name);
    end = index + found.length;
  }
  return starts.map((start, i) => text.slice(start, starts[i + 1]));
}

export interface Ply {
  written: string;
  /** The position after it, as FEN, and the squares that it moved between. */
  fen: string;
  squares: string[];
}

/** One board. Moves are slow to check, so they are played a few at a time, and only once. */
export class Game {
  tags = new Map<string, string>();
  /** As they are written, each with its player's clock. */
  moves: { written: string; clock: string }[] = [];
  readonly plies: Ply[] = [];
  start = DEFAULT_POSITION;
  /** The move after the last ply is against the rules. */
  stuck = false;
  #text = "";

  /** Returns whether anything has changed. */
  read(text: string): boolean {
    if (text === this.#text) return false;
    // A slice, and all that is cut from it, would keep its whole version of the file in memory.
    this.#text = structuredClone(text);
    [this.tags, this.moves, this.stuck] = [new Map(), [], false];
    let depth = 0;
    for (const [word, name, value = ""] of this.#text.slice(0, maxGame).matchAll(token)) {
      const last = this.moves.at(-1);
      if (name) this.tags.set(name.toLowerCase(), value.replace(/\\(["\\])/g, "$1").trim());
      else if (word === "(" || word === ")") depth = Math.max(depth + (word === "(" ? 1 : -1), 0);
      else if (depth > 0) continue;
      else if (word[0] === "{" && last) last.clock = /%clk\s{1,9}(\d{1,3}:\d\d?(:\d\d?)?)/.exec(word)?.[1] ?? last.clock;
      else if (/^([a-hKQRBN][a-h1-8x]|O-O|0-0)/.test(word) && word !== this.tags.get("result") && word.length < 12 && this.moves.length < maxPlies) {
        this.moves.push({ written: word.replaceAll("0", "O").replace(/[!?]+$/, ""), clock: "" });
      }
    }
    const start = this.tags.get("fen") || DEFAULT_POSITION, differs = start === this.start ? this.plies.findIndex((ply, i) => ply.written !== this.moves[i]?.written) : 0;
    if (differs >= 0) this.plies.length = differs;
    this.start = start;
    return true;
  }

  /** Plays on until a time of performance.now, and returns whether it has come to the end. */
  advance(until: number): boolean {
    for (let rules: Chess | undefined, next; !this.stuck && (next = this.moves[this.plies.length]); ) {
      if (performance.now() > until) return false;
      try {
        rules ??= new Chess(this.fenAt(this.plies.length));
        const { after, from, to } = rules.move(next.written);
        this.plies.push({ written: next.written, fen: after, squares: [from, to] });
      } catch {
        this.stuck = true;
      }
    }
    return true;
  }

  fenAt(ply: number): string {
    return this.plies[ply - 1]?.fen ?? this.start;
  }

  /** Whether it is Black's turn after so many plies. */
  isBlackAt(ply: number): boolean {
    return this.start.includes(" b ") === (ply % 2 === 0);
  }

  clockAt(ply: number, black: boolean): string {
    return this.moves.findLast((move, i) => i < ply && move.clock && this.isBlackAt(i) === black)?.clock ?? "";
  }

  get result(): string {
    return (this.tags.get("result") ?? "").replace(/^[*?]$/, "").replaceAll("1/2", "½");
  }
}

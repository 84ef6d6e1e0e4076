// What the ways of taking a play's blocks have in common.

import type { BlockSet } from "../format/set.ts";
import type { Line } from "../net/line.ts";
import { Bar } from "../time.ts";
import type { Neighbour } from "./neighbour.ts";

/** Other pages get so long to offer a block, before an introducer is leant on. */
export const pagesChance = 600;
/** With no way to a block for so long, the channel seeks help. */
export const starvation = 1500;

/** What each needs of its feed. */
export interface Supply {
  /** Aborts when the play is no longer received. */
  readonly signal: AbortSignal;
  /** Whether there are other pages to take blocks from, or soon may be. */
  hasPages(): boolean;
  /** Returns the blocks that a neighbour says it has. */
  heldBy(neighbour: Neighbour): BlockSet;
  call<T>(to: Neighbour, lane: string, signal: AbortSignal, talk: (line: Line) => Promise<T>): Promise<T>;
  /** Verifies and keeps a block. */
  take(bytes: Uint8Array, allowed: (number: number) => boolean): void;
  step(): void;
}

/** A bar for each neighbour. Nothing that the neighbour says lifts it. */
export class Bars {
  readonly #bars = new WeakMap<Neighbour, Bar>();

  of(neighbour: Neighbour): Bar {
    const bar = this.#bars.get(neighbour) ?? new Bar();
    this.#bars.set(neighbour, bar);
    return bar;
  }
}

export const pick = <T>(all: T[]): T | undefined => all[Math.floor(Math.random() * all.length)];

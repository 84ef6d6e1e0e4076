// What a page has of one play, however that comes.

import type { Block, Play } from "../format/play.ts";
import { BlockSet } from "../format/set.ts";
import { Bell, now } from "../time.ts";
import { Origin } from "./origin.ts";

/** Blocks that no reader is about to need are kept up to so many bytes, for neighbours and for seeking. */
const room = 4 << 20;
const blockCost = 256;
/** A reader's blocks are fetched so far ahead of it. */
const aheadBytes = 2 << 20;
const aheadBlocks = 256;
/** A block starts to play so long after its key, so that the next key may be that much later. */
const playout = 250;

export abstract class Copy {
  readonly play: Play;
  have = BlockSet.empty;
  /** The highest block that has been verified, and the highest that may be read. */
  top = 0;
  released = 0;
  /** The play's time at the newest released block that we have. */
  releasedTime = 0;
  /** A record is due when the clock reads this plus its time. */
  origin = 0;
  /** When the last key came, and the last block. */
  keyAt = now();
  blockAt = now();
  /** Once the play is off the air: its last block, and when that was by the host's clock. */
  last: number | undefined;
  endedAt: number | undefined;
  readonly changed = new Bell();
  /** Rings when other blocks may be wanted. */
  protected readonly asked = new Bell();

  readonly #blocks = new Map<number, Block>();
  readonly #readers = new Map<AbortSignal, number>();
  #size = 0;
  #timed = 0;
  #recent = new Origin();

  constructor(play: Play) {
    this.play = play;
  }

  /** Whether the host is holding a pause. */
  abstract get paused(): boolean;

  /** Returns undefined until the key of a block that we have is out. */
  abstract key(block: number): Uint8Array | undefined;

  get interval(): number {
    return this.play.opening.intervalMs;
  }

  /** Whether the host has ended the play, and no later block has come all the same. */
  get over(): boolean {
    return this.last !== undefined && this.top <= this.last;
  }

  /** Whether releasedTime and origin are those of the newest key. */
  get timed(): boolean {
    return this.#timed === this.released && this.released > 0;
  }

  block(n: number): Block | undefined {
    return this.#blocks.get(n);
  }

  /** Says which block a reader needs next. It reads until its signal aborts. */
  want(reader: AbortSignal, next: number): void {
    if (reader.aborted || this.#readers.get(reader) === next) return;
    if (!this.#readers.has(reader)) reader.addEventListener("abort", () => this.#readers.delete(reader));
    this.#readers.set(reader, next);
    this.asked.ring();
  }

  /** Takes in what the host says of the play's end. */
  end(last: number | undefined, at: number): void {
    if (last === this.last) return;
    [this.last, this.endedAt, this.blockAt] = [last, last === undefined ? undefined : at, now()];
    this.asked.ring();
  }

  /** The blocks that readers will soon need, and the one that sets the pace. */
  protected get wanted(): BlockSet {
    const ahead = Math.max(Math.min(aheadBlocks, Math.floor((aheadBytes * this.#blocks.size) / Math.max(this.#size, 1))), 16);
    const pacing = this.released > 0 ? BlockSet.span(this.released, Math.max(this.released, this.top)) : BlockSet.empty;
    return [...this.#readers.values()].reduce((all, next) => all.union(BlockSet.span(next, next + ahead - 1)), pacing);
  }

  /** Reports whether a verified block is new. */
  protected keep(block: Block): boolean {
    if (this.#blocks.has(block.number)) return false;
    this.#blocks.set(block.number, block);
    this.#size += block.bytes.length + blockCost;
    this.have = this.have.union(BlockSet.span(block.number, block.number));
    this.top = Math.max(this.top, block.number);
    this.blockAt = now();
    if (this.#size > room) this.#shed();
    this.#time();
    return true;
  }

  protected release(number: number): void {
    // A held pause moves the pace for good.
    if (now() - this.keyAt > this.interval + 1000) this.#recent = new Origin();
    [this.released, this.keyAt] = [number, now()];
    this.#time();
    this.asked.ring();
  }

  /** Hears of a block that is no longer kept. */
  protected abstract forgot(block: number): void;

  #time(): void {
    const block = this.#blocks.get(this.released);
    if (block && !this.timed) {
      const began = this.#recent.add(this.keyAt, block.time, this.interval);
      [this.#timed, this.releasedTime, this.origin] = [block.number, block.time, began + this.interval + playout];
    }
    this.changed.ring();
  }

  #shed(): void {
    for (const n of this.have.minus(this.wanted).intersect(BlockSet.span(1, this.released))) {
      if (this.#size <= room) return;
      this.#size -= this.#blocks.get(n)!.bytes.length + blockCost;
      this.#blocks.delete(n);
      this.have = this.have.minus(BlockSet.span(n, n));
      this.forgot(n);
    }
  }
}

// How a play's live blocks come: how often, how large, and how long before their keys.

import { BlockSet } from "../../format/set.ts";
import { now } from "../../time.ts";

/** So many blocks are asked for at once. */
export const mostAsked = 16;

export class Cadence {
  readonly interval: number;
  readonly lead: number;
  /** That of a usual block. It is the middle one of the last few, so a header or a keyframe changes nothing. */
  size = 0;
  #sizes: number[] = [];
  #newest = 0;
  /** The highest link that has been verified. */
  #link = 0;
  /** When key 0 would have been due. */
  #origin = Infinity;

  constructor(interval: number, lead: number) {
    this.interval = interval;
    this.lead = lead;
  }

  /** In bytes a second. */
  get rate(): number {
    return (1000 * this.size) / this.interval;
  }

  /** So many of the newest blocks count as live: those of two leads. */
  get live(): number {
    return 2 * Math.floor(this.lead / this.interval) + 8;
  }

  get link(): number {
    return this.#link;
  }

  /** Returns how long it is until a block's key is due, or Infinity if nothing has shown that. */
  slack(block: number): number {
    return this.#origin + block * this.interval - now();
  }

  /** Returns the first block whose key is due at a time or later. */
  dueFrom(time: number): number {
    return Math.max(Math.ceil((time - this.#origin) / this.interval), 1);
  }

  /** Returns the blocks that travel with one, so that short ones cost no more talk than long ones. */
  parcel(block: number): BlockSet {
    const count = Math.min(Math.max(Math.floor(Math.min(1000, this.lead / 8) / this.interval), 1), mostAsked), first = block - ((block - 1) % count);
    return BlockSet.span(first, first + count - 1);
  }

  /** Takes a neighbour's word for the size, until a block has come. */
  guess(size: number): void {
    if (this.#newest === 0 && size > 0) this.size = size;
  }

  /** Takes in that a block is spreading. Until the first key, that is all that tells when keys are due. */
  spreads(block: number): void {
    if (this.#link === 0 && block > 0) this.#origin = Math.min(this.#origin, now() + this.lead - block * this.interval);
  }

  blockCame(block: number, size: number): void {
    if (block <= this.#newest) return;
    [this.#newest, this.#sizes] = [block, [...this.#sizes.slice(-4), size]];
    this.size = [...this.#sizes].sort((a, b) => a - b)[(this.#sizes.length - 1) >> 1]!;
    this.spreads(block);
  }

  linkCame(link: number, at: number): void {
    if (link > this.#link) [this.#link, this.#origin] = [link, at - link * this.interval];
  }
}

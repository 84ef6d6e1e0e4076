// How a play's live blocks come: how often, how large, and how long before their keys. There is at least one each interval.
// A heavy game fills several, and one that writes in lumps then leaves some empty, so the rest is learnt from the blocks.

import { BlockSet } from "../../format/set.ts";
import { now } from "../../time.ts";
import { type Mark, type Weight, isLarge, latest, leastStep, tickOf, weigh } from "./weight.ts";

/** So many blocks are asked for at once. */
export const mostAsked = 16;
/** A block of so many bytes is worth a message of its own. */
const loneBytes = 32 << 10;
/** Blocks are remembered for at least so many ticks, and up to so many. */
const leastTicks = 24;
const mostMarks = 512;
/** No play has so many. */
const beyondAll = 1 << 20;

export class Cadence {
  readonly interval: number;
  readonly lead: number;
  #weight: Weight;
  /** The latest blocks that have come, in order. Some between them may be missing. */
  #marks: Mark[] = [];
  /** The size of a heavy block by a neighbour's word, which stands for so many more blocks. */
  #said = { size: 0, blocks: 0 };
  /** The highest link that has been verified. */
  #link = 0;
  /** When one block's key is due. */
  #known = { block: 0, due: Infinity };

  constructor(interval: number, lead: number) {
    this.interval = interval;
    this.lead = lead;
    this.#weight = { size: 0, rate: 0, step: interval };
  }

  get size(): number {
    return this.#weight.size;
  }

  get rate(): number {
    return this.#weight.rate;
  }

  get step(): number {
    return this.#weight.step;
  }

  /** How much of the play a block of the usual size holds. */
  get usual(): number {
    return this.rate > 0 ? (1000 * this.size) / this.rate : this.interval;
  }

  /** So many of the newest blocks count as live: those of two leads. */
  get live(): number {
    return 2 * Math.floor(this.lead / this.step) + 8;
  }

  get link(): number {
    return this.#link;
  }

  /** Returns how long it is until a block's key is due, or Infinity if nothing has shown that. */
  slack(block: number): number {
    return this.#due(block) - now();
  }

  /** Returns the first block whose key is due at a time or later. */
  dueFrom(time: number): number {
    return firstWhere(1, beyondAll, (block) => this.#due(block) >= time);
  }

  /** Returns the last block whose key is due within some time after the highest link. */
  reach(within: number): number {
    return this.dueFrom(this.#due(this.#link) + within + 1) - 1;
  }

  /** Returns the blocks that travel with one, so that short ones cost no more talk than long ones. */
  parcel(block: number): BlockSet {
    const count = this.size >= loneBytes ? 1 : Math.min(Math.max(Math.floor(Math.min(1000, this.lead / 8) / this.interval), 1), mostAsked);
    const first = block - ((block - 1) % count);
    return BlockSet.span(first, first + count - 1);
  }

  /** Takes in a neighbour's word for the size of a block. */
  guess(size: number): void {
    const heeded = isLarge(size, this.interval) && this.#said.blocks < latest && (this.#marks.length === 0 || !isLarge(this.size, this.interval));
    if (heeded) this.#said = { size, blocks: latest };
    if (this.#marks.length === 0 && size > 0) this.#weight = { size, rate: (1000 * size) / this.interval, step: this.interval };
    else if (heeded) this.#weigh();
  }

  /** Takes in that a block is spreading. Until the first key, that is all that tells when keys are due. */
  spreads(block: number): void {
    if (this.#link === 0 && block > 0 && this.slack(block) > this.lead) this.#known = { block, due: now() + this.lead };
  }

  blockCame(number: number, signedTime: number, size: number): void {
    const marks = this.#marks, at = this.#find(number);
    const time = Math.min(Math.max(signedTime, marks[at - 1]?.time ?? 0), marks[at]?.time ?? Infinity);
    const from = Math.max(time, marks.at(-1)?.time ?? 0) - Math.max(leastTicks * tickOf(this.interval), 1.5 * this.lead);
    if (marks[at]?.number === number || time < from) return;
    marks.splice(at, 0, { number, time, size });
    this.#marks = marks.filter((mark) => mark.time >= from).slice(-mostMarks);
    this.#said.blocks = Math.max(this.#said.blocks - 1, 0);
    this.#weigh();
    this.spreads(number);
  }

  linkCame(link: number, at: number): void {
    if (link > this.#link) [this.#link, this.#known] = [link, { block: link, due: at }];
  }

  #weigh(): void {
    this.#weight = weigh(this.#marks, this.interval, this.#weight, this.#said.blocks > 0 ? this.#said.size : 0);
  }

  #find(block: number): number {
    return firstWhere(0, this.#marks.length, (i) => this.#marks[i]!.number >= block);
  }

  /** Returns the time of a block, or an estimate. */
  #timeOf(block: number): number {
    const at = this.#find(block), before = this.#marks[at - 1], after = this.#marks[at], from = after ?? before ?? { number: 0, time: 0 };
    return from.time + (block - from.number) * (before && after ? (after.time - before.time) / (after.number - before.number) : this.step);
  }

  #due(block: number): number {
    const count = block - this.#known.block, apart = Math.abs(this.#timeOf(block) - this.#timeOf(this.#known.block));
    return this.#known.due + Math.sign(count) * Math.min(Math.max(apart, Math.abs(count) * leastStep), Math.abs(count) * this.interval);
  }
}

/** Returns the lowest number from low on for which something holds that goes on holding, or high. */
function firstWhere(low: number, high: number, holds: (n: number) => boolean): number {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

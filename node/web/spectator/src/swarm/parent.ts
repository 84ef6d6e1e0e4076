// Takes the live blocks of a light play from one neighbour, and moves to another when they are late.

import { maxBlock } from "../format/play.ts";
import { ChildSubscribeSchema } from "../pb/gossip_pb.ts";
import { inBackground, now, within } from "../time.ts";
import type { Copy } from "./copy.ts";
import type { Neighbour } from "./neighbour.ts";
import { Bars, type Supply, pagesChance, pick, starvation } from "./supply.ts";

/** A block that is so late is taken from a neighbour that is ahead. */
const lateness = 250;

export class Parent {
  /** There is none, or its next block is late. */
  hungry = true;
  readonly #copy: Copy;
  readonly #lead: number;
  readonly #supply: Supply;
  readonly #bars = new Bars();
  #current: { neighbour: Neighbour; life: AbortController; since: number } | undefined;
  #urgentAt = -Infinity;
  #topAt = now();
  /** Since when a live block has been known of and not had. */
  #behindSince: number | undefined;

  constructor(copy: Copy, lead: number, supply: Supply) {
    this.#copy = copy;
    this.#lead = lead;
    this.#supply = supply;
  }

  get starved(): boolean {
    const copy = this.#copy;
    // While a pause is held, or once the last block has come, none is due.
    const due = !copy.over && copy.released < copy.top && !copy.paused;
    const overdue = due && !this.#current?.neighbour.server && now() - this.#topAt > copy.interval + this.#patience;
    return overdue || now() - (this.#behindSince ?? now()) > this.#patience + starvation;
  }

  is(neighbour: Neighbour): boolean {
    return this.#current?.neighbour === neighbour;
  }

  /** Hears that a higher block than any before has come, by whichever way. */
  advanced(): void {
    [this.#topAt, this.#behindSince] = [now(), undefined];
  }

  leave(): void {
    [this.hungry, this.#behindSince] = [false, undefined];
    this.#current?.life.abort();
  }

  /** Moves only to a neighbour that has a block which we lack, so parents form no ring. */
  step(neighbours: Neighbour[]): void {
    const copy = this.#copy, parent = this.#current, ahead = neighbours.filter((n) => this.#supply.heldBy(n).max > copy.top);
    this.hungry = !parent || now() - this.#topAt > copy.interval + lateness;
    if (ahead.length === 0 || !this.hungry) return void (this.#behindSince = undefined);
    this.#behindSince ??= now();
    // A parent has a moment to send what it has.
    if (parent && now() - Math.max(parent.since, this.#behindSince) < (ahead.includes(parent.neighbour) ? starvation : lateness)) return;
    const urgent = now() - this.#behindSince >= this.#patience || !this.#supply.hasPages();
    const others = ahead.filter((n) => n !== parent?.neighbour), free = others.filter((n) => !this.#bars.of(n).holds);
    // An introducer is always ahead and seldom has room, so it is no reason to leave a parent that is a little late.
    const servers = urgent && now() - this.#urgentAt >= starvation ? others : parent ? [] : free;
    const next = pick(free.filter((n) => !n.server)) ?? pick(servers.filter((n) => n.server));
    if (!next) return;
    if (parent) this.#bars.of(parent.neighbour).fail(starvation, 30_000);
    if (urgent && next.server) this.#urgentAt = now();
    parent?.life.abort();
    inBackground(this.#follow(next, urgent));
  }

  /** How long other pages are given to bring a live block. Once the play is under way, the lead hides half of itself. */
  get #patience(): number {
    return this.#copy.top === 0 ? pagesChance : Math.max(pagesChance, Math.min(this.#lead / 2, 3000));
  }

  async #follow(neighbour: Neighbour, urgent: boolean): Promise<void> {
    const copy = this.#copy, supply = this.#supply, bar = this.#bars.of(neighbour);
    const parent = (this.#current = { neighbour, life: within(supply.signal), since: now() });
    try {
      await supply.call(neighbour, "live", parent.life.signal, async (line) => {
        let next = copy.top + 1;
        for (line.send(ChildSubscribeSchema, { play: copy.play.mark, from: BigInt(next), urgent }); ; bar.clear()) {
          supply.take(await line.receiveFrame(maxBlock, Infinity), (number) => number >= next && (next = number + 1) > 0);
        }
      });
    } finally {
      if (!parent.life.signal.aborted) bar.fail(copy.interval, 8000);
      parent.life.abort();
      if (this.#current === parent) this.#current = undefined;
      supply.step();
    }
  }
}

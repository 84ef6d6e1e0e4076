// Fetches the blocks that do not come live, from one neighbour at a time.

import { type Play, maxBlock } from "../format/play.ts";
import { BlockSet, maxRuns } from "../format/set.ts";
import { Ended } from "../net/line.ts";
import { CallerReceiptSchema } from "../pb/bulk_pb.ts";
import { CallerFetchSchema } from "../pb/gossip_pb.ts";
import { inBackground, now } from "../time.ts";
import type { Neighbour } from "./neighbour.ts";
import { Bars, type Supply, pagesChance, pick, starvation } from "./supply.ts";

/** In bytes a second: a page that sends old blocks more slowly is given up. */
const leastRate = 8192;

export class Gaps {
  /** The oldest block that is missing, or 0. */
  need = 0;
  readonly #play: Play;
  readonly #supply: Supply;
  readonly #bars = new Bars();
  #needSince = now();
  #fetching = false;
  /** The last gap was one that only an introducer could fill, so the next is likely to be. */
  #leaning = false;

  constructor(play: Play, supply: Supply) {
    this.#play = play;
    this.#supply = supply;
  }

  get starved(): boolean {
    return this.need > 0 && !this.#fetching && now() - this.#needSince > starvation;
  }

  /** An introducer is kept through any fetch, in case that fails. */
  uses(neighbour: Neighbour): boolean {
    return this.#fetching && neighbour.server !== undefined;
  }

  /** heavyRate is that of a play which is pulled, in bytes a second, or 0. */
  step(neighbours: Neighbour[], missing: BlockSet, heavyRate: number): void {
    if (missing.min !== this.need) [this.need, this.#needSince] = [missing.min, now()];
    if (this.#fetching || missing.min === 0) return;
    const offer = (n: Neighbour): BlockSet => (this.#bars.of(n).holds ? BlockSet.empty : missing.intersect(this.#supply.heldBy(n)));
    const waited = now() - this.#needSince, patient = this.#supply.hasPages() && waited < pagesChance && !this.#leaning;
    const pages = neighbours.filter((n) => !n.server), server = patient ? undefined : pick(neighbours.filter((n) => n.server && offer(n).min > 0));
    // In a heavy play the other pages may all be busy, and trying each would take long.
    const from = (heavyRate > 0 && waited > starvation ? server : undefined) ?? pick(pages.filter((n) => offer(n).has(missing.min))) ??
      server ?? pick(pages.filter((n) => offer(n).min > 0));
    if (from) inBackground(this.#fetch(from, offer(from).abridged(maxRuns), Math.max(leastRate, heavyRate / 3)));
  }

  async #fetch(from: Neighbour, asked: BlockSet, least: number): Promise<void> {
    const supply = this.#supply, bar = this.#bars.of(from), began = now();
    let count = 0;
    [this.#fetching, this.#leaning] = [true, from.server !== undefined];
    try {
      await supply.call(from, "bulk", supply.signal, async (line) => {
        line.send(CallerFetchSchema, { play: this.#play.mark, blocks: asked.pack() });
        let told = 0, previous = 0;
        line.moved.listen(() => {
          if (line.received > told) line.send(CallerReceiptSchema, { received: BigInt((told = line.received)) });
          // A page that trickles must not keep the others from being asked.
          if (!from.server && line.received < ((now() - began) / 1000 - 2) * least) line.abort();
        });
        for (; ; count++) {
          supply.take(await line.receiveFrame(maxBlock), (number) => number > previous && asked.has((previous = number)));
        }
      });
    } catch (error) {
      if (error instanceof Ended && count > 0) bar.clear();
      else bar.fail(500, 15_000);
    } finally {
      this.#fetching = false;
      supply.step();
    }
  }
}

// Decides to whom a page's uplink goes next. A rare block goes to whoever can pass it on fastest, so the
// copies multiply while the block is new. As its key comes nearer, it goes to anybody.

import { BlockSet } from "../../format/set.ts";
import { Bar, now } from "../../time.ts";
import type { Cadence } from "./cadence.ts";

/** How long a neighbour has to take up an offer. */
export const offerLife = 600;
/** So many parcels are thought about, oldest first. */
const mostWeighed = 64;
/** What a block gains by the time of its key, and over the second half of the lead to spare the host. */
const deadlineWeight = 0.6;
const lastWeight = 4;

/** A neighbour that takes offers. */
export class Taker {
  /** The blocks that it has or does not want. */
  sated = BlockSet.empty;
  /** In bytes a second, or 0 if it does not know. */
  uplink = 0;
  /** The block that it has been offered, or 0. */
  offered = 0;
  offeredAt = 0;
  sending = false;
  readonly bar = new Bar();

  /** Ends an offer that it has let lapse. It then gets none for a time. */
  lapse(most: number): void {
    if (this.offered === 0 || now() - this.offeredAt < offerLife) return;
    this.offered = 0;
    this.bar.fail(offerLife / 2, most);
  }
}

/** Returns the best offer of the live blocks in stock, from an uplink that can spare some bytes a second, or 0 if that is not known. */
export function nextOffer<T extends Taker>(takers: T[], stock: BlockSet, cadence: Cadence, spare: number): { to: T; block: number } | undefined {
  const { interval, lead, size, rate } = cadence, free = takers.filter((t) => t.offered === 0 && !t.sending && !t.bar.holds);
  let wanted = free.reduce((all, t) => all.union(stock.minus(t.sated)), BlockSet.empty), best: { to: T; block: number; worth: number } | undefined;
  for (let weighed = 0; wanted.min > 0 && weighed < mostWeighed; weighed++) {
    const parcel = cadence.parcel(wanted.min), held = [...parcel].filter((n) => stock.has(n));
    wanted = wanted.minus(parcel);
    const lacked = (t: T): number | undefined => held.find((n) => !t.sated.has(n));
    const slack = Math.min(cadence.slack(held[0]!), lead), age = lead - slack, span = parcel.size * interval;
    const lacking = takers.filter((t) => !parcel.has(t.offered) && lacked(t)).length / takers.length;
    const takes = spare > 0 ? (1000 * size * held.length) / spare : 0;
    if (held.length < parcel.size && age < 2 * span) continue; // the rest is coming
    // A slow page leaves to others what they may do sooner.
    if (takes > Math.max((slack * 2) / 3, 2 * span) || age < (takes - span) * Math.min(4 * (1 - lacking), 1)) continue;
    const spent = age / lead, pressure = deadlineWeight * spent ** 2 + lastWeight * Math.max(spent - 0.5, 0);
    for (const to of free) {
      const block = lacked(to), strength = Math.log2(1 + Math.min(to.uplink / rate || 1, 8));
      // Chance keeps neighbours from all making the same offer.
      const worth = (lacking * (0.25 + strength) + pressure) * (1 + Math.random() / 4);
      if (block && worth > (best?.worth ?? 0)) best = { to, block, worth };
    }
  }
  return best;
}

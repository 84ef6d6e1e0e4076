// Decides to whom a page's uplink goes next. The rarest block goes to whoever has most uplink free for it,
// so the copies double while the block is new. Those who pass nothing on get it when it is common.

import { BlockSet } from "../../format/set.ts";
import { Bar, now } from "../../time.ts";
import type { Cadence } from "./cadence.ts";

/** How long a neighbour has to take up an offer. */
export const offerLife = 600;
/** So many parcels are thought about, oldest first. */
const mostWeighed = 64;
/** What a block gains by the time of its key. With more, a swarm that is behind spends itself on old blocks, and new ones stay rare. */
const deadlineWeight = 0.3;
/** Uplinks near evenCopies of the play count as the same, since one that has hardly been used seems smaller than it is. */
const evenCopies = 1.5;
/** So many parcels on either side of one compete for a taker's uplink. Each older one counts olderRival of the next. */
const mostRivals = 6;
const olderRival = 0.65;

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

  /** Returns how fast it would multiply a parcel of a play of some rate. */
  strength(parcel: BlockSet, rate: number): number {
    const said = this.uplink / rate || evenCopies, copies = Math.min(Math.max(Math.min(2 * said, evenCopies), 0.75 * said), 8);
    let rivals = 0;
    for (let i = 1; i <= mostRivals; i++) {
      if (this.sated.has(parcel.min + i * parcel.size)) rivals += 1;
      if (this.sated.has(parcel.min - i * parcel.size)) rivals += olderRival ** i;
    }
    return Math.min(Math.max(copies, 0.05), 1) / 4 + Math.log2(1 + copies / (1 + rivals));
  }
}

/** Returns the best offer of the live blocks in stock, from an uplink that can spare some bytes a second, or 0 if that is not known. */
export function nextOffer<T extends Taker>(takers: T[], stock: BlockSet, cadence: Cadence, spare: number): { to: T; block: number } | undefined {
  const { usual, lead, size, rate } = cadence, free = takers.filter((t) => t.offered === 0 && !t.sending && !t.bar.holds);
  let wanted = free.reduce((all, t) => all.union(stock.minus(t.sated)), BlockSet.empty), best: { to: T; block: number; worth: number } | undefined;
  for (let weighed = 0; wanted.min > 0 && weighed < mostWeighed; weighed++) {
    const parcel = cadence.parcel(wanted.min), held = [...parcel].filter((n) => stock.has(n));
    wanted = wanted.minus(parcel);
    const lacked = (t: T): number | undefined => held.find((n) => !t.sated.has(n));
    const slack = Math.min(cadence.slack(held[0]!), lead), age = lead - slack, span = parcel.size * usual;
    const lacking = takers.filter((t) => !parcel.has(t.offered) && lacked(t)).length;
    const takes = spare > 0 ? (1000 * size * held.length) / spare : 0;
    if (held.length < parcel.size && age < 2 * span) continue; // the rest is coming
    // A slow page leaves to others what they may do sooner.
    if (takes > Math.max((slack * 2) / 3, 2 * span) || age < (takes - span) * Math.min(4 * (1 - lacking / takers.length), 1)) continue;
    const rarity = Math.log2((takers.length + 1) / (takers.length + 1 - lacking));
    for (const to of free) {
      const block = lacked(to);
      // Chance keeps neighbours from all making the same offer.
      const worth = (rarity * to.strength(parcel, rate) + (deadlineWeight * age) / lead) * (1 + Math.random() / 20);
      if (block && worth > (best?.worth ?? 0)) best = { to, block, worth };
    }
  }
  return best;
}

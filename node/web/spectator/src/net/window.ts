// How many bytes may be on their way to one peer: what the path delivers in its idle round trip, and a little more.
// A data channel would take megabytes, and keys and receipts would wait behind them all.

import { now } from "../time.ts";
import { packet } from "./uplink.ts";

/**
 * How long blocks may make packets wait, in milliseconds. It is less than a host allows for its own,
 * since that takes the wait of our receipts for a queue of its making.
 */
const queue = 15;
/** A busy page or a lost packet delays a few receipts, and a queue all. So the window goes by the shortest trip in so long, or in two trips. */
const leastRound = 80;
/** Below this part of the uplink a wait is not of our making, and sending less would not end it. That is believed up to so long a wait. */
const safeShare = 0.75;
const othersQueue = 150;
const least = 2 * packet;
const most = 1 << 20;
const mostSlice = 14 * packet;
/** The idle round trip is the shortest of this stretch of time and the one before, since routes change. */
const memory = 30_000;

export class SendWindow {
  size = 4 * packet;
  #idle = { shortest: Infinity, before: Infinity, since: now() };
  #round: { shortest: number; delivered: number; since: number } | undefined;

  /** Returns how much may be sent at once, beside what is in flight. */
  room(inFlight: number): number {
    return inFlight >= this.size ? 0 : packet * Math.max(Math.floor(Math.min(this.size - inFlight, this.size / 4, mostSlice) / packet), 1);
  }

  /** Takes in a round trip, during which some bytes were delivered. The peer's share of the uplink is in bytes a second, or 0. */
  sample(trip: number, delivered: number, share: number): void {
    if (now() - this.#idle.since > memory) this.#idle = { shortest: Infinity, before: this.#idle.shortest, since: now() };
    const idle = this.#idle, round = (this.#round ??= { shortest: Infinity, delivered: 0, since: now() });
    idle.shortest = Math.min(idle.shortest, trip);
    [round.shortest, round.delivered] = [Math.min(round.shortest, trip), Math.max(round.delivered, delivered)];
    if (now() - round.since < Math.max(leastRound, 2 * round.shortest)) return;
    const base = Math.min(idle.shortest, idle.before), gain = Math.min(Math.max((1.1 * base + queue) / Math.max(round.shortest, 1), 0.5), 1.5);
    const safe = (safeShare * share * Math.min(round.shortest, base + othersQueue)) / 1000;
    // It grows only as far as it has been used.
    this.size = Math.min(Math.max(gain < 1 ? gain * this.size : Math.max(gain * round.delivered, this.size), safe, least), most);
    this.#round = undefined;
  }
}

// How many bytes may be on their way to one peer: what the path delivers in its idle round trip, and a little more.
// A data channel would take megabytes, and a key would wait behind them all.

import { now } from "../time.ts";
import { packet } from "./uplink.ts";

/** How long blocks may make packets wait, in milliseconds. Receipts are up to 20 late. */
const queue = 60;
const least = 2 * packet;
const most = 1 << 20;
const mostSlice = 16_000;
/** The idle round trip is the shortest of this stretch of time and the one before, since routes change. */
const memory = 30_000;

export class SendWindow {
  size = 8 << 10;
  #shortest = Infinity;
  #before = Infinity;
  #since = now();

  /** Returns how much may be sent at once, beside what is in flight. */
  room(inFlight: number): number {
    return inFlight >= this.size ? 0 : Math.floor(Math.max(Math.min(this.size - inFlight, this.size / 4, mostSlice), packet));
  }

  /** Takes in a round trip, during which some bytes were delivered. */
  sample(trip: number, delivered: number): void {
    if (now() - this.#since > memory) [this.#before, this.#shortest, this.#since] = [this.#shortest, Infinity, now()];
    this.#shortest = Math.min(this.#shortest, trip);
    const allowed = Math.min(this.#shortest, this.#before) * 1.25 + queue;
    const fit = Math.min(Math.max(delivered * Math.min(allowed / Math.max(trip, 1), 2), least), most);
    // A lost packet or a busy page delays a few receipts, and a queue all.
    this.size = trip <= allowed ? Math.max(this.size, fit) : this.size + (Math.min(fit, this.size) - this.size) / 4;
  }
}

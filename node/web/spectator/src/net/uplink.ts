// What a page has found that it can send, and the live blocks that it has taken on.

import { Bell, now } from "../time.ts";

/** What one datagram of a data channel carries, beside the headers of Noise and yamux. */
export const packet = 1100;
/** A sample is what was delivered in so long of having bytes under way. The best of the last few is the uplink. */
const sampleTime = 1000;
const samples = 8;
/** A peer that holds a receipt back for longer says nothing of our uplink. */
const longestTrip = 1500;
/** Their takers may have been the slow ones, so an idle uplink is believed to grow by as much again in so long, up to so many times. */
const doubtTime = 30_000;
const mostDoubt = 8;
/** A load is taken on when the others are so near their end, so that the uplink does not idle for a round trip. */
const overlap = 350;
/** It takes several connections to fill an uplink of more bytes a second than this. */
const connectionRate = 100_000;
/** How long a peer that reads slowly can keep others out. */
const longestLoad = 6000;

/** What is left of some blocks that have been offered or granted. It is not counted after its time. */
export interface Load {
  left: number;
  readonly until: number;
}

export class Uplink {
  /** Rings when a delivery has made room. */
  readonly freed = new Bell();
  /** Whoever has bytes under way. */
  readonly senders = new Set<object>();
  readonly #loads = new Set<Load>();
  #rates: number[] = [];
  #underWay = 0;
  /** So many bytes have been delivered in so long, which has been counted up to a time. */
  #bytes = 0;
  #elapsed = 0;
  #countedAt = now();

  /** In bytes a second, or 0 until something has been sent. */
  get rate(): number {
    // A fast uplink takes long to fill a sample.
    const early = this.#bytes >= 3 * packet ? (750 * this.#bytes) / Math.max(this.#elapsed, this.#elapsed / 2 + sampleTime / 16) : 0;
    return Math.max(early, ...this.#rates) * (this.#underWay > 0 ? 1 : Math.min(1 + (now() - this.#countedAt) / doubtTime, mostDoubt));
  }

  /** What each sender can have of the rate that has been measured. */
  get share(): number {
    return Math.max(0, ...this.#rates) / Math.max(this.senders.size, 1);
  }

  /** How long it will be until another load is taken on. A few that end soon spread a block faster than many that share the line. */
  get fullFor(): number {
    const backlog = this.#backlog(), running = this.#loads.size, { rate } = this;
    if (running <= rate / connectionRate) return 0;
    return rate === 0 ? overlap : Math.min(Math.max((1000 * backlog) / rate - overlap, 0) / running, longestLoad);
  }

  /** Returns how soon some more bytes would be through, or 0 if that is not known. */
  needs(size: number): number {
    return this.rate === 0 ? 0 : (1000 * (this.#backlog() + size)) / this.rate;
  }

  /** Keeps room for some bytes, for some time. */
  keep(size: number, life: number): Load {
    const load = { left: size, until: now() + Math.min(life, longestLoad) };
    this.#loads.add(load);
    return load;
  }

  release(load: Load | undefined): void {
    if (load) this.#loads.delete(load);
  }

  sent(size: number): void {
    this.#count(size);
  }

  /** Forgets bytes for which no receipt will come. */
  lost(size: number): void {
    this.#count(-size);
  }

  delivered(size: number, of: Load | undefined): void {
    const wasFull = this.fullFor > 0;
    this.#count(-size);
    this.#bytes += size;
    if ((this.#elapsed >= sampleTime && this.#bytes >= 16 * packet) || this.#elapsed >= 4 * sampleTime) {
      if (this.#bytes >= packet) this.#rates = [...this.#rates.slice(1 - samples), (1000 * this.#bytes) / this.#elapsed]; // or it was only talk
      this.#bytes = this.#elapsed = 0;
    }
    if (of) of.left -= size;
    if (wasFull && this.fullFor === 0) this.freed.ring();
  }

  #count(change: number): void {
    if (this.#underWay > 0) this.#elapsed += Math.min(now() - this.#countedAt, longestTrip);
    [this.#underWay, this.#countedAt] = [this.#underWay + change, now()];
  }

  #backlog(): number {
    let bytes = 0;
    for (const load of this.#loads) {
      if (load.left > 0 && now() < load.until) bytes += load.left;
      else this.#loads.delete(load);
    }
    return bytes;
  }
}

// Who may speak, and when. All times are in milliseconds.

import type { Said } from "../pb/chat_pb.ts";

export const lineGap = 1000;
export const typingGap = 3000;
/** A message is live from maxLead before its time until maxAge after it. */
const maxLead = 5000;
const maxAge = 10_000;
const maxSlow = 600_000;
const maxSlots = 48;
const unit = 512;
const unitBurst = 60;
/** The lower half of the match's burst is for members who have rested so long after each unit. */
const rest = 10_000;

/** The present, by the host's wall clock and by how long we have been listening. */
export interface Moment {
  host: number;
  listening: number;
}

export type Objection = "untimely" | "too fast" | "busy";

class Bucket {
  readonly #perSecond: number;
  readonly #burst: number;
  #level: number;
  #at = 0;

  constructor(perSecond: number, burst: number) {
    this.#perSecond = perSecond;
    this.#level = this.#burst = burst;
  }

  level(at: number): number {
    return Math.min(this.#level + ((at - this.#at) * this.#perSecond) / 1000, this.#burst);
  }

  take(cost: number, at: number): boolean {
    if (this.level(at) < cost) return false;
    [this.#level, this.#at] = [this.level(at) - cost, at];
    return true;
  }
}

/** It remembers only those whom it has lately admitted, and its caps bound them. */
export class Floor {
  readonly #lines = new Bucket(10, unitBurst);
  readonly #typing = new Bucket(3, 10);
  /** By name. Slots go by a message's own time, so every node finds the same. */
  readonly #speakers = new Map<string, { slots: string[]; arrivals: Bucket; restedAt: number; forgetAt: number }>();
  /** By key, so another name is no way round slow mode. */
  readonly #latest = new Map<string, { unixMs: number; heardAt: number }>();
  #sweptAt = 0;

  /** Returns by how much a line is too soon for slow mode, or 0. */
  wait(key: string, unixMs: number, slow: number, now: Moment): number {
    const last = this.#latest.get(key);
    // The second bound holds even if the host's clock has been set back.
    return last && slow > 0 ? Math.max(slow + Math.min(last.unixMs - unixMs, last.heardAt + maxLead + maxAge - now.listening), 0) : 0;
  }

  /** Counts a line for slow mode. */
  note(key: string, unixMs: number, now: Moment): void {
    if (unixMs !== this.#latest.get(key)?.unixMs) this.#latest.set(key, { unixMs, heardAt: now.listening });
  }

  /** Counts a message of so many signed bytes against its sender and the match, or says why not. */
  admit(said: Said, key: string, size: number, now: Moment): Objection | undefined {
    const unixMs = Number(said.unixMs), at = now.listening, cost = Math.ceil(size / unit);
    if (unixMs > now.host + maxLead || unixMs < now.host - Math.min(maxAge, at)) return "untimely";
    this.#sweep(at);
    const speaker = this.#speakers.get(said.from) ?? { slots: [], arrivals: new Bucket(1, 4), restedAt: 0, forgetAt: 0 };
    const slot = `${said.typing} ${Math.floor(unixMs / (said.typing ? typingGap : lineGap))}`;
    if (speaker.slots.includes(slot) || (!said.typing && speaker.arrivals.level(at) < 1)) return "too fast";
    if (said.typing) {
      if (!this.#typing.take(cost, at)) return "busy";
    } else {
      if ((at < speaker.restedAt && this.#lines.level(at) < unitBurst / 2 + cost) || !this.#lines.take(cost, at)) return "busy";
      speaker.arrivals.take(1, at);
      speaker.restedAt = at + cost * rest;
      this.note(key, unixMs, now);
    }
    speaker.slots = [...speaker.slots, slot].slice(-maxSlots);
    speaker.forgetAt = Math.max(speaker.restedAt, at + 2 * (maxLead + maxAge));
    this.#speakers.set(said.from, speaker);
    return undefined;
  }

  #sweep(at: number): void {
    if (at - this.#sweptAt < rest) return;
    this.#sweptAt = at;
    for (const [name, { forgetAt }] of this.#speakers) if (at > forgetAt) this.#speakers.delete(name);
    for (const [key, { heardAt }] of this.#latest) if (at - heardAt > maxSlow + maxLead + maxAge) this.#latest.delete(key);
  }
}

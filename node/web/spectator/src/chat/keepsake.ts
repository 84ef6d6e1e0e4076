// What a member keeps across a reload. Each match has its own key, so no two know a viewer by the same.

import { randomBytes } from "@noble/hashes/utils.js";
import { hex } from "../format/bytes.ts";

interface Kept {
  /** Of its key, in hex. */
  seed: string;
  /** Empty once it has left. */
  name: string;
  /** The time of its last line, which the others remember for slow mode. */
  lineMs: number;
}

/** It is read anew each time, since other tabs share it. Where a browser allows no storage, it lasts as long as the page. */
export class Keepsake {
  readonly #item: string;
  #kept: Kept = { seed: hex(randomBytes(32)), name: "", lineMs: 0 };

  constructor(match: Uint8Array) {
    this.#item = `delaycast/chat/${hex(match)}`;
  }

  read(): Kept {
    try {
      const { seed, name, lineMs } = JSON.parse(localStorage.getItem(this.#item)!) as Kept;
      if (/^[0-9a-f]{64}$/.test(seed)) this.#kept = { seed, name: typeof name === "string" ? name : "", lineMs: Number(lineMs) || 0 };
    } catch {
      // Nothing is stored.
    }
    return this.#kept;
  }

  write(change: Partial<Kept>): Kept {
    this.#kept = { ...this.read(), ...change };
    try {
      localStorage.setItem(this.#item, JSON.stringify(this.#kept));
    } catch {
      // The copy in memory serves.
    }
    return this.#kept;
  }
}

// Joins the legs of a same-game round into one body.

import { sha256 } from "@noble/hashes/sha2.js";
import { equal } from "../format/bytes.ts";
import type { GameRecord } from "../record.ts";

/** What has been put out can be checked so far back. */
const overlap = 2 << 20;
/** Bounds what waits for the body's next byte. */
const maxHeld = 32 << 20;

/** Stands for a play's head, to tell it from another's. */
export class Head {
  length = 0;
  readonly #hash = sha256.create();

  add(data: Uint8Array): void {
    this.length += data.length;
    this.#hash.update(data);
  }

  equals(other: Head): boolean {
    return equal(this.#hash.clone().digest(), other.#hash.clone().digest());
  }
}

export class Splice {
  /** How much of the body has been put out. */
  length = 0;
  /** The first head, and what the present leg has had since the body's last byte. */
  readonly head = new Head();
  tail: GameRecord[] = [];
  /** Where the present leg's next record starts. */
  #at = 0;
  #begun = false;
  #hasAsides = false;
  #heldSize = 0;
  /** The newest parts of the body, and the hash of all before them. */
  readonly #recent: Uint8Array[] = [];
  readonly #older = sha256.create();
  #olderLength = 0;

  /** The first offset of the body that can still be checked. */
  get oldest(): number {
    return this.#olderLength;
  }

  /** Goes on with a play whose next record starts at that offset of the body. */
  enter(offset: number): void {
    this.#begun ||= this.length > 0 || this.head.length > 0;
    this.#at = offset;
    this.#takeHeld();
  }

  /** Reports whether the body so far has a digest, or the start of one, at some length. */
  matches(length: number, digest: Uint8Array): boolean {
    return length >= this.#olderLength && length <= this.length && digest.length >= 16 &&
      equal(this.#older.clone().update(this.#part(this.#olderLength, length)).digest().subarray(0, digest.length), digest);
  }

  /** Returns what is new in a leg's records, up to a limit. Those bytes from offset on that are out already must be the same, if they can be checked. */
  take(records: GameRecord[], offset: number, limit: number): GameRecord[] {
    return records.flatMap((record) => {
      if (record.section === "tail" || record.section === "aside") this.#holdBack(record);
      if (record.section === "head" && !this.#begun) this.head.add(record.data);
      if (record.section !== "body") return record.section === "head" && !this.#begun ? [record] : [];
      const start = this.#at, end = Math.min((this.#at += record.data.length), limit);
      const from = Math.max(start, offset, this.oldest), known = Math.min(end, this.length);
      if (start > this.length && start < limit) throw new Error("a seat's copy leaves a gap");
      if (from < known && !equal(record.data.subarray(from - start, known - start), this.#part(from, known))) throw new Error("the seats' copies differ");
      // What was held back goes with the body's next byte, if that is new.
      const asides = this.#hasAsides && record.data.length > 0 ? this.#takeHeld() : [];
      if (end <= this.length && (record.data.length > 0 || start !== this.length)) return [];
      const data = record.data.subarray(this.length - start, end - start), next = start === this.length;
      this.#add(data);
      return [...(next ? asides : []), { ...record, data, keyframe: record.keyframe && next }];
    });
  }

  #holdBack(record: GameRecord): void {
    if ((this.#heldSize += record.data.length + 32) > maxHeld) throw new Error("a seat's own part is too large");
    this.#hasAsides ||= record.section === "aside";
    this.tail.push(record);
  }

  #takeHeld(): GameRecord[] {
    this.#heldSize = 0;
    return this.tail.splice(0);
  }

  #add(data: Uint8Array): void {
    if (data.length > 0) this.#recent.push(data.slice()); // its reader may change it
    this.length += data.length;
    while (this.length - this.#olderLength - (this.#recent[0]?.length ?? 0) >= overlap || this.#recent.length > 16_384) {
      const oldest = this.#recent.shift()!;
      this.#older.update(oldest);
      this.#olderLength += oldest.length;
    }
  }

  #part(from: number, to: number): Uint8Array {
    const part = new Uint8Array(to - from);
    for (let i = this.#recent.length - 1, end = this.length; i >= 0 && end > from; end -= this.#recent[i--]!.length) {
      const data = this.#recent[i]!, start = end - data.length;
      if (start < to) part.set(data.subarray(Math.max(from - start, 0), to - start), Math.max(start - from, 0));
    }
    return part;
  }
}

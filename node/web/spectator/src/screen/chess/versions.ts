// Makes each version of a round's file from its records. See "Chess records" in docs/protocol.md.

import type { GameRecord } from "../../index.ts";

export const maxVersion = 8 << 20;

export class Versions {
  /** It is good until the next record. */
  newest = new Uint8Array();
  #room = new Uint8Array();
  #count = 0;

  take({ data, time, section }: GameRecord): void {
    if (++this.#count > 16 + time / 50) throw new Error("it has too many versions");
    if (section !== "body" || data.length < 2 || data[0]! > 1) throw new Error("it has a record of an unknown kind");
    let next = this.#room, size = 0, at = 1;
    const add = (from: Uint8Array, offset: number, length: number): void => {
      if (offset + length > from.length || size + length > maxVersion) throw new Error("a version is damaged or too large");
      if (size + length > next.length) {
        const larger = new Uint8Array(Math.min(2 * (size + length), maxVersion));
        larger.set(next.subarray(0, size));
        next = larger;
      }
      next.set(from.subarray(offset, offset + length), size);
      size += length;
    };
    const number = (): number => {
      for (let value = 0, weight = 1; at < data.length && weight < 2 ** 64; weight *= 128) {
        const byte = data[at++]!;
        value += (byte & 127) * weight;
        if (byte < 128) return value;
      }
      throw new Error("a version is cut short");
    };
    if (data[0] === 0) add(data, 1, data.length - 1);
    else if (this.newest.length === 0) throw new Error("a version has no earlier one to change");
    while (data[0] === 1 && at < data.length) {
      const added = number();
      add(data, at, added);
      at += added;
      const length = number();
      add(this.newest, number(), length);
    }
    if (size === 0) throw new Error("a version is empty");
    [this.#room, this.newest] = [new Uint8Array(this.newest.buffer), next.subarray(0, size)];
  }
}

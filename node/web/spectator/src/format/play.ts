// A play's opening, its blocks as they travel, and its chain of links.

import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { BlockSchema, type Opening, OpeningSchema, SignedSchema } from "../pb/blocks_pb.ts";
import { Offence, derive, equal, hash, isSigned, markOf, tag, u64be } from "./bytes.ts";

export const maxBlock = 2 ** 20 + 4096;
const day = 86_400_000;

/** A block whose signature is good. */
export interface Block {
  number: number;
  /** The play's time at which it was cut, in milliseconds. */
  time: number;
  box: Uint8Array;
  mark: bigint;
  /** As it is passed on. */
  bytes: Uint8Array;
}

export class Play {
  readonly opening: Opening;
  readonly id: Uint8Array;
  /** Its name on the lanes. */
  readonly mark: bigint;
  /** The highest number that a block can have. */
  readonly length: number;
  /** The number of the link below the chain's bridge, if it has one. */
  readonly bridgeAt: number | undefined;

  constructor(signed: Uint8Array) {
    const { body, signature } = fromBinary(SignedSchema, signed), o = fromBinary(OpeningSchema, body);
    if (o.version !== 1) throw new Error(`it is of version ${o.version}, and this page reads version 1`);
    const sound = signed.length <= 2048 && o.intervalMs >= 100 && o.intervalMs <= 10_000 && o.match.length === 16 &&
      [o.seatKey, o.salt, o.commitment].every((part) => part.length === 32) && [0, 32].includes(o.bridge.length);
    if (!sound || !isSigned(o.seatKey, signature, tag("opening"), body)) throw new Error("its opening makes no sense");
    this.opening = o;
    this.id = hash(tag("opening"), body);
    this.mark = markOf(this.id);
    const ofADay = Math.floor(day / o.intervalMs) + 128;
    [this.length, this.bridgeAt] = o.bridge.length > 0 ? [ofADay + 2 ** 15, ofADay] : [ofADay, undefined];
  }

  /** Throws an {@link Offence} unless the play's seat has sealed the block. */
  verify(bytes: Uint8Array): Block {
    try {
      const signed = fromBinary(SignedSchema, bytes, { readUnknownFields: false }), digest = hash(signed.body);
      if (bytes.length <= maxBlock && isSigned(this.opening.seatKey, signed.signature, tag("block"), this.id, digest)) {
        // Any other field is dropped, and the block keeps no larger buffer alive.
        const own = toBinary(SignedSchema, signed), { number, timeMs, box } = fromBinary(BlockSchema, fromBinary(SignedSchema, own).body);
        if (number >= 1 && number <= this.length && timeMs <= 366 * day) return { number: Number(number), time: Number(timeMs), box, mark: markOf(digest), bytes: own };
      }
    } catch {
      // It is told below.
    }
    throw new Offence("a forged block");
  }
}

export interface Link {
  number: number;
  value: Uint8Array;
}

const linkTag = tag("link");
/** One link of so many is kept. The others follow from it. */
const stride = 64;

/** The links of a play that are known to be genuine. */
export class Chain {
  top: Link;
  readonly #play: Play;
  readonly #secret: Uint8Array;
  readonly #kept = new Map<number, Uint8Array>();

  constructor(play: Play, matchSecret: Uint8Array) {
    this.top = { number: 0, value: play.opening.commitment };
    this.#play = play;
    this.#secret = derive(matchSecret, play.id, "play");
  }

  /** Takes a link as far as block upTo, at the cost of a hash for each number above the top. */
  extend(link: Link, upTo: number): void {
    const passed: Link[] = [];
    let value = link.value;
    for (let number = link.number; number > this.top.number; value = this.#before(number--, value)) {
      if (number === upTo || (number < upTo && (number % stride === 0 || number === link.number))) passed.push({ number, value });
    }
    if (link.value.length !== 32 || !equal(value, this.top.value)) throw new Offence("a forged key");
    for (const { number, value } of passed) if (number % stride === 0) this.#kept.set(number, value);
    this.top = passed[0] ?? this.top;
  }

  /** Returns the key of a block that is not above the top. */
  key(block: number): Uint8Array {
    let number = Math.min(Math.ceil(block / stride) * stride, this.top.number), value = this.#kept.get(number) ?? this.top.value;
    while (number > block) value = this.#before(number--, value);
    return derive(value, this.#secret, "block");
  }

  #before(number: number, value: Uint8Array): Uint8Array {
    const { opening, bridgeAt } = this.#play, hashed = hash(linkTag, opening.salt, u64be(number - 1), value);
    return number - 1 === bridgeAt ? hashed.map((byte, i) => byte ^ opening.bridge[i]!) : hashed;
  }
}

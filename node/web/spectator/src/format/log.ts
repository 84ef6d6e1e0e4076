import { fromBinary } from "@bufbuild/protobuf";
import { type Entry, EntrySchema, SignedEntrySchema } from "../pb/log_pb.ts";
import { Offence, hash, isSigned, markOf, tag } from "./bytes.ts";

export interface Fact {
  value: Uint8Array;
  /** When the host said so, by its own clock. */
  hostTime: number;
}

/** A match's facts, by key. */
export type Facts = Map<string, Fact>;

export function amend(facts: Facts, changes: { key: string; value: Uint8Array; hostUnixMs: bigint }[]): void {
  for (const { key, value, hostUnixMs } of changes) {
    if (value.length > 0) facts.set(key, { value, hostTime: Number(hostUnixMs) });
    else facts.delete(key);
  }
}

/** The host's numbered list of a match's facts. */
export class Log {
  readonly facts: Facts = new Map();
  head = 0;
  mark = 0n;
  /** The latest snapshot, and the entries since. */
  #entries: Uint8Array[] = [];
  readonly #match: Uint8Array;
  readonly #hostKey: Uint8Array;

  constructor(match: Uint8Array, hostKey: Uint8Array) {
    this.#match = match;
    this.#hostKey = hostKey;
  }

  /** Reports whether an entry has moved the log on. One that the host has not signed is an {@link Offence}. */
  add(signed: Uint8Array): boolean {
    const { entry, mark } = this.#verify(signed);
    if (entry.version !== 1) throw new Error(`the match's log is of version ${entry.version}, and this page reads version 1`);
    if (entry.snapshot && entry.number > this.head) {
      this.facts.clear();
      this.#entries = [];
    } else if (this.head === 0 || Number(entry.number) !== this.head + 1 || (entry.previous !== 0n && entry.previous !== this.mark)) {
      return false;
    }
    amend(this.facts, entry.facts);
    this.#entries.push(signed);
    [this.head, this.mark] = [Number(entry.number), mark];
    return true;
  }

  /** Returns what a node at that entry lacks. */
  after(head: number): Uint8Array[] {
    return this.#entries.slice(Math.max(this.#entries.length - (this.head - head), 0));
  }

  #verify(signed: Uint8Array): { entry: Entry; mark: bigint } {
    try {
      const { body, signature } = fromBinary(SignedEntrySchema, signed);
      if (isSigned(this.#hostKey, signature, tag("entry"), this.#match, body)) return { entry: fromBinary(EntrySchema, body), mark: markOf(hash(body)) };
    } catch {
      // It is told below.
    }
    throw new Offence("a forged entry of the log");
  }
}

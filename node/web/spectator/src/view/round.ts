// Finds a round's plays, and knows how long a block is worth waiting for.

import { IncompleteError, InvalidError, VoidError } from "../errors.ts";
import type { Block } from "../format/play.ts";
import type { Reader } from "../format/reader.ts";
import type { GameRecord } from "../record.ts";
import { BlockSet } from "../format/set.ts";
import type { Listing, Programme } from "../programme.ts";
import type { Source } from "../source.ts";
import type { Copy } from "../swarm/copy.ts";
import { now, pause } from "../time.ts";

/** What a round needs of its match. */
export interface Stage {
  readonly source: Source;
  readonly programme: Programme;
  /** Receives a listed play until the signal aborts. */
  open(listing: Listing, signal: AbortSignal): Copy;
}

/** One block's worth of a round. */
export interface Batch {
  copy: Copy;
  reader: Reader;
  /** By the play's time, as the records are. shift leads from that to the round's. */
  time: number;
  shift: number;
  records: GameRecord[];
}

export class Round {
  readonly stage: Stage;
  /** Empty in a same-game match. */
  readonly seat: string;
  readonly number: number;
  /** The block that the reader is waiting for, if it is. */
  awaited: { copy: Copy; block: number } | undefined;

  constructor(stage: Stage, seat: string, number: number) {
    this.stage = stage;
    this.seat = seat;
    this.number = number;
  }

  get name(): string {
    return `round ${this.number}${this.seat && ` of ${this.seat}`}`;
  }

  get listing(): Listing | undefined {
    return this.stage.programme.round(this.seat, this.number);
  }

  incomplete(problem: string): IncompleteError {
    return new IncompleteError(`${this.name} is incomplete: ${problem}`);
  }

  /** Throws if the round must not be read on. */
  check(): void {
    const { programme, source } = this.stage;
    if (programme.isVoid(this.seat, this.number)) throw new VoidError(`${this.name} cannot be watched: the organiser has declared it void`);
    if (source.refusal) throw source.refusal;
    const { node, host, relays } = source.venue;
    if ([host, ...relays].every(({ id }) => node.isBanned(id))) throw this.incomplete("the host has sent forged data, and there is nobody else to ask");
  }

  /** Waits until find gives something. */
  async until<T>(signal: AbortSignal, find: () => T | undefined, copy?: Copy): Promise<T> {
    for (; ; await pause(500, signal, this.stage.source.changed, ...(copy ? [copy.changed] : []))) {
      this.check();
      const found = find();
      if (found !== undefined) return found;
      if (this.stage.programme.deleted) throw this.incomplete("the match has been deleted");
    }
  }

  listed(signal: AbortSignal): Promise<Listing> {
    return this.until(signal, () => {
      const { listing } = this;
      if (listing && listing.opening.length + listing.legs.length === 0) throw this.incomplete(listing.end?.problem ?? "the host has nothing of it");
      if (!listing && this.stage.programme.closed) throw new InvalidError(`the match is closed and has no ${this.name}`);
      return listing;
    });
  }

  /** Waits for a block and its key. It gives up with the round's error, or with what veto throws. */
  async block(signal: AbortSignal, copy: Copy, number: number, listing: () => Listing | undefined, veto?: () => void): Promise<[Block, Uint8Array]> {
    copy.want(signal, number);
    this.awaited = { copy, block: number };
    try {
      return await this.until<[Block, Uint8Array]>(signal, () => {
        const { end, conflict = 0n } = listing() ?? {}, held = end && BlockSet.unpack(end.held);
        veto?.();
        if (conflict > 0 && number >= conflict) throw this.incomplete(`the player has signed two blocks ${conflict}`);
        const block = copy.block(number), key = block && copy.key(number);
        // The host's word is not enough: a player that it cannot hear may still be feeding the spectators.
        if (held && !held.has(number) && (end.withdrawn || (!key && this.isQuiet(copy)))) {
          throw this.incomplete(held.max > number ? `it has a hole at block ${number}` : `it is cut short; missing: block ${number} to the end`);
        }
        return block && key ? [block, key] : undefined;
      }, copy);
    } finally {
      this.awaited = undefined;
    }
  }

  /** Opens a block. A broken rule ends the round there. */
  read<T>(open: () => T): T {
    try {
      return open();
    } catch (error) {
      throw this.incomplete(`it cannot be read on: ${(error as Error).message}`);
    }
  }

  isQuiet(copy: Copy): boolean {
    return now() - Math.max(copy.keyAt, copy.blockAt) >= 2 * (copy.interval + 1000);
  }
}

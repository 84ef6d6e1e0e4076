// Reads a same-game round, from leg to leg as the host names them.

import { hash, tag } from "../format/bytes.ts";
import { Reader } from "../format/reader.ts";
import type { GameRecord } from "../record.ts";
import type { Leg } from "../pb/node_pb.ts";
import type { Listing } from "../programme.ts";
import type { Copy } from "../swarm/copy.ts";
import { inBackground, within } from "../time.ts";
import type { Batch, Round } from "./round.ts";
import { Head, Splice } from "./splice.ts";

/** The round's listing has changed, so there may be something better to do than wait. */
class Changed extends Error {}

export async function* readGame(round: Round, signal: AbortSignal): AsyncGenerator<Batch> {
  let listing = await round.listed(signal), position = 0;
  const splice = new Splice(), lives: AbortController[] = [];
  const unchanged = (): void => {
    if (round.listing && round.listing !== listing) throw new Changed();
  };
  // A leg is named a lead before it is needed, and is received from then on.
  const open = async (index: number): Promise<Copy> => {
    const leg = listing.legs[index]!, life = (lives[index] ??= within(signal)).signal;
    const copy = round.stage.open(await round.until(life, () => round.stage.programme.play(leg.play)), life);
    copy.want(life, Math.max(Number(leg.block), 1));
    return copy;
  };
  for (let index = 0; ; lives[index++]?.abort()) {
    const leg = listing.legs[index]!, copy = await open(index), life = lives[index]!.signal, reader = new Reader(true, { block: Math.max(Number(leg.block), 1) });
    // The end of a play is not the round's, until the host says so.
    const own = (): Listing | undefined => (listing.end && index === listing.legs.length - 1 ? round.stage.programme.play(leg.play) : undefined);
    // After an outage a leg may start further back than can be checked. Its play is read up to the present
    // all the same, and then only the host's final digest can call the round whole.
    const old = leg.offset < splice.oldest;
    if (!old && leg.offset > 0 && !splice.matches(Number(leg.offset), await unmask(round, copy, leg, life))) throw round.incomplete("the seats' copies differ");
    splice.enter(Number(leg.blockOffset));
    for (let shift = index === 0 ? 0 : undefined, fits = !old; ; ) {
      listing = round.listing ?? listing;
      const next = listing.legs[index + 1], { final, end } = listing, done = !next && final !== undefined && splice.length >= final.length;
      if (next && !lives[index + 1]) inBackground(open(index + 1));
      if (next && splice.length >= next.offset) break;
      const batch = { copy, reader, time: position - (shift ?? 0), shift: shift ?? 0 };
      if (done && final.whole && reader.ending !== undefined && (end || !old)) {
        if (splice.length > final.length || (end && !splice.matches(splice.length, final.digest))) throw round.incomplete("the seats' copies differ");
        const rewrites = final.rewritten ? await readRewrites(round, copy, own, splice.head, life) : [];
        return yield { ...batch, records: [...splice.tail, ...rewrites].map((record) => ({ ...record, time: Math.min(record.time, batch.time) })) };
      }
      if (end && (!final || (done && !final.whole))) throw round.incomplete(final?.problem || end.problem || "every seat's copy stops before the game's end");
      try {
        if (reader.ending !== undefined) await round.until(life, unchanged as () => undefined);
        const [block, key] = await round.block(life, copy, reader.next, own, unchanged);
        const opened = round.read(() => reader.open(block, key)), { before } = reader;
        // The seat's own digest shows a difference early.
        if (!fits && before.length >= splice.oldest) {
          if (!splice.matches(before.length, before.digest)) throw round.incomplete("the seats' copies differ");
          fits = true;
        }
        const records = round.read(() => splice.take(opened, Number(leg.offset), Number(next?.offset ?? Infinity)));
        // Each seat's clock started at a time of its own.
        if (records[0]) shift ??= position - records[0].time;
        if (shift === undefined) continue;
        position = block.time + shift;
        yield { copy, reader, time: block.time, shift, records };
      } catch (error) {
        if (!(error instanceof Changed)) throw error;
      }
    }
  }
}

/** Returns a leg's digest, which is masked until one block's key is out. */
async function unmask(round: Round, copy: Copy, leg: Leg, signal: AbortSignal): Promise<Uint8Array> {
  if (leg.proof === 0n) return leg.digest;
  const [, key] = await round.block(signal, copy, Number(leg.proof), () => round.stage.programme.play(leg.play));
  const mask = hash(tag("leg"), key);
  return leg.digest.map((byte, i) => byte ^ mask[i]!);
}

/** A play's rewrites may stand anywhere in it, so it is read again. They are moved to fit the head that was put out. */
async function readRewrites(round: Round, copy: Copy, listing: () => Listing | undefined, head: Head, signal: AbortSignal): Promise<GameRecord[]> {
  const reader = new Reader(true), rewrites: GameRecord[] = [], theirs = new Head();
  while (reader.ending === undefined) {
    const [block, key] = await round.block(signal, copy, reader.next, listing);
    for (const record of round.read(() => reader.open(block, key))) {
      if (record.section === "head") theirs.add(record.data);
      if (record.section === "rewrite") rewrites.push(record);
    }
  }
  return rewrites.flatMap((record) => {
    const cut = theirs.equals(head) ? 0 : Math.max(theirs.length - record.offset, 0);
    return cut < record.data.length ? [{ ...record, data: record.data.subarray(cut), offset: record.offset + cut - theirs.length + head.length }] : [];
  });
}

// Reads a round that is one seat's play.

import { Reader, type Start, payloadOf } from "../format/reader.ts";
import type { Listing } from "../programme.ts";
import type { Copy } from "../swarm/copy.ts";
import type { Batch, Round } from "./round.ts";

/** Starts at the newest keyframe that is not after target, nor in the last milliseconds that the viewer stays behind. */
export async function* readSeat(round: Round, target: number, behind: number, signal: AbortSignal): AsyncGenerator<Batch> {
  const first = await round.listed(signal), copy = round.stage.open(first, signal);
  // A restored host may move a round to another number, so the play is followed by its opening.
  const listing = (): Listing | undefined => round.stage.programme.listingOf(first);
  const reader = new Reader(false, target > 0 ? await findKeyframe(round, copy, listing, target, behind, signal) : undefined);
  while (reader.ending === undefined) {
    const [block, key] = await round.block(signal, copy, reader.next, listing);
    yield { copy, reader, time: block.time, shift: 0, records: round.read(() => reader.open(block, key)) };
  }
  if (reader.ending) throw round.incomplete(`the recording stopped before the game ended: ${reader.ending}`);
}

async function findKeyframe(round: Round, copy: Copy, listing: () => Listing | undefined, wanted: number, behind: number, signal: AbortSignal): Promise<Start | undefined> {
  await round.until(signal, () => (copy.timed && copy.released >= (copy.last ?? 0)) || (copy.last !== undefined && round.isQuiet(copy)) || undefined, copy);
  const target = Math.min(wanted, copy.releasedTime - (copy.over ? 0 : behind));
  let start: Start | undefined;
  // Block low is not after the target, and block high is. The mean time in a block gives the first guesses.
  const step = Math.min(copy.releasedTime / copy.released || Infinity, copy.interval);
  for (let low = 0, high = copy.released + 1, guess = Math.floor(target / step) + 1, tries = 0; high - low > 1; tries++) {
    const number = tries < 4 ? Math.min(Math.max(guess, low + 1), high - 1) : Math.floor((low + high) / 2);
    const found = await round.block(signal, copy, number, listing).catch(() => signal.throwIfAborted());
    guess = number + (found ? Math.floor((target - found[0].time) / step) : -1);
    if (!found || found[0].time > target) {
      high = number;
      continue;
    }
    const back = Number(round.read(() => payloadOf(...found)).keyframeBack);
    [low, start] = [number, back > 0 && back <= number ? { block: number - back + 1, atKeyframe: true } : undefined];
  }
  return start;
}

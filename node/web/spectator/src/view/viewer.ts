// Gives a round's records at the game's pace.

import { InvalidError } from "../errors.ts";
import { concat } from "../format/bytes.ts";
import type { GameRecord } from "../record.ts";
import { Bell, now, pause, within } from "../time.ts";
import { readGame } from "./game.ts";
import type { Batch, Round } from "./round.ts";
import { readSeat } from "./seat.ts";

/** The position of whatever has been released last. */
export const live = Infinity;

export interface ViewOptions {
  /** Where to start, in milliseconds, or {@link live}. What lies before comes at once, from the newest keyframe if the game marks any. */
  from?: number;
  /** From there on, what has been released plays at so many times the game's pace. Without it, it comes at once. */
  speed?: number;
  /** A delay of one's own on top of the match's, in milliseconds, of up to an hour. */
  behind?: number;
  /** Also give rewrites, after a whole round's last byte, and revisions. Without it a revision ends the round as incomplete. */
  edits?: boolean;
}

/** Where a viewer is. It holds only what has been released. */
export interface Progress {
  phase: "waiting" | "countdown" | "catching up" | "playing" | "paused" | "stalled" | "finished";
  /** In milliseconds: the round's time that has been put out, the newest that could be, and what is left of the countdown. */
  position: number;
  released: number;
  airsIn: number;
  /** The name of the game's file, and what the player says of the game. Both are its word, and so only text. */
  name: string;
  details: Record<string, string>;
}

/** Catching up gives way to the page so often. */
const turn = 12;
const maxJoined = 1024;

/** Is read with for await, once. The loop ends after a whole round, and throws after any other. */
export class Viewer implements AsyncIterable<GameRecord> {
  readonly #round: Round;
  readonly #life: AbortController;
  readonly #edits: boolean;
  readonly #moved = new Bell();
  #pass: AbortController;
  #from: number;
  #speed: number | undefined;
  #behind = 0;
  #held = false;
  /** The viewer's own pace: it was at this position at this time. */
  #anchor: { position: number; at: number } | undefined;
  #batch: Batch | undefined;
  #position = 0;
  /** The record that is being waited for is due at this position. */
  #bound = 0;
  #finished = false;
  #gaveWayAt = now();

  /** @internal */
  constructor(round: Round, options: ViewOptions, life: AbortController) {
    this.#round = round;
    this.#life = life;
    this.#pass = within(life.signal);
    this.#edits = options.edits === true;
    this.#from = checkPosition(options.from ?? 0);
    this.speed = options.speed;
    this.behind = options.behind ?? 0;
  }

  /** Empty in a match whose seats all record one game. */
  get player(): string {
    return this.#round.seat;
  }

  get round(): number {
    return this.#round.number;
  }

  get speed(): number | undefined {
    return this.#speed;
  }

  set speed(speed: number | undefined) {
    if (speed !== undefined && !(speed >= 1 / 16 && speed <= 64)) throw new InvalidError("the speed is from 1/16 to 64");
    this.#repace(() => (this.#speed = speed));
  }

  get behind(): number {
    return this.#behind;
  }

  set behind(ms: number) {
    if (!(ms >= 0 && ms <= 3_600_000)) throw new InvalidError("a delay of one's own is from 0 to 3600000 milliseconds");
    this.#repace(() => (this.#behind = ms));
  }

  /** While it is held, no record comes after the position that was asked for. */
  get held(): boolean {
    return this.#held;
  }

  set held(held: boolean) {
    this.#repace(() => (this.#held = held));
  }

  /** Moves to a position. The first record that does not follow the last one is marked as jumped. */
  seek(position: number): void {
    const again = checkPosition(position) < this.#position || (this.#batch?.reader.hasKeyframes === true && position > this.#position + 60_000);
    [this.#from, this.#anchor] = [position, undefined];
    if (again) this.#pass.abort();
    this.#moved.ring();
  }

  close(): void {
    this.#life.abort(new InvalidError("the viewer is closed"));
  }

  get progress(): Progress {
    const batch = this.#batch, { listing, awaited, stage } = this.#round, copy = awaited?.copy ?? batch?.copy;
    const newest = batch ? this.#newest(batch) : 0, position = Math.min(Math.max(this.#clock, this.#position), this.#bound), slack = (copy?.interval ?? 1000) + 1000;
    const airsIn = listing && !batch ? Math.max(Number(listing.airsUnixMs) + this.#behind - stage.source.hostTime, 0) : 0;
    const lacksKey = awaited !== undefined && awaited.block > awaited.copy.released;
    let phase: Progress["phase"] = "playing";
    if (this.#finished) phase = "finished";
    else if (!listing) phase = "waiting";
    else if (copy?.paused && lacksKey) phase = "paused";
    else if (airsIn > 0 || (!batch && lacksKey && now() - awaited.copy.keyAt < slack + stage.source.terms.delayMs)) phase = airsIn > 0 || copy?.last === undefined ? "countdown" : "catching up";
    else if (awaited && now() - (lacksKey ? awaited.copy.keyAt : awaited.copy.blockAt) > slack) phase = "stalled";
    else if (!batch || (!this.#anchor && Math.min(this.#speed === undefined ? live : this.#from, newest) - position > 2 * slack - 1000)) phase = "catching up";
    return { phase, position, released: Math.max(newest, position), airsIn, name: batch?.reader.name ?? "", details: batch?.reader.details ?? {} };
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<GameRecord> {
    try {
      for (let jumped = false; ; jumped = true) {
        const pass = this.#pass;
        try {
          return yield* this.#play(pass.signal, jumped);
        } catch (error) {
          if (!pass.signal.aborted || this.#life.signal.aborted) throw error;
          this.#pass = within(this.#life.signal);
        }
      }
    } finally {
      this.#finished = true;
      this.close();
    }
  }

  async *#play(signal: AbortSignal, jumped: boolean): AsyncGenerator<GameRecord> {
    const round = this.#round, rewrites: GameRecord[] = [];
    this.#position = this.#bound = 0;
    for await (const batch of round.stage.source.terms.sameGame ? readGame(round, signal) : readSeat(round, this.#from, this.#behind, signal)) {
      this.#batch = batch;
      for (let i = 0; i < batch.records.length; ) {
        let record = batch.records[i++]!;
        if (record.section === "rewrite") {
          rewrites.push(record);
          continue;
        }
        await this.#reach(batch, record.time, signal);
        if (record.section === "revision" && !this.#edits) throw round.incomplete("the game saved its file anew, which only a viewer with edits can follow");
        const overdue = this.#overdue(batch, i);
        if (overdue.length > 0) record = { ...record, time: overdue.at(-1)!.time, data: concat(record.data, ...overdue.map(({ data }) => data)) };
        i += overdue.length;
        await this.#reach(batch, record.time, signal);
        yield { ...record, time: record.time + batch.shift, jumped };
        jumped = false;
      }
      // The next block's first record is not yet due.
      await this.#reach(batch, batch.time - batch.copy.interval, signal);
      this.#bound = Math.max(batch.time + batch.shift, this.#bound);
    }
    if (this.#edits) yield* rewrites.map((record) => ({ ...record, time: this.#position }));
  }

  /**
   * Returns the records of a stream that are due too, from an index on. They go with the one before,
   * so that a reader which pays for each record keeps up.
   */
  #overdue(batch: Batch, index: number): GameRecord[] {
    const { records, copy } = batch, { section } = records[index - 1]!;
    let end = index;
    for (let next; copy.play.opening.stream && section !== "revision" && end - index < maxJoined && (next = records[end]); end++) {
      if (next.section !== section || next.keyframe || Math.max(...this.#waits(batch, next.time)) > 0) break;
    }
    return records.slice(index, end);
  }

  /** Waits until a time of a batch's play is due. */
  async #reach(batch: Batch, time: number, signal: AbortSignal): Promise<void> {
    const position = Math.max(time + batch.shift, this.#position), { source } = this.#round.stage;
    for (this.#bound = Math.max(position, this.#bound); ; this.#gaveWayAt = now()) {
      signal.throwIfAborted();
      this.#round.check();
      const [airs, own] = this.#waits(batch, time), wait = Math.max(airs, own);
      // Having caught up, a viewer keeps to the live pace, whatever its own was.
      if (airs > 0 && this.#from > position && this.#from > this.#newest(batch)) this.#from = Math.min(this.#newest(batch), position);
      if (airs > Math.max(own, 0) && this.#anchor) this.#anchor = { position, at: now() + airs };
      if (wait <= 0 && now() - this.#gaveWayAt < turn) break;
      await (wait > 0 ? pause(wait, signal, this.#moved, source.changed, batch.copy.changed) : giveWay());
    }
    this.#position = position;
  }

  /** Returns how long it is until a time of a batch's play airs, and until the viewer's own pace comes to it. */
  #waits(batch: Batch, time: number): [airs: number, own: number] {
    const position = Math.max(time + batch.shift, this.#position);
    return [this.#isOld(batch) ? 0 : batch.copy.origin + this.#behind + time - now(), position <= this.#from ? 0 : this.#ownWait(position)];
  }

  #ownWait(position: number): number {
    if (this.#held) return Infinity;
    if (this.#speed === undefined) return 0;
    this.#anchor ??= { position: Math.max(this.#from, this.#position), at: now() };
    return this.#anchor.at + (position - this.#anchor.position) / this.#speed - now();
  }

  /** The position by the clock, between two records. */
  get #clock(): number {
    const batch = this.#batch, anchor = this.#anchor;
    if (this.#held || !batch) return this.#from === live ? 0 : this.#from;
    const own = anchor && this.#speed !== undefined ? anchor.position + (now() - anchor.at) * this.#speed : this.#speed === undefined ? live : this.#from;
    return Math.min(own, this.#newest(batch));
  }

  #repace(change: () => unknown): void {
    if (this.#batch && this.#bound >= this.#from) this.#from = this.progress.position;
    change();
    this.#anchor = undefined;
    this.#moved.ring();
  }

  #newest(batch: Batch): number {
    const { copy, shift } = batch;
    return Math.max((this.#isOld(batch) ? copy.releasedTime : Math.min(copy.releasedTime, now() - copy.origin - this.#behind)) + shift, 0);
  }

  /** Whether a play went off the air so long ago that it has no pace to keep to. */
  #isOld({ copy }: Batch): boolean {
    return copy.over && this.#round.stage.source.hostTime - copy.endedAt! > this.#behind + copy.interval + 250;
  }
}

function checkPosition(position: number): number {
  if (!(position >= 0)) throw new InvalidError("a position is a number of milliseconds, from 0 up");
  return position;
}

/** Lets the page draw. A timer would not do, since a hidden tab's are slow. */
function giveWay(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(0);
  return new Promise((resolve) => (port1.onmessage = resolve)).finally(() => port1.close());
}

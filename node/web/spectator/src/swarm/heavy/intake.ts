// Takes the live blocks of a heavy play on the pull lane, each from whoever has room.

import { Offence } from "../../format/bytes.ts";
import { maxBlock } from "../../format/play.ts";
import { BlockSet } from "../../format/set.ts";
import { type Line, maxRequest } from "../../net/line.ts";
import { Receipts } from "../../net/receipts.ts";
import { CalleeGrantSchema } from "../../pb/bulk_pb.ts";
import { CallerFetchSchema, type PlayNews } from "../../pb/gossip_pb.ts";
import { Bell, inBackground, now, pause, within } from "../../time.ts";
import type { Copy } from "../copy.ts";
import type { Neighbour } from "../neighbour.ts";
import type { Supply } from "../supply.ts";
import type { Cadence } from "./cadence.ts";
import { type Ask, type Need, Puller, Supplier, askedOf } from "./puller.ts";
import { lightRate } from "./weight.ts";
import { Witness } from "./witness.ts";

/** Other pages get so long to bring a latecomer its first block. */
const firstSlack = 1000;
/** Help is sought for so long after a block was out of reach. */
const starveMemory = 1500;

/** It is kept open, since opening one costs several asks. */
interface Lane {
  readonly life: AbortController;
  readonly asked: Bell;
  ask: Ask<Source> | undefined;
}

class Source extends Supplier {
  readonly neighbour: Neighbour;
  /** It has shown that it has the lane, and it says now that the play is heavy. */
  able = false;
  heavy = false;
  /** It says that keys are out. */
  keyed = false;
  declined = false;
  lane: Lane | undefined;

  constructor(neighbour: Neighbour) {
    super(neighbour.server !== undefined);
    this.neighbour = neighbour;
  }
}

export class Intake {
  /** Whether live blocks are asked for one by one, and not taken from a parent. */
  pulls = false;
  /** The oldest block that is. Those that were nearly due when we came, or are overdue, are fetched like old ones. */
  first = 1;
  /** The blocks that are on their way. */
  asked = BlockSet.empty;
  readonly #copy: Copy;
  readonly #cadence: Cadence;
  readonly #supply: Supply;
  readonly #puller: Puller;
  readonly #sources = new Map<Neighbour, Source>();
  readonly #witness = new Witness();
  readonly #since = now();
  /** When we last had no need to ask for the newest block. */
  #upToDateAt = now();
  #starvedAt = -Infinity;

  constructor(copy: Copy, cadence: Cadence, supply: Supply) {
    this.#copy = copy;
    this.#cadence = cadence;
    this.#supply = supply;
    this.#puller = new Puller(cadence);
  }

  get starved(): boolean {
    return now() - this.#starvedAt < starveMemory;
  }

  uses(neighbour: Neighbour): boolean {
    return this.#sources.get(neighbour)?.answer !== undefined;
  }

  /** Returns the blocks of which we want no offer. One that has yet to answer an ask would take the news of it for a refusal of its offer. */
  sated(to: Neighbour): BlockSet {
    const answer = this.#sources.get(to)?.answer, asked = answer && !answer.granted ? this.asked.minus(answer.blocks) : this.asked;
    return BlockSet.span(1, this.first - 1).union(this.#copy.have).union(asked);
  }

  /** Reports, once, that a neighbour should hear that its offer is not taken. */
  declines(neighbour: Neighbour): boolean {
    const source = this.#sources.get(neighbour);
    if (!source?.declined) return false;
    source.declined = false;
    return true;
  }

  hear(from: Neighbour, news: PlayNews, have: BlockSet): void {
    const source = this.#sources.get(from) ?? new Source(from), heavy = news.blockSize > 0;
    this.#sources.set(from, source);
    Object.assign(source, { have, heavy, keyed: news.linkNumber > 0, uplink: news.uplink, offer: Number(news.offer) || source.offer, able: source.able || heavy || news.offer > 0 });
    this.#cadence.guess(Math.min(news.blockSize, maxBlock));
    if (from.server) this.#cadence.spreads(have.max);
  }

  /** live says that more blocks may come. */
  step(live: boolean): void {
    const copy = this.#copy, cadence = this.#cadence;
    for (const neighbour of this.#sources.keys()) if (neighbour.line.signal.aborted) this.#sources.delete(neighbour);
    const all = [...this.#sources.values()], servers = all.filter((s) => s.scarce && s.have.max > 0), able = all.filter((s) => s.able);
    // Beside an introducer that lacks the lane, or among pages that all do, there is only the tree.
    this.pulls = live && cadence.rate >= lightRate && (servers.length > 0 ? servers : all).some((s) => s.heavy);
    this.first = Math.max(cadence.dueFrom(Math.max(now() - cadence.lead / 2, this.#since + cadence.lead / 2)), copy.released + 1);
    const plan = this.#puller.plan(able, this.#need(able));
    for (const source of plan.drop) this.#hangUp(source);
    for (const source of plan.decline) source.declined = true;
    for (const ask of plan.asks) this.#ask(ask);
    if (!this.pulls) for (const source of able) if (!source.answer) this.#hangUp(source);
    if (plan.starved) this.#starvedAt = now();
    this.asked = askedOf(able);
  }

  #need(sources: Source[]): Need {
    const copy = this.#copy, cadence = this.#cadence, { first } = this, slack = (block: number): number => cadence.slack(block);
    // One that has refused or failed is not believed, or its word alone could keep us waiting.
    const newest = this.#witness.claim(sources) ?? Math.max(0, ...sources.filter((s) => s.free || s.answer).map((s) => s.have.max));
    // Keys are checked, and old blocks fetched, only below our highest. So one that has come late or has slept needs the newest first.
    const late = copy.top === 0 ? slack(1) === Infinity || sources.some((s) => s.keyed) : newest < first;
    const overdue = !copy.paused && now() - copy.keyAt > 2 * copy.interval && sources.some((s) => s.have.max > copy.top);
    this.#witness.judge(sources, this.pulls && ((late && newest > copy.top) || overdue), copy.top, newest);
    if (this.pulls && late && newest > copy.top) {
      const since = this.#upToDateAt, blocks = sources.some((s) => s.answer) ? BlockSet.empty : BlockSet.span(newest, newest);
      return { blocks, slack: () => Math.min(since + firstSlack - now(), cadence.lead / 9) };
    }
    this.#upToDateAt = now();
    if (!this.pulls) return { blocks: BlockSet.empty, slack };
    // Neighbours that all lag say nothing of the blocks that follow the newest key.
    const implied = cadence.link > 0 && !copy.paused && slack(cadence.link + 2) > 0 ? cadence.reach(cadence.lead / 2) : 0;
    const top = Math.min(Math.max(implied, copy.top, ...sources.map((s) => s.have.max)), first + cadence.live, copy.play.length);
    return { blocks: BlockSet.span(first, top).minus(copy.have), slack };
  }

  #hangUp(source: Source): void {
    source.lane?.life.abort();
    source.lane = undefined;
  }

  #ask(ask: Ask<Source>): void {
    const source = ask.from;
    if (source.lane) {
      source.lane.ask = ask;
      return source.lane.asked.ring();
    }
    const lane = (source.lane = { life: within(this.#supply.signal), asked: new Bell(), ask });
    inBackground(this.#supply.call(source.neighbour, "pull", lane.life.signal, (line) => this.#converse(source, lane, line)).finally(() => {
      if (source.lane !== lane) return;
      this.#hangUp(source);
      source.failed();
      this.#supply.step();
    }));
  }

  async #converse(source: Source, lane: Lane, line: Line): Promise<never> {
    const receipts = new Receipts(line);
    let counted = 0;
    line.send(CallerFetchSchema, { play: this.#copy.play.mark });
    line.moved.listen(() => {
      if (source.lane === lane && source.answer && line.received > counted) Object.assign(source.answer, { got: source.answer.got + line.received - counted, movedAt: now() });
      counted = line.received;
      if (!source.answer && line.waiting > 0) line.abort(); // nothing was asked for
    });
    for (;;) {
      while (!lane.ask) await pause(Infinity, line.signal, lane.asked);
      const { blocks, within, urgent } = lane.ask;
      lane.ask = undefined;
      receipts.send({ want: blocks.pack(), withinMs: Math.ceil(within), urgent });
      await this.#takeAnswer(source, line, blocks);
      this.#supply.step();
      receipts.send();
    }
  }

  /** It waits without end, since the puller gives up an answer that has stopped. */
  async #takeAnswer(source: Source, line: Line, asked: BlockSet): Promise<void> {
    const grant = await line.receive(CalleeGrantSchema, maxRequest, Infinity);
    line.signal.throwIfAborted();
    if (grant.count > asked.size || grant.size > maxBlock) throw new Offence("a grant of more than was asked for");
    if (grant.count === 0) return source.refused(Math.min(grant.retryMs, this.#cadence.lead));
    const coming = [...asked].slice(0, grant.count);
    Object.assign(source.answer!, { blocks: asked.intersect(BlockSet.span(1, coming.at(-1)!)), granted: true, size: grant.size });
    let left = grant.size;
    for (const block of coming) {
      const bytes = await line.receiveFrame(left, Infinity);
      line.signal.throwIfAborted();
      left -= bytes.length;
      this.#supply.take(bytes, (number) => number === block);
    }
    this.#puller.served(source);
  }
}

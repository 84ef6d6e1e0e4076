// Decides whom to ask for each live block, so that it comes once and in time: whoever offers it, or
// unbidden whoever has it when its key is near.

import { BlockSet } from "../../format/set.ts";
import { Bar, now } from "../../time.ts";
import type { Cadence } from "./cadence.ts";

/** So many neighbours are asked at once. */
const mostAsks = 12;
/** What an answer is expected to take before its bytes. */
const roundTrip = 100;
/** How long an answer runs before its pace counts: a lost packet can hold up a second of it. */
const judgeTime = 1800;
const slowRefusal = 1000;
/** In bytes a second, for a neighbour of which nothing is known. */
const guessedRate = 100_000;
/** How long it takes to find another neighbour. */
const searchTime = 1000;

/** One that has been asked for, and has not ended. */
interface Answer {
  blocks: BlockSet;
  offered: boolean;
  granted: boolean;
  size: number;
  got: number;
  askedAt: number;
  movedAt: number;
}

/** A neighbour that has the pull lane. */
export class Supplier {
  /** It is an introducer, which is the last to be asked unbidden. */
  readonly scarce: boolean;
  have = BlockSet.empty;
  /** A block for which it has room now, or 0. */
  offer = 0;
  /** What it says that it can send, and what its answers have shown, in bytes a second or 0. */
  uplink = 0;
  rate = 0;
  answer: Answer | undefined;
  fullUntil = 0;
  readonly bar = new Bar();

  constructor(scarce: boolean) {
    this.scarce = scarce;
  }

  get free(): boolean {
    return !this.answer && !this.bar.holds && now() >= this.fullUntil;
  }

  /** Returns how long it should take to send some bytes. It may have been sharing its uplink. */
  expects(size: number): number {
    const said = this.uplink || this.rate || guessedRate;
    return roundTrip + (1000 * size) / (this.rate > 0 ? Math.min(said, 1.5 * this.rate) : said);
  }

  refused(retry: number): void {
    // A page that refuses what it has offered, or takes long to refuse, has kept the others' offers from us.
    if (!this.scarce && this.answer && (this.answer.offered || now() - this.answer.askedAt > slowRefusal)) this.failed();
    [this.answer, this.fullUntil] = [undefined, now() + Math.max(retry, 3 * roundTrip)];
  }

  failed(): void {
    this.answer = undefined;
    this.bar.fail(1000, 60_000);
  }
}

export interface Need {
  blocks: BlockSet;
  /** Returns how long it is until a block's key. */
  slack(block: number): number;
}

export interface Ask<S> {
  from: S;
  blocks: BlockSet;
  /** They are of use only within so long. */
  within: number;
  urgent: boolean;
}

export interface Plan<S> {
  /** Those whose answers are given up, and those whose offers are not taken. */
  drop: S[];
  decline: S[];
  asks: Ask<S>[];
  /** A block will be late without another neighbour. */
  starved: boolean;
}

/** Returns the blocks that are on their way. */
export const askedOf = (suppliers: Supplier[]): BlockSet => suppliers.reduce((all, { answer }) => (answer ? all.union(answer.blocks) : all), BlockSet.empty);

export class Puller {
  readonly #cadence: Cadence;
  /** How long an answer has lately taken. */
  #usual = 0;

  constructor(cadence: Cadence) {
    this.#cadence = cadence;
  }

  /** Records that all has come that a supplier granted. */
  served(by: Supplier): void {
    const { answer } = by;
    if (!answer) return;
    by.answer = undefined;
    by.bar.clear();
    if (answer.got < this.#cadence.size / 4) return; // it shows only the round trip
    const took = now() - answer.askedAt, rate = (1000 * answer.got) / Math.max(took - roundTrip, took / 2, 1);
    by.rate = ((by.rate || rate) + rate) / 2;
    this.#usual += (took - this.#usual) / 4;
  }

  /** Decides whom to ask now, and takes it that they are. */
  plan<S extends Supplier>(suppliers: S[], need: Need): Plan<S> {
    const cadence = this.#cadence, plan: Plan<S> = { drop: [], decline: [], asks: [], starved: false };
    for (const s of suppliers) if (s.answer && this.#givesUp(s, s.answer, suppliers, need)) plan.drop.push(s);
    let open = need.blocks.minus(askedOf(suppliers)), asking = suppliers.filter((s) => s.answer).length;
    const ask = (from: S, block: number, urgent: boolean): void => {
      const blocks = open.intersect(from.have).intersect(cadence.parcel(block));
      from.answer = { blocks, offered: !urgent, granted: false, size: cadence.size * blocks.size, got: 0, askedAt: now(), movedAt: now() };
      plan.asks.push({ from, blocks, urgent, within: Math.max(Math.min(need.slack(block), cadence.lead), 1.5 * this.#usual, 1000) });
      open = open.minus(blocks);
      asking++;
    };
    // An offer may overtake the end of an answer, and then waits for it.
    for (const s of suppliers.filter(({ offer, answer }) => offer > 0 && !answer)) {
      // A page's room will do for another block.
      const useful = open.intersect(s.have), block = useful.has(s.offer) || s.scarce ? s.offer : useful.min;
      s.offer = 0;
      if (useful.has(block) && asking < mostAsks && !s.bar.holds) ask(s, block, false);
      else plan.decline.push(s);
    }
    const urgency = this.#urgency;
    for (let left = open; left.min > 0 && asking < mostAsks; left = left.minus(cadence.parcel(left.min))) {
      const block = left.min, slack = need.slack(block);
      if (slack >= urgency) {
        plan.starved ||= slack < Math.min(urgency + searchTime, cadence.lead / 2) && !suppliers.some((s) => s.have.has(block));
        break;
      }
      const from = this.#pick(suppliers, block, cadence.size, slack);
      if (from) ask(from, block, true);
      else plan.starved = true;
    }
    return plan;
  }

  /** How long before its key a block that is not on its way is asked for. */
  get #urgency(): number {
    return Math.min(this.#cadence.lead / 8 + 1.5 * this.#usual, this.#cadence.lead / 2);
  }

  /** Gives up an answer that has stopped, or that will be late where another would not. */
  #givesUp(s: Supplier, answer: Answer, suppliers: Supplier[], need: Need): boolean {
    const block = answer.blocks.min, slack = Math.min(need.slack(block), this.#cadence.lead), took = now() - answer.askedAt;
    const remains = (took * Math.max(answer.size - answer.got, 0)) / Math.max(answer.got, 1);
    const stopped = now() - answer.movedAt > Math.min(Math.max(Math.abs(slack) / 3, 1500), 3000);
    // Its pace says nothing if it trickles its last bytes.
    const overrun = slack < 0 && took > Math.max(4 * this.#usual, 2 * judgeTime);
    const late = took > judgeTime && remains > Math.max(slack, 0) + roundTrip;
    const other = late ? this.#pick(suppliers, block, answer.size, slack) : undefined;
    const bettered = other !== undefined && 2 * Math.max(other.expects(answer.size), this.#usual) < remains;
    // With time to spare somebody else will offer it, and one that is long overdue is fetched like an old one.
    const hopeless = late && remains > 4 * this.#usual && (slack > 2 * this.#urgency || slack < 0);
    if (!stopped && !bettered && (s.scarce || !(overrun || hopeless))) return false;
    s.rate = (1000 * Math.max(answer.got, 1)) / took;
    s.failed();
    return true;
  }

  /** Returns the free supplier that should send a block soonest. A scarce one is taken only if no page would be in time. */
  #pick<S extends Supplier>(suppliers: S[], block: number, size: number, slack: number): S | undefined {
    // A page that has made no offer has had no room for us.
    const cost = (s: S): number => (s.scarce ? Math.max(s.expects(size), slack) : 2 * s.expects(size));
    const able = suppliers.filter((s) => s.free && s.have.has(block) && (s.scarce || cost(s) <= Math.max(slack, 3 * this.#usual, 3000)));
    return able.sort((a, b) => cost(a) - cost(b))[0];
  }
}

// Offers the live blocks of a heavy play to other pages as the uplink has room, and sends those that they ask for.

import { type Block, maxBlock } from "../../format/play.ts";
import { BlockSet } from "../../format/set.ts";
import { Flow } from "../../net/flow.ts";
import { type Line, encode } from "../../net/line.ts";
import type { Load, Uplink } from "../../net/uplink.ts";
import { CalleeGrantSchema } from "../../pb/bulk_pb.ts";
import type { PlayNews } from "../../pb/gossip_pb.ts";
import { Bell, now, pause } from "../../time.ts";
import type { Copy } from "../copy.ts";
import type { Neighbour } from "../neighbour.ts";
import { type Cadence, mostAsked } from "./cadence.ts";
import { Taker, nextOffer, offerLife } from "./offerer.ts";

/** Receiving a play takes this share of its rate from the uplink, and talk so many bytes a second. */
const receiptShare = 0.12;
const talk = 1500;
/** The uplink may be full for so much longer for one that asks unbidden. */
const overbooking = 500;

class Customer extends Taker {
  readonly neighbour: Neighbour;
  /** The room that is kept for its offer. */
  kept: Load | undefined;
  /** It has yet to hear of that. */
  untold = false;

  constructor(neighbour: Neighbour) {
    super();
    this.neighbour = neighbour;
  }
}

export class Giver {
  readonly #copy: Copy;
  readonly #cadence: Cadence;
  readonly #uplink: Uplink;
  readonly #uploads: () => boolean;
  readonly #customers = new Map<Neighbour, Customer>();
  readonly #lanes = new WeakMap<Neighbour, Line>();
  /** Each neighbour gets a live block once, or it could keep the uplink for itself. */
  readonly #given = new WeakMap<Neighbour, BlockSet>();

  constructor(copy: Copy, cadence: Cadence, uplink: Uplink, uploads: () => boolean) {
    this.#copy = copy;
    this.#cadence = cadence;
    this.#uplink = uplink;
    this.#uploads = uploads;
  }

  uses(neighbour: Neighbour): boolean {
    return this.#customers.get(neighbour)?.sending === true;
  }

  hear(from: Neighbour, news: PlayNews, sated: BlockSet): void {
    if (news.blockSize === 0 || from.server) return this.#forget(from);
    const customer = this.#customers.get(from) ?? new Customer(from);
    this.#customers.set(from, Object.assign(customer, { sated: sated.union(this.#givenTo(from)), uplink: news.uplink }));
    if (sated.has(customer.offered)) this.#withdraw(customer);
  }

  /** Returns, once, the block that a neighbour is offered, or 0. */
  offerTo(neighbour: Neighbour): number {
    const customer = this.#customers.get(neighbour);
    if (!customer?.untold) return 0;
    customer.untold = false;
    return customer.offered;
  }

  /** Makes offers until the uplink is full. */
  step(): void {
    const cadence = this.#cadence, uplink = this.#uplink;
    for (const [neighbour, customer] of this.#customers) {
      if (neighbour.line.signal.aborted) this.#forget(neighbour);
      else customer.lapse(cadence.lead);
    }
    if (this.#customers.size === 0 || !this.#uploads()) return;
    const stock = this.#stock(), spare = Math.max(uplink.rate - receiptShare * cadence.rate - talk, uplink.rate / 4);
    while (uplink.fullFor === 0) {
      const offer = nextOffer([...this.#customers.values()], stock, cadence, spare);
      if (!offer) return;
      Object.assign(offer.to, { offered: offer.block, offeredAt: now(), untold: true, kept: uplink.keep(cadence.size * cadence.parcel(offer.block).size, offerLife) });
      offer.to.neighbour.wake();
    }
  }

  /** Answers a neighbour's wants, one at a time, until either end gives up. It has one lane, so an earlier one ends. */
  serve(line: Line, to: Neighbour): Promise<never> {
    this.#lanes.get(to)?.abort();
    this.#lanes.set(to, line);
    const flow = new Flow(line, this.#uplink), came = new Bell(), wants: { blocks: BlockSet; within: number }[] = [];
    const listening = flow.listen(({ want, withinMs }) => {
      const blocks = BlockSet.unpack(want);
      to.points.charge(4);
      came.ring();
      return blocks.size <= mostAsked && wants.push({ blocks, within: withinMs }) === 1;
    });
    const answering = async (): Promise<never> => {
      for (;;) {
        const want = wants.shift();
        await (want ? this.#answer(flow, to, want.blocks, want.within) : pause(Infinity, line.signal, came));
      }
    };
    return Promise.race([listening, answering()]);
  }

  async #answer(flow: Flow, to: Neighbour, wanted: BlockSet, within: number): Promise<void> {
    const uplink = this.#uplink, customer = this.#customers.get(to), bidden = customer !== undefined && customer.offered > 0;
    if (customer) this.#withdraw(customer);
    const found = this.#uploads() ? this.#gather(wanted, this.#stock().minus(this.#givenTo(to))) : [], size = found.reduce((sum, block) => sum + block.bytes.length, 0);
    const retry = found.length === 0 ? this.#cadence.step : Math.max(bidden ? 0 : uplink.fullFor - overbooking, uplink.needs(size) - within);
    if (retry > 0) return flow.send(encode(CalleeGrantSchema, { retryMs: Math.ceil(Math.min(retry, this.#cadence.lead)) }));
    uplink.release(flow.load);
    flow.load = uplink.keep(size, within);
    const granted = wanted.intersect(BlockSet.span(1, found.at(-1)!.number));
    this.#given.set(to, this.#givenTo(to).union(granted).intersect(this.#stock()));
    if (customer) {
      Object.assign(customer, { sending: true, sated: customer.sated.union(granted) });
      customer.bar.clear();
    }
    try {
      await flow.send(encode(CalleeGrantSchema, { count: found.length, size }));
      for (const block of found) await flow.send(block.bytes);
    } finally {
      if (customer) customer.sending = false;
      this.step();
    }
  }

  /** Returns the live blocks that we have. An older one takes its turn on the bulk lane. */
  #stock(): BlockSet {
    const { have, top } = this.#copy;
    return have.intersect(BlockSet.span(Math.max(top - this.#cadence.live, 1), top));
  }

  #givenTo(neighbour: Neighbour): BlockSet {
    return this.#given.get(neighbour) ?? BlockSet.empty;
  }

  /** Returns the lowest of some blocks, as far as they may be given and fit one answer. */
  #gather(wanted: BlockSet, allowed: BlockSet): Block[] {
    const found: Block[] = [];
    let size = 0;
    for (const number of wanted) {
      const block = allowed.has(number) ? this.#copy.block(number) : undefined;
      if (!block || (size += block.bytes.length) > maxBlock) break;
      found.push(block);
    }
    return found;
  }

  #withdraw(customer: Customer): void {
    this.#uplink.release(customer.kept);
    customer.offered = 0;
  }

  #forget(neighbour: Neighbour): void {
    this.#uplink.release(this.#customers.get(neighbour)?.kept);
    this.#customers.delete(neighbour);
  }
}

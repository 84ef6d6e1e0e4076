// Takes one play's blocks and links from the neighbours, and tells them what we have.

import type { MessageInitShape } from "@bufbuild/protobuf";
import { Offence } from "../format/bytes.ts";
import { Chain, type Link, type Play, maxBlock } from "../format/play.ts";
import { BlockSet } from "../format/set.ts";
import { Ended, type Line } from "../net/line.ts";
import type { Uplink } from "../net/uplink.ts";
import { CallerReceiptSchema } from "../pb/bulk_pb.ts";
import { CallerFetchSchema, ChildSubscribeSchema, type PlayNews, type PlayNewsSchema } from "../pb/gossip_pb.ts";
import { Bar, inBackground, now, within } from "../time.ts";
import { Copy } from "./copy.ts";
import { Cadence } from "./heavy/cadence.ts";
import { Giver } from "./heavy/giver.ts";
import { Intake } from "./heavy/intake.ts";
import type { Neighbour } from "./neighbour.ts";

/** A block that is so late is taken from a neighbour that is ahead. */
const lateness = 250;
/** Other pages get so long to offer a block, before an introducer is leant on. */
const pagesChance = 600;
/** With no way to a block for so long, the channel seeks help. */
const starvation = 1500;
/** A link is hashed down to our highest block if it is at most so far above. */
const linkReach = 1024;
const maxRuns = 16;
/** From so many bytes a second, a message for each block that is on its way costs little beside it. */
const eagerRate = 40_000;
/** In bytes a second: a page that sends old blocks more slowly is given up. */
const leastRate = 8192;
/** Children may take this share of the uplink. */
const childrensShare = 0.8;

/** What a feed needs of its channel. */
export interface FeedHome {
  readonly neighbours: ReadonlyMap<string, Neighbour>;
  readonly paused: boolean;
  /** How long before its key a block starts to spread, in milliseconds. */
  readonly lead: number;
  /** Whether there are other pages to take blocks from, or soon may be. */
  readonly hasPages: boolean;
  readonly uplink: Uplink;
  uploads(): boolean;
  call<T>(to: Neighbour, lane: string, signal: AbortSignal, talk: (line: Line) => Promise<T>): Promise<T>;
  ban(neighbour: Neighbour): void;
  keyCame(): void;
}

/** What we know of one neighbour's copy, and it of ours. */
class View {
  heard = false;
  have = BlockSet.empty;
  hungry = false;
  need = 0;
  /** The highest that either has told the other of. */
  link = 0;
  /** One that is too far above our blocks to be checked. */
  pending: Link | undefined;
  pendingAt = 0;
  greeted = false;
  toldHave = BlockSet.empty;
  toldAwaited = 0;
  toldNeed = 0;
  /** Set if we have said that we take offers. */
  toldSated: BlockSet | undefined;
  /** Our highest link at the last message. */
  toldLink = 0;
  readonly liveBar = new Bar();
  readonly bulkBar = new Bar();
}

export class Feed extends Copy {
  /** The neighbours that take their live blocks from us. */
  readonly children = new Map<Neighbour, Line>();
  readonly giver: Giver;
  readonly signal: AbortSignal;
  readonly #home: FeedHome;
  readonly #cadence: Cadence;
  readonly #intake: Intake;
  readonly #chain: Chain;
  readonly #views = new WeakMap<Neighbour, View>();
  #parent: { neighbour: Neighbour; life: AbortController; since: number } | undefined;
  #fetching = false;
  /** The last gap was one that only an introducer could fill, so the next is likely to be. */
  #leaning = false;
  #urgentAt = -Infinity;
  #topAt = now();
  #hungry = true;
  #need = 0;
  /** Since when a live block has been known of and not had, and since when an older one has been needed. */
  #behindSince: number | undefined;
  #needSince = now();

  constructor(play: Play, secret: Uint8Array, home: FeedHome, signal: AbortSignal) {
    super(play);
    this.#home = home;
    this.signal = signal;
    this.#chain = new Chain(play, secret);
    this.#cadence = new Cadence(this.interval, home.lead);
    this.#intake = new Intake(this, this.#cadence, {
      call: (to, life, talk) => home.call(to, "pull", life, talk), take: (bytes, allowed) => this.#take(bytes, allowed), step: () => this.step(),
    }, signal);
    this.giver = new Giver(this, this.#cadence, home.uplink, () => home.uploads());
    this.asked.listen(() => this.step());
    signal.addEventListener("abort", home.uplink.freed.listen(() => this.giver.step()));
  }

  get paused(): boolean {
    return this.#home.paused;
  }

  get uplink(): Uplink {
    return this.#home.uplink;
  }

  /** How many children the uplink can carry. In a heavy play only an older page asks to be one. */
  get carries(): number {
    if (!this.#intake.pulls) return Infinity;
    return this.uplink.rate === 0 ? 1 : Math.floor((childrensShare * this.uplink.rate) / this.#cadence.rate);
  }

  key(block: number): Uint8Array | undefined {
    return block <= this.released ? this.#chain.key(block) : undefined;
  }

  protected forgot(): void {}

  /** Whether the neighbours that we have are failing us. */
  get starved(): boolean {
    const since = (time: number | undefined): number => now() - (time ?? now());
    const stuck = this.#need > 0 && !this.#fetching && since(this.#needSince) > starvation;
    if (this.#intake.pulls) return stuck || this.#intake.starved;
    // While a pause is held, or once the last block has come, none is due.
    const overdue = this.last === undefined && this.released < this.top && !this.paused && !this.#parent?.neighbour.server && since(this.#topAt) > this.interval + this.#patience;
    return overdue || since(this.#behindSince) > this.#patience + starvation || stuck;
  }

  /** How long other pages are given to bring a live block. Once the play is under way, the lead hides half of itself. */
  get #patience(): number {
    return this.top === 0 ? pagesChance : Math.max(pagesChance, Math.min(this.#home.lead / 2, 3000));
  }

  /** Whether blocks are flowing between us and a neighbour. */
  uses(neighbour: Neighbour): boolean {
    return this.#parent?.neighbour === neighbour || this.children.has(neighbour) || (this.#fetching && neighbour.server !== undefined) ||
      this.#intake.uses(neighbour) || this.giver.uses(neighbour);
  }

  hear(from: Neighbour, news: PlayNews): void {
    if (news.fresh) this.#views.delete(from);
    const view = this.#view(from), number = Number(news.linkNumber);
    if (Math.max(news.have.length, news.sated.length) > 2 * maxRuns || number > this.play.length) throw new Offence("news that makes no sense");
    Object.assign(view, { heard: true, have: BlockSet.unpack(news.have), hungry: news.hungry, need: Number(news.need), link: Math.max(view.link, number) });
    this.#intake.hear(from, news, view.have);
    this.giver.hear(from, news, view.have.union(BlockSet.unpack(news.sated)));
    if (news.link.length > 0) {
      if (number >= this.released) from.usefulAt = now();
      [view.pending, view.pendingAt] = [{ number, value: news.link }, now()];
      this.#check(from, view);
    }
    this.step();
  }

  /** Returns what a neighbour should hear of the play now. */
  tell(to: Neighbour): MessageInitShape<typeof PlayNewsSchema> | undefined {
    const view = this.#view(to), gives = this.#home.uploads(), have = gives ? this.have : BlockSet.empty, link = this.#chain.top;
    const awaited = this.#hungry ? this.top + 1 : 0, need = this.#need;
    const newLink = gives && view.heard && link.number > view.link;
    const worth = (view.hungry && have.max > view.have.max && view.toldHave.max <= view.have.max) ||
      (view.need > 0 && have.has(view.need) && !view.toldHave.has(view.need)) ||
      (awaited > 0 && awaited !== view.toldAwaited) || (need > 0 && need !== view.toldNeed && !view.have.has(need));
    const sated = this.#intake.pulls ? this.#intake.sated(to) : undefined, offer = this.giver.offerTo(to), declines = this.#intake.declines(to);
    if (view.greeted && (!view.heard || !(newLink || worth || offer > 0 || declines || this.#isNews(sated, view)))) return undefined;
    Object.assign(view, { greeted: true, toldHave: have, toldAwaited: awaited, toldNeed: need, toldSated: sated, toldLink: link.number, link: newLink ? link.number : view.link });
    // One that gives nothing says the least that it can, and so gets each block last.
    const uplink = gives ? Math.min(Math.ceil(this.uplink.rate), 2 ** 32 - 1) : 1;
    return {
      play: this.play.mark, have: have.abridged(maxRuns).pack(), hungry: this.#hungry, need: BigInt(need), fresh: !view.heard,
      linkNumber: BigInt(view.heard ? link.number : 0), link: newLink ? link.value : undefined, offer: BigInt(offer),
      ...(sated && { blockSize: this.#cadence.size, sated: sated.minus(have).abridged(maxRuns).pack(), uplink }),
    };
  }

  /** Takes the decisions that depend on time, or on news. */
  step(): void {
    if (this.signal.aborted) return;
    const neighbours = [...this.#home.neighbours.values()];
    this.#intake.step();
    const fed = this.last === undefined && !this.#intake.pulls;
    this.#hungry = fed && (!this.#parent || now() - this.#topAt > this.interval + lateness);
    if (fed) this.#chooseParent(neighbours);
    else this.#parent?.life.abort();
    if (this.#intake.pulls) this.#behindSince = undefined;
    this.giver.step();
    this.#fetchGaps(neighbours);
    for (const neighbour of neighbours) neighbour.wake();
  }

  #view(neighbour: Neighbour): View {
    const view = this.#views.get(neighbour) ?? new View();
    this.#views.set(neighbour, view);
    return view;
  }

  /** Whether a neighbour should hear now which offers we want. That we no longer want a block can wait for the next key, unless it is large. */
  #isNews(sated: BlockSet | undefined, { toldSated, toldLink }: View): boolean {
    if (!sated || !toldSated) return sated !== toldSated;
    return toldSated.minus(sated).min > 0 || (sated.minus(toldSated).min > 0 && (this.released > toldLink || this.#cadence.rate >= eagerRate));
  }

  /** Accepts a neighbour's link as far as our highest block. */
  #check(from: Neighbour, view: View): void {
    const link = view.pending;
    if (!link || link.number <= this.released) return void (view.pending = undefined);
    if (this.top <= this.released || link.number > this.top + linkReach) return;
    if (link.number <= this.top) view.pending = undefined;
    from.hashes.charge(link.number - this.released);
    this.#chain.extend(link, this.top);
    this.#cadence.linkCame(link.number, view.pendingAt);
    this.#home.keyCame();
    this.release(this.#chain.top.number);
  }

  #take(bytes: Uint8Array, allowed: (number: number) => boolean): void {
    const block = this.play.verify(bytes), top = this.top;
    if (!allowed(block.number)) throw new Offence("a block that was not asked for");
    if (!this.keep(block)) return;
    this.#cadence.blockCame(block.number, block.bytes.length);
    if (this.top > top) [this.#topAt, this.#behindSince] = [now(), undefined];
    for (const neighbour of this.#home.neighbours.values()) {
      try {
        this.#check(neighbour, this.#view(neighbour));
      } catch {
        this.#home.ban(neighbour); // and not whoever has brought the block
      }
    }
    this.step();
  }

  /** Moves only to a neighbour that has a block which we lack, so parents form no ring. */
  #chooseParent(neighbours: Neighbour[]): void {
    const parent = this.#parent, ahead = neighbours.filter((n) => this.#view(n).have.max > this.top);
    if (ahead.length === 0 || !this.#hungry) return void (this.#behindSince = undefined);
    this.#behindSince ??= now();
    // A parent has a moment to send what it has.
    if (parent && now() - Math.max(parent.since, this.#behindSince) < (ahead.includes(parent.neighbour) ? starvation : lateness)) return;
    const urgent = now() - this.#behindSince >= this.#patience || !this.#home.hasPages;
    const others = ahead.filter((n) => n !== parent?.neighbour), free = others.filter((n) => !this.#view(n).liveBar.holds);
    // An introducer is always ahead and seldom has room, so it is no reason to leave a parent that is a little late.
    const servers = urgent && now() - this.#urgentAt >= starvation ? others : parent ? [] : free;
    const next = pick(free.filter((n) => !n.server)) ?? pick(servers.filter((n) => n.server));
    if (!next) return;
    if (parent) this.#view(parent.neighbour).liveBar.fail(starvation, 30_000);
    if (urgent && next.server) this.#urgentAt = now();
    parent?.life.abort();
    inBackground(this.#follow(next, urgent));
  }

  async #follow(neighbour: Neighbour, urgent: boolean): Promise<void> {
    const parent = { neighbour, life: within(this.signal), since: now() }, view = this.#view(neighbour);
    this.#parent = parent;
    try {
      await this.#home.call(neighbour, "live", parent.life.signal, async (line) => {
        let next = this.top + 1;
        for (line.send(ChildSubscribeSchema, { play: this.play.mark, from: BigInt(next), urgent }); ; view.liveBar.clear()) {
          this.#take(await line.receiveFrame(maxBlock, Infinity), (number) => number >= next && (next = number + 1) > 0);
        }
      });
    } finally {
      if (!parent.life.signal.aborted) view.liveBar.fail(this.interval, 8000);
      parent.life.abort();
      if (this.#parent === parent) this.#parent = undefined;
      this.step();
    }
  }

  #fetchGaps(neighbours: Neighbour[]): void {
    // The last block lets the last link be checked, and that opens all the others.
    const last = this.last ?? 0, wanted = this.wanted.union(BlockSet.span(Math.max(last, this.released + 1), last));
    const { pulls, first, asked } = this.#intake, top = pulls ? Math.min(this.top, first - 1) : Math.max(this.top, last);
    const missing = wanted.intersect(BlockSet.span(1, top)).minus(this.have).minus(asked);
    if (missing.min !== this.#need) [this.#need, this.#needSince] = [missing.min, now()];
    if (this.#fetching || missing.min === 0) return;
    const offer = (n: Neighbour): BlockSet => (this.#view(n).bulkBar.holds ? BlockSet.empty : missing.intersect(this.#view(n).have));
    const pages = neighbours.filter((n) => !n.server), patient = this.#home.hasPages && now() - this.#needSince < pagesChance && !this.#leaning;
    const server = patient ? undefined : pick(neighbours.filter((n) => n.server && offer(n).min > 0));
    // In a heavy play the other pages may all be busy, and trying each would take long.
    const from = (pulls && now() - this.#needSince > starvation ? server : undefined) ?? pick(pages.filter((n) => offer(n).has(missing.min))) ??
      server ?? pick(pages.filter((n) => offer(n).min > 0));
    if (from) inBackground(this.#fetch(from, offer(from).abridged(maxRuns)));
  }

  async #fetch(from: Neighbour, asked: BlockSet): Promise<void> {
    const bar = this.#view(from).bulkBar, began = now(), least = Math.max(leastRate, this.#intake.pulls ? this.#cadence.rate / 3 : 0);
    let count = 0;
    [this.#fetching, this.#leaning] = [true, from.server !== undefined];
    try {
      await this.#home.call(from, "bulk", this.signal, async (line) => {
        line.send(CallerFetchSchema, { play: this.play.mark, blocks: asked.pack() });
        let told = 0, previous = 0;
        line.moved.listen(() => {
          if (line.received > told) line.send(CallerReceiptSchema, { received: BigInt((told = line.received)) });
          // A page that trickles must not keep the others from being asked.
          if (!from.server && line.received < ((now() - began) / 1000 - 2) * least) line.abort();
        });
        for (; ; count++) {
          this.#take(await line.receiveFrame(maxBlock), (number) => number > previous && asked.has((previous = number)));
        }
      });
    } catch (error) {
      if (error instanceof Ended && count > 0) bar.clear();
      else bar.fail(500, 15_000);
    } finally {
      this.#fetching = false;
      this.step();
    }
  }
}

const pick = <T>(all: T[]): T | undefined => all[Math.floor(Math.random() * all.length)];

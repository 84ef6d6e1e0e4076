// Takes one play's blocks and links from the neighbours, and tells them what we have.

import type { MessageInitShape } from "@bufbuild/protobuf";
import { Offence } from "../format/bytes.ts";
import { Chain, type Link, type Play } from "../format/play.ts";
import { BlockSet, maxRuns } from "../format/set.ts";
import type { Line } from "../net/line.ts";
import type { Uplink } from "../net/uplink.ts";
import type { PlayNews, PlayNewsSchema } from "../pb/gossip_pb.ts";
import { now } from "../time.ts";
import { Copy } from "./copy.ts";
import { Gaps } from "./gaps.ts";
import { Cadence } from "./heavy/cadence.ts";
import { Giver } from "./heavy/giver.ts";
import { Intake } from "./heavy/intake.ts";
import type { Neighbour } from "./neighbour.ts";
import { Parent } from "./parent.ts";
import type { Supply } from "./supply.ts";

/** A link is hashed down to our highest block if it is at most so far above. */
const linkReach = 1024;
/** From so many bytes a second, a message for each block that is on its way costs little beside it. */
const eagerRate = 40_000;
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
  readonly #parent: Parent;
  readonly #gaps: Gaps;

  constructor(play: Play, secret: Uint8Array, home: FeedHome, signal: AbortSignal) {
    super(play);
    this.#home = home;
    this.signal = signal;
    this.#chain = new Chain(play, secret);
    this.#cadence = new Cadence(this.interval, home.lead);
    const supply: Supply = {
      signal, hasPages: () => home.hasPages, heldBy: (neighbour) => this.#view(neighbour).have, call: home.call.bind(home),
      take: (bytes, allowed) => this.#take(bytes, allowed), step: () => this.step(),
    };
    this.#parent = new Parent(this, home.lead, supply);
    this.#intake = new Intake(this, this.#cadence, supply);
    this.#gaps = new Gaps(play, supply);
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
    return this.#gaps.starved || (this.#intake.pulls ? this.#intake : this.#parent).starved;
  }

  /** Whether blocks are flowing between us and a neighbour. */
  uses(neighbour: Neighbour): boolean {
    return this.#parent.is(neighbour) || this.children.has(neighbour) || this.#gaps.uses(neighbour) || this.#intake.uses(neighbour) || this.giver.uses(neighbour);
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
    const { hungry } = this.#parent, awaited = hungry ? this.top + 1 : 0, { need } = this.#gaps;
    const newLink = gives && view.heard && link.number > view.link;
    const worth = (view.hungry && have.max > view.have.max && view.toldHave.max <= view.have.max) ||
      (view.need > 0 && have.has(view.need) && !view.toldHave.has(view.need)) ||
      (awaited > 0 && awaited !== view.toldAwaited) || (need > 0 && need !== view.toldNeed && !view.have.has(need));
    const sated = this.#intake.pulls ? this.#intake.sated(to) : undefined, offer = this.giver.offerTo(to), declines = this.#intake.declines(to);
    if (view.greeted && (!view.heard || !(newLink || worth || offer > 0 || declines || this.#isNews(sated, view)))) return undefined;
    Object.assign(view, { greeted: true, toldHave: have, toldAwaited: awaited, toldNeed: need, toldSated: sated, toldLink: link.number, link: newLink ? link.number : view.link });
    // One that gives nothing says the least that it can, and so gets each block last.
    const uplink = gives ? Math.min(Math.ceil(this.uplink.rate), 2 ** 32 - 1) : 1, said = have.abridged(maxRuns);
    return {
      play: this.play.mark, have: said.pack(), hungry, need: BigInt(need), fresh: !view.heard,
      linkNumber: BigInt(view.heard ? link.number : 0), link: newLink ? link.value : undefined, offer: BigInt(offer),
      ...(sated && { blockSize: this.#cadence.size, sated: sated.minus(said).abridged(maxRuns).pack(), uplink }),
    };
  }

  /** Takes the decisions that depend on time, or on news. */
  step(): void {
    if (this.signal.aborted) return;
    const neighbours = [...this.#home.neighbours.values()];
    // A player that the host cannot hear may still be feeding the spectators.
    const live = !this.over || neighbours.some((n) => this.#view(n).have.max > this.last!);
    this.#intake.step(live);
    const { pulls } = this.#intake;
    if (live && !pulls) this.#parent.step(neighbours);
    else this.#parent.leave();
    this.giver.step();
    this.#gaps.step(neighbours, this.#missing(), pulls ? this.#cadence.rate : 0);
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
    this.#cadence.blockCame(block.number, block.time, block.bytes.length);
    if (this.top > top) this.#parent.advanced();
    for (const neighbour of this.#home.neighbours.values()) {
      try {
        this.#check(neighbour, this.#view(neighbour));
      } catch {
        this.#home.ban(neighbour); // and not whoever has brought the block
      }
    }
    this.step();
  }

  /** Returns the wanted blocks that will not come live. */
  #missing(): BlockSet {
    // The last block lets the last link be checked, and that opens all the others.
    const last = this.last ?? 0, wanted = this.wanted.union(BlockSet.span(Math.max(last, this.released + 1), last));
    const { pulls, first, asked } = this.#intake, top = Math.max(pulls ? Math.min(this.top, first - 1) : this.top, last);
    return wanted.intersect(BlockSet.span(1, top)).minus(this.have).minus(asked);
  }
}

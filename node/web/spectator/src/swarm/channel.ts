// One channel's neighbours, and what is exchanged with them.

import type { Connection } from "@libp2p/interface";
import { isSigned, tag, u64be, utf8, Offence } from "../format/bytes.ts";
import type { Play } from "../format/play.ts";
import { type Line, maxControl } from "../net/line.ts";
import type { Server } from "../net/routes.ts";
import type { Uplink } from "../net/uplink.ts";
import { CalleeWelcomeSchema, CallerJoinSchema, type News, type Pulse } from "../pb/gossip_pb.ts";
import { now, pause } from "../time.ts";
import { Feed, type FeedHome } from "./feed.ts";
import { Finder } from "./finder.ts";
import { Neighbour, type Tidings } from "./neighbour.ts";
import { serveBulk, serveLive, servePull } from "./serve.ts";
import type { Swarm } from "./swarm.ts";

const tick = 250;
/** How long a channel goes without a pulse or a key before it seeks help. */
const overdue = 4500;
const usualRoom = 8;
const mostRoom = 16;
/** A new neighbour has new budgets and no bars, so a caller becomes one only once in so long. */
const rejoinGap = 10_000;

export class Channel implements FeedHome {
  readonly swarm: Swarm;
  readonly name: string;
  readonly signal: AbortSignal;
  /** By peer id. */
  readonly neighbours = new Map<string, Neighbour>();
  readonly #feeds = new Map<bigint, Feed>();
  readonly #finder = new Finder(this);
  readonly #joinedAt = new WeakMap<Connection, number>();
  #pulse: Pulse | undefined;
  #pulseAt = -Infinity;
  #aliveAt = now();

  constructor(swarm: Swarm, name: string, signal: AbortSignal) {
    this.swarm = swarm;
    this.name = name;
    this.signal = signal;
  }

  /** Takes the decisions that depend on time, until the signal aborts. */
  async run(): Promise<never> {
    for (; ; await pause(tick, this.signal)) {
      this.#finder.step();
      for (const feed of this.#feeds.values()) feed.step();
      for (const neighbour of this.neighbours.values()) {
        neighbour.wake();
        this.swarm.compareLogs(neighbour);
      }
    }
  }

  get paused(): boolean {
    return this.#pulse?.paused === true && now() - this.#pulseAt < overdue;
  }

  get lead(): number {
    return this.swarm.terms.leadMs;
  }

  get uplink(): Uplink {
    return this.swarm.venue.node.uplink;
  }

  get hasPages(): boolean {
    return this.pages.length > 0 || this.#finder.meeting;
  }

  get pages(): Neighbour[] {
    return [...this.neighbours.values()].filter((neighbour) => !neighbour.server);
  }

  /** Whether the neighbours that we have are failing us. */
  get starved(): boolean {
    return now() - this.#aliveAt > overdue || [...this.#feeds.values()].some((feed) => feed.starved);
  }

  get hasRoom(): boolean {
    return this.uploads() && this.pages.length < mostRoom;
  }

  uses(neighbour: Neighbour): boolean {
    return [...this.#feeds.values()].some((feed) => feed.uses(neighbour));
  }

  uploads(): boolean {
    return this.swarm.venue.uploading;
  }

  keyCame(): void {
    this.#aliveAt = now();
  }

  ban(neighbour: Neighbour): void {
    this.swarm.venue.node.ban(neighbour.id);
  }

  call<T>(to: Neighbour, lane: string, signal: AbortSignal, talk: (line: Line) => Promise<T>): Promise<T> {
    return this.swarm.call(to.line.connection, lane, this.name, signal, (line) => this.#beside(to, line, talk));
  }

  /** Receives a play until the signal aborts. */
  receive(play: Play, signal: AbortSignal): Feed {
    const feed = new Feed(play, this.swarm.venue.pass.secret, this, signal);
    this.#feeds.set(play.mark, feed);
    signal.addEventListener("abort", () => this.#feeds.delete(play.mark));
    feed.step();
    return feed;
  }

  async answer(lane: string, line: Line): Promise<void> {
    if (lane === "mesh") return this.#welcome(line);
    const neighbour = this.neighbours.get(line.connection.remotePeer.toString());
    if (!neighbour) return line.refuse("the caller is no neighbour");
    const find = (play: bigint): Feed | undefined => (this.uploads() ? this.#feeds.get(play) : undefined);
    return this.#beside(neighbour, line, () => (lane === "live" ? serveLive : lane === "pull" ? servePull : serveBulk)(line, neighbour, find));
  }

  /** Makes a neighbour of a line's other end, unless the two have called each other at once and the other lane stands. */
  add(line: Line, server: Server | undefined, dialled: boolean): Neighbour | undefined {
    const name = line.connection.remotePeer.toString(), other = this.neighbours.get(name);
    if (other && other.dialled !== dialled && other.dialled === this.swarm.venue.node.id.toString() < name) return undefined;
    other?.line.abort();
    const neighbour = new Neighbour(line, server, dialled, (to) => this.#tell(to));
    this.neighbours.set(name, neighbour);
    return neighbour;
  }

  /** Exchanges news with a neighbour, until either end gives up. */
  async converse(neighbour: Neighbour): Promise<void> {
    try {
      this.swarm.compareLogs(neighbour);
      await neighbour.listen((news) => this.#hear(neighbour, news));
    } finally {
      if (this.neighbours.get(neighbour.id.toString()) === neighbour) this.neighbours.delete(neighbour.id.toString());
    }
  }

  /** Each of a neighbour's lanes ends with its mesh lane. */
  #beside<T>(neighbour: Neighbour, line: Line, talk: (line: Line) => Promise<T>): Promise<T> {
    if (neighbour.line.signal.aborted) line.abort();
    neighbour.line.signal.addEventListener("abort", () => line.abort(), { signal: line.signal });
    return talk(line);
  }

  async #welcome(line: Line): Promise<void> {
    const request = await line.receive(CallerJoinSchema, maxControl);
    const rested = now() - (this.#joinedAt.get(line.connection) ?? -Infinity) > rejoinGap;
    const fits = request.page && !request.visit && rested && this.hasRoom && (request.needy || this.pages.length < usualRoom);
    const neighbour = fits ? this.add(line, undefined, false) : undefined;
    if (neighbour) this.#joinedAt.set(line.connection, now());
    line.send(CalleeWelcomeSchema, { accepted: neighbour !== undefined, logHead: BigInt(this.swarm.log.head) });
    this.signal.addEventListener("abort", () => line.abort(), { signal: line.signal });
    await (neighbour ? this.converse(neighbour) : line.close());
  }

  #hear(from: Neighbour, news: News): void {
    from.logHead = Math.max(from.logHead, Number(news.logHead));
    this.swarm.compareLogs(from);
    if (from.server && news.watching !== undefined) this.swarm.count(news.watching);
    if (news.pulse) this.#hearPulse(from, news.pulse);
    // Each play is heard of once, since its feed then thinks everything over.
    for (const [mark, play] of new Map(news.plays.map((each) => [each.play, each]))) this.#feeds.get(mark)?.hear(from, play);
    for (const boxed of news.chat) this.swarm.hearChat?.(boxed, from);
  }

  #hearPulse(from: Neighbour, pulse: Pulse): void {
    const newest = this.#pulse?.unixMs ?? 0n, { venue, admission, log } = this.swarm;
    if (pulse.unixMs > from.pulseTime) from.pulseTime = pulse.unixMs;
    if (pulse.unixMs === newest) from.usefulAt = now();
    if (pulse.unixMs <= newest) return;
    const signed = [tag("pulse"), admission.match, u64be(pulse.unixMs), u64be(pulse.logHead), Uint8Array.of(Number(pulse.paused)), utf8(this.name)];
    if (!isSigned(venue.pass.hostKey, pulse.signature, ...signed)) throw new Offence("a pulse that is not signed by the host");
    [this.#pulse, this.#pulseAt, from.usefulAt] = [pulse, now(), now()];
    // Neighbours that pass on the pulse and withhold the log are of no use.
    if (pulse.logHead <= log.head) this.#aliveAt = now();
    for (const neighbour of this.neighbours.values()) neighbour.wake();
  }

  #tell(to: Neighbour): Tidings | undefined {
    const plays = [...this.#feeds.values()].flatMap((feed) => feed.tell(to) ?? []), gives = this.uploads() && !to.server;
    const { head } = this.swarm.log, logHead = head > Math.max(to.logHead, to.toldHead) ? (to.toldHead = head) : 0;
    const pulse = gives && this.#pulse && this.#pulse.unixMs > to.pulseTime && now() - this.#pulseAt < 3000 ? this.#pulse : undefined;
    if (pulse) to.pulseTime = pulse.unixMs;
    return plays.length > 0 || logHead > 0 || pulse ? { plays, logHead: BigInt(logHead), pulse } : undefined;
  }
}

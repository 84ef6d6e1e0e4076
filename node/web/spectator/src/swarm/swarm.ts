// A spectator's part in one match: its log, and its channels.

import { fromBinary } from "@bufbuild/protobuf";
import type { Connection } from "@libp2p/interface";
import { equal } from "../format/bytes.ts";
import { type Facts, Log } from "../format/log.ts";
import type { Play } from "../format/play.ts";
import { type Line, maxRequest } from "../net/line.ts";
import { type Server, serverOf } from "../net/routes.ts";
import { RelaySchema } from "../pb/gossip_pb.ts";
import { CalleeLogSchema, CallerSyncSchema } from "../pb/log_pb.ts";
import { Programme } from "../programme.ts";
import { Shared } from "../shared.ts";
import { Source, isTournament } from "../source.ts";
import { Bell, inBackground, pause, within } from "../time.ts";
import { Channel } from "./channel.ts";
import type { Feed } from "./feed.ts";
import type { Neighbour } from "./neighbour.ts";

const maxLog = 16 << 20;
const maxEntries = 257;
/** The next relay or the host is asked too, if one has not answered in so long. */
const patience = 1500;
/** Another page gets so long for its log. What has come by then is kept. */
const pagesTime = 10_000;

export class Swarm extends Source {
  readonly log = new Log(this.terms.id, this.venue.pass.hostKey);
  /** Takes each message of the chat that a neighbour brings. A tournament's matches have none. */
  hearChat: ((boxed: Uint8Array, from: Neighbour) => void) | undefined;
  readonly #channels = new Shared<Channel>(this.signal, 3000);
  /** A match's news comes through a channel, so the last one that was attended stays open. */
  #kept: { seat: string; life: AbortController } | undefined;
  /** Whose log is being fetched. No page can keep an introducer waiting. */
  readonly #syncing = new Set<"page" | "introducer">();
  readonly #synced = new Bell();

  get facts(): Facts {
    return this.log.facts;
  }

  get introducers(): Server[] {
    return [...this.venue.relays, this.venue.host];
  }

  /** Those of all channels. */
  get everyNeighbour(): Neighbour[] {
    return this.#channels.values().flatMap((channel) => [...channel.neighbours.values()]);
  }

  /** How many other pages and how many introducers are neighbours, in all channels. */
  get neighbours(): { pages: number; servers: number } {
    const all = this.everyNeighbour, servers = all.filter((n) => n.server).length;
    return { pages: all.length - servers, servers };
  }

  async run(): Promise<void> {
    this.venue.node.serve(this.admission, (lane, channel, line) => this.#answer(lane, channel, line), this.signal);
    for (let turn = Math.floor(Math.random() * Math.max(this.venue.relays.length, 1)); !this.ready && !this.deleted; turn++) {
      this.askForLog(this.introducers[turn % this.introducers.length]!);
      await pause(patience, this.signal, this.#synced);
    }
    // A viewer that is waiting for the facts has its turn first.
    await pause(100, this.signal);
    for (const programme = new Programme(this); !this.deleted; await pause(Infinity, this.signal, this.#synced)) {
      const { seats } = programme;
      if (!this.#kept || (this.#kept.seat !== "" && !seats.includes(this.#kept.seat))) this.#keep(seats[0] ?? "");
    }
  }

  askForLog(server: Server): void {
    this.venue.node.connect(server).then((connection) => this.#sync(connection, true)).catch((error: unknown) => this.failed(server, error));
  }

  attend(seat: string, signal: AbortSignal): void {
    this.#channel(seat, signal);
    this.#keep(seat);
  }

  receive(play: Play, signal: AbortSignal): Feed {
    return this.#channel(play.opening.seat, signal).receive(play, signal);
  }

  /** Fetches what a neighbour's log has beyond ours. */
  compareLogs(neighbour: Neighbour): void {
    const kind = neighbour.server ? "introducer" : "page", had = this.log.head;
    if (this.#syncing.has(kind) || this.#syncing.has("introducer") || neighbour.logHead <= had || neighbour.logBar.holds) return;
    this.#syncing.add(kind);
    const life = within(this.signal), timer = neighbour.server ? undefined : setTimeout(() => life.abort(), pagesTime);
    inBackground(this.#sync(neighbour.line.connection, neighbour.server !== undefined, life.signal).finally(() => {
      clearTimeout(timer);
      life.abort();
      this.#syncing.delete(kind);
      if (this.log.head === had) return neighbour.logBar.fail(1000, 30_000);
      neighbour.logBar.clear();
      this.compareLogs(neighbour);
    }));
  }

  /** Asks an introducer for the host's time again. */
  async checkClock(): Promise<void> {
    const { introducers } = this, server = introducers[Math.floor(Math.random() * introducers.length)]!;
    await this.#sync(await this.venue.node.connect(server), true);
  }

  #keep(seat: string): void {
    const life = within(this.signal);
    this.#channel(seat, life.signal);
    this.#kept?.life.abort();
    this.#kept = { seat, life };
  }

  #channel(seat: string, signal: AbortSignal): Channel {
    const name = this.terms.sameGame || isTournament(this.terms) ? "" : seat;
    return this.#channels.use(name, signal, (life) => {
      const channel = new Channel(this, name, life);
      inBackground(channel.run());
      return channel;
    });
  }

  async #sync(connection: Connection, isServer: boolean, signal = this.signal): Promise<void> {
    for (let more = true; more; ) {
      more = await this.call(connection, "log", "", signal, async (line) => {
        line.send(CallerSyncSchema, { head: BigInt(this.log.head), mark: this.log.mark, pages: true });
        const reply = await line.receive(CalleeLogSchema, maxLog);
        if (isServer) this.met(reply.unixMs, reply.watching);
        return reply.entries.slice(0, maxEntries).filter((entry) => this.log.add(entry)).length > 0 && reply.more;
      });
    }
    if (this.log.head === 0) return;
    this.ready = true;
    if (equal(this.terms.id, this.venue.pass.terms.id)) this.#readRelays();
    for (const neighbour of this.everyNeighbour) neighbour.wake();
    this.#synced.ring();
    this.changed.ring();
  }

  #readRelays(): void {
    const listed = [...this.facts].filter(([key]) => key.startsWith("relay/")).map(([, fact]) => fromBinary(RelaySchema, fact.value));
    this.venue.relays = listed.filter((relay) => relay.certs.length > 0).map((relay) => serverOf(relay.key, relay.addrs, relay.certs));
  }

  async #answer(lane: string, name: string, line: Line): Promise<void> {
    if (lane !== "log") return this.#channels.get(name)?.answer(lane, line) ?? line.refuse("it does not follow that seat");
    const request = await line.receive(CallerSyncSchema, maxRequest), caller = line.connection.remotePeer;
    const neighbour = this.#channels.values().map((channel) => channel.neighbours.get(caller.toString())).find((found) => found);
    if (!neighbour && !this.introducers.some((server) => server.id.equals(caller))) return line.refuse("the caller is no neighbour");
    const entries = this.log.after(Number(request.head));
    neighbour?.points.charge(4 + Math.min(entries.length, maxEntries) / 4);
    line.send(CalleeLogSchema, { entries: entries.slice(0, maxEntries), more: entries.length > maxEntries });
    await line.close();
  }
}

import { Cast } from "./cast.ts";
import type { Chat } from "./chat/chat.ts";
import { Room } from "./chat/room.ts";
import { Talk } from "./chat/talk.ts";
import { InvalidError, UnreachableError } from "./errors.ts";
import { hex } from "./format/bytes.ts";
import { parseTicket, sameName } from "./format/ticket.ts";
import { Match, type MatchInfo, describe } from "./match.ts";
import { Node } from "./net/node.ts";
import { serverOf } from "./net/routes.ts";
import type { Terms } from "./pb/node_pb.ts";
import { Shared } from "./shared.ts";
import { type Source, type Venue, isTournament } from "./source.ts";
import { Swarm } from "./swarm/swarm.ts";
import { Bell, inBackground, now, pause, within } from "./time.ts";

export interface JoinOptions {
  /** With false, the page takes blocks, keys and lines of chat, and passes none on. */
  upload?: boolean;
  /** The address of the host's public page, which takes WebSockets behind a proxy with TLS. It is where this module came from, if it is left out. */
  publicPage?: string | URL;
  /** Closes the spectator. */
  signal?: AbortSignal;
}

/** Nobody has answered a first call for so long. */
const joinTime = 20_000;

/** One peer, for all the matches of a ticket. */
export class Spectator {
  readonly chat: Chat;
  /** @internal */
  readonly root: Match;
  readonly #venue: Venue;
  readonly #changed = new Bell();
  readonly #matches: Shared<Match>;

  private constructor(venue: Venue) {
    this.#venue = venue;
    this.#matches = new Shared(venue.node.signal, 5000);
    this.root = this.#start(venue.pass.terms, venue.node.signal);
    const { source } = this.root;
    this.chat = source instanceof Swarm ? new Room(source) : new Talk(source as Cast);
  }

  /** Returns once the match's log has come. The ticket is a spectator's or a caster's, or any text that holds one. */
  static async join(ticket: string, options: JoinOptions = {}): Promise<Spectator> {
    const pass = parseTicket(ticket), host = serverOf(pass.hostKey, pass.hostAddrs, pass.certs);
    const page = new URL("peer", options.publicPage ?? import.meta.url);
    if (page.protocol.startsWith("http")) host.sockets.push(page.href.replace(/^http/, "ws"));
    const relays = pass.relays.filter((relay) => relay.certs.length > 0).map((relay) => serverOf(relay.key, relay.addrs, relay.certs));
    const spectator = new Spectator({ node: await Node.start(), pass, host, relays, uploading: options.upload ?? true, clockOffset: 0 });
    const { signal } = spectator.#venue.node, leave = (): void => inBackground(spectator.close());
    options.signal?.addEventListener("abort", leave, { signal });
    try {
      options.signal?.throwIfAborted();
      await ready(spectator.root.source, signal, joinTime);
    } catch (error) {
      leave();
      throw error;
    }
    return spectator;
  }

  /** Undefined if the ticket is of one match that stands alone. */
  get tournament(): MatchInfo | undefined {
    return isTournament(this.#venue.pass.terms) ? this.root.info : undefined;
  }

  /** Oldest first. A later pairing or a score tells a result. */
  get matches(): MatchInfo[] {
    const { source, programme, info } = this.root;
    if (!isTournament(source.terms)) return [info];
    return programme.pairings.map(({ terms, match, billing, rounds, voids, createdUnixMs }) => ({
      ...describe(source, terms, { seats: match?.seats ?? [], closed: match?.closed === true }, billing,
        rounds.filter((round) => !voids.some(({ seat, number }) => seat === round.seat && number === round.number))),
      opened: new Date(Number(createdUnixMs) - source.venue.clockOffset),
    }));
  }

  /** The name on a caster's ticket. */
  get caster(): string | undefined {
    return this.#venue.pass.seat?.name;
  }

  /** How many people are watching, why the host is out of touch if it is, and how many neighbours there are of each kind. */
  get status(): { audience: number; problem: string | undefined; pages: number; servers: number } {
    const sources = [this.root, ...this.#matches.values()].map((match) => match.source);
    const counts = sources.filter((source) => source instanceof Swarm).map((swarm) => swarm.neighbours);
    return {
      audience: this.root.source.audience, problem: sources.find((source) => source.problem)?.problem,
      pages: Math.max(0, ...counts.map(({ pages }) => pages)), servers: Math.max(0, ...counts.map(({ servers }) => servers)),
    };
  }

  get uploading(): boolean {
    return this.#venue.uploading;
  }

  set uploading(uploading: boolean) {
    this.#venue.uploading = uploading;
  }

  /** Calls the listener whenever a match, a round or the status may have changed. Returns what stops that. */
  onChange(listener: () => void): () => void {
    return this.#changed.listen(listener);
  }

  /**
   * Waits for a match to be listed, and joins it until the signal aborts. With no name it is the
   * ticket's own, or else the one on the air, or else the next.
   */
  async match(name?: string, signal: AbortSignal = this.#venue.node.signal): Promise<Match> {
    const { pass, node } = this.#venue, wanted = name ?? (pass.match || undefined), life = within(signal);
    if (!isTournament(pass.terms)) {
      if (wanted !== undefined && !sameName(wanted, pass.terms.name)) throw new InvalidError(`the ticket is of the match ${pass.terms.name} alone`);
      return this.root;
    }
    node.signal.addEventListener("abort", () => life.abort(node.signal.reason), { signal: life.signal });
    for (const { programme, source } = this.root; ; await pause(Infinity, life.signal, source.changed)) {
      const all = programme.pairings, open = all.filter((pairing) => !pairing.match?.closed);
      const found = wanted === undefined ? open.find((pairing) => pairing.rounds.length > 0) ?? open[0] ?? (programme.closed ? all.at(-1) : undefined)
        : all.find((pairing) => sameName(pairing.terms.name, wanted));
      if (found) {
        const match = this.#matches.use(hex(found.terms.id), life.signal, (shared) => this.#start(found.terms, shared));
        await ready(match.source, life.signal, Infinity);
        return match;
      }
      if (source.refusal) throw source.refusal;
      if (programme.closed || programme.deleted) throw new InvalidError(`the tournament is over, and has no ${wanted === undefined ? "match" : "such match"}`);
    }
  }

  close(): Promise<void> {
    return this.#venue.node.stop();
  }

  #start(terms: Terms, signal: AbortSignal): Match {
    const source = new (this.#venue.pass.seat ? Cast : Swarm)(this.#venue, terms, signal);
    source.changed.listen(() => this.#changed.ring());
    inBackground(source.run());
    return new Match(source);
  }
}

async function ready(source: Source, signal: AbortSignal, patience: number): Promise<void> {
  for (const began = now(); !source.ready; await pause(1000, signal, source.changed)) {
    if (source.deleted) throw new InvalidError("the match has been deleted: ask the organiser what takes its place");
    if (source.refusal) throw source.refusal;
    if (now() - began > patience) throw new UnreachableError(`${source.problem ?? "the host cannot be reached"}; check that it is running, and try again`);
  }
}

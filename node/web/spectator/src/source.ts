// What a match is to a page, whether it comes from a swarm or, for a caster, from the host alone.

import type { Connection } from "@libp2p/interface";
import { InvalidError } from "./errors.ts";
import { derive, equal, none } from "./format/bytes.ts";
import type { Facts } from "./format/log.ts";
import type { Play } from "./format/play.ts";
import type { Pass } from "./format/ticket.ts";
import { type Line, Refusal } from "./net/line.ts";
import type { Admission, Node } from "./net/node.ts";
import type { Server } from "./net/routes.ts";
import type { Terms } from "./pb/node_pb.ts";
import type { Copy } from "./swarm/copy.ts";
import { Bell } from "./time.ts";

/** What all the matches of one ticket share. */
export interface Venue {
  readonly node: Node;
  readonly pass: Pass;
  readonly host: Server;
  /** Those of the ticket, and then of its log. */
  relays: Server[];
  uploading: boolean;
  /** How far the host's wall clock is ahead of ours. */
  clockOffset: number;
}

export const isTournament = (terms: Terms): boolean => equal(terms.tournamentId, terms.id);

export abstract class Source {
  readonly venue: Venue;
  readonly terms: Terms;
  readonly admission: Admission;
  readonly signal: AbortSignal;
  /** Rings when a fact changes, or any of what follows. */
  readonly changed = new Bell();
  /** Whether the facts have come. */
  ready = false;
  deleted = false;
  /** Why the last call failed, until one succeeds. */
  problem: string | undefined;
  /** A refusal that is final. */
  refusal: InvalidError | undefined;
  audience = 0;

  constructor(venue: Venue, terms: Terms, signal: AbortSignal) {
    const key = derive(venue.pass.secret, none, "admission");
    this.venue = venue;
    this.terms = terms;
    this.signal = signal;
    this.admission = { match: terms.id, key: equal(terms.id, venue.pass.terms.id) ? key : derive(key, terms.id, "match") };
  }

  abstract get facts(): Facts;

  /** Keeps the facts up to date, until the signal aborts. */
  abstract run(): Promise<void>;

  /** Makes ready for a seat's plays, until the signal aborts. */
  abstract attend(seat: string, signal: AbortSignal): void;

  /** Receives a play until the signal aborts. */
  abstract receive(play: Play, signal: AbortSignal): Copy;

  get hostTime(): number {
    return Date.now() + this.venue.clockOffset;
  }

  call<T>(connection: Connection, lane: string, channel: string, signal: AbortSignal, talk: (line: Line) => Promise<T>): Promise<T> {
    return this.venue.node.call(connection, this.admission, lane, channel, signal, talk);
  }

  /** Notes an introducer's answer. */
  met(unixMs: bigint, watching: number | undefined): void {
    if (unixMs > 0) this.venue.clockOffset = Number(unixMs) - Date.now();
    this.problem = undefined;
    this.count(watching ?? this.audience);
  }

  count(watching: number): void {
    this.audience = watching;
    this.changed.ring();
  }

  /** Notes why a call on an introducer has failed. A relay's word settles nothing. */
  failed(server: Server, error: unknown): void {
    if (server !== this.venue.host) return;
    if (error instanceof Refusal && error.words.deleted) this.deleted = true;
    else if (error instanceof Refusal && error.words.final) this.refusal = new InvalidError(`the host refuses: ${error.message}`);
    this.problem = error instanceof Refusal ? `the host says: ${error.message}` : "the host cannot be reached";
    this.changed.ring();
  }
}

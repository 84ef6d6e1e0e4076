// Reads a match's facts.

import { type DescMessage, type MessageShape, fromBinary } from "@bufbuild/protobuf";
import { equal, hex } from "./format/bytes.ts";
import type { Fact } from "./format/log.ts";
import { isSound } from "./format/ticket.ts";
import { type Rules, RulesSchema } from "./pb/chat_pb.ts";
import { type Billing, BillingSchema, MatchFactSchema, type MemberFact, MemberFactSchema, type Pairing, PairingSchema, type RoundFact, RoundFactSchema, type Terms } from "./pb/node_pb.ts";
import type { Source } from "./source.ts";

/** A round or a play, and when the host last spoke of it. */
export type Listing = RoundFact & { listed: number };

const decoded = new WeakMap<Fact, unknown>();

export class Programme {
  readonly #source: Source;

  constructor(source: Source) {
    this.#source = source;
  }

  get seats(): string[] {
    return this.#read("match", MatchFactSchema)?.seats ?? [];
  }

  get closed(): boolean {
    return this.#read("match", MatchFactSchema)?.closed === true;
  }

  get deleted(): boolean {
    return this.#source.deleted || this.#read("match", MatchFactSchema)?.deleted === true;
  }

  get billing(): Billing | undefined {
    return this.#read("billing", BillingSchema);
  }

  get chatRules(): Rules | undefined {
    return this.#read("chat", RulesSchema);
  }

  /** The names of the roster's seats and casters. */
  get officials(): string[] {
    return ["member/seat/", "member/caster/"].flatMap((prefix) => this.#under(prefix, MemberFactSchema)).map(({ name }) => name);
  }

  member(kind: "chat" | "caster", name: string): MemberFact | undefined {
    return this.#read(`member/${kind}/${name}`, MemberFactSchema);
  }

  /** A tournament's matches, oldest first. */
  get pairings(): (Pairing & { terms: Terms })[] {
    return this.#under("match/", PairingSchema)
      .filter((pairing): pairing is Pairing & { terms: Terms; listed: number } => pairing.terms !== undefined && isSound(pairing.terms) && !pairing.match?.deleted)
      .sort((a, b) => Number(a.createdUnixMs - b.createdUnixMs));
  }

  get rounds(): Listing[] {
    return this.#under("round/", RoundFactSchema);
  }

  /** The same listing is returned for as long as it stands. A same-game round's seat is empty. */
  round(seat: string, number: number): Listing | undefined {
    return this.#read(`round/${seat}/${number}`, RoundFactSchema);
  }

  /** Returns what is now said of a seat's play, under whatever number. */
  listingOf(earlier: Listing): Listing | undefined {
    const there = this.round(earlier.seat, earlier.number);
    return there && equal(there.opening, earlier.opening) ? there : this.rounds.find((round) => equal(round.opening, earlier.opening));
  }

  /** Returns one play of a same-game round. */
  play(id: Uint8Array): Listing | undefined {
    const end = `/${hex(id.subarray(0, 8))}`, key = [...this.#source.facts.keys()].find((key) => key.startsWith("play/") && key.endsWith(end));
    return key === undefined ? undefined : this.#read(key, RoundFactSchema);
  }

  isVoid(seat: string, number: number): boolean {
    return this.#source.facts.has(`void/${seat}/${number}`);
  }

  /** Returns the round that is on the air, or else the next; in a closed match, the first. */
  current(seat: string): number {
    for (let number = 1, first = 0; ; number++) {
      if (this.isVoid(seat, number)) continue;
      const round = this.round(seat, number);
      if (!round?.end) return !round && this.closed && first > 0 ? first : number;
      first ||= number;
    }
  }

  #under<Schema extends DescMessage>(prefix: string, schema: Schema): (MessageShape<Schema> & { listed: number })[] {
    return [...this.#source.facts.keys()].filter((key) => key.startsWith(prefix)).map((key) => this.#read(key, schema)!);
  }

  #read<Schema extends DescMessage>(key: string, schema: Schema): (MessageShape<Schema> & { listed: number }) | undefined {
    const fact = this.#source.facts.get(key);
    if (fact && !decoded.has(fact)) decoded.set(fact, { ...fromBinary(schema, fact.value), listed: fact.hostTime });
    return fact && (decoded.get(fact) as MessageShape<Schema> & { listed: number });
  }
}

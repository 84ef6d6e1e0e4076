// A caster's part in one match. It talks to the host alone, and passes nothing on.

import { ed25519 } from "@noble/curves/ed25519.js";
import { Offence, concat, tag } from "./format/bytes.ts";
import { type Facts, amend } from "./format/log.ts";
import { type Play, maxBlock } from "./format/play.ts";
import { BlockSet } from "./format/set.ts";
import { type Line, maxControl } from "./net/line.ts";
import { CalleeLogSchema, CallerSyncSchema } from "./pb/log_pb.ts";
import { type CastFact, CasterWantsSchema, HostCastSchema } from "./pb/node_pb.ts";
import { Source } from "./source.ts";
import { Copy } from "./swarm/copy.ts";
import { Bell, inBackground, pause } from "./time.ts";

const heartbeat = 500;

/** A play whose blocks each come with their own key. */
class CastCopy extends Copy {
  /** The host sends a block once to each number, so a copy that has forgotten one takes a new number. */
  number = 0n;
  held = false;
  sent = BlockSet.empty;
  readonly #keys = new Map<number, Uint8Array>();
  #told = 0;

  constructor(play: Play, wanted: Bell) {
    super(play);
    this.asked.listen(() => {
      if (this.stale || this.missing.min !== this.#told) wanted.ring();
    });
  }

  get paused(): boolean {
    return this.held;
  }

  get missing(): BlockSet {
    return this.wanted.intersect(BlockSet.span(1, this.top)).minus(this.have);
  }

  get stale(): boolean {
    return this.number === 0n || this.missing.intersect(this.sent).min > 0;
  }

  key(block: number): Uint8Array | undefined {
    return this.#keys.get(block);
  }

  protected forgot(block: number): void {
    this.#keys.delete(block);
  }

  /** With live, the host starts at its newest block. */
  wants(): { copy: bigint; play: Uint8Array; blocks: bigint[]; live: boolean } {
    const coming = this.top > 0 ? BlockSet.span(this.top + 1, this.play.length) : BlockSet.empty;
    this.#told = this.missing.min;
    return { copy: this.number, play: this.play.id, blocks: this.missing.abridged(16).union(coming).pack(), live: this.top === 0 };
  }

  take(bytes: Uint8Array, key: Uint8Array): void {
    const block = this.play.verify(bytes);
    if (key.length !== 32) throw new Offence("a key that makes no sense");
    this.sent = this.sent.union(BlockSet.span(block.number, block.number));
    this.#keys.set(block.number, key);
    this.keep(block);
    if (block.number > this.released) this.release(block.number);
  }
}

export class Cast extends Source {
  readonly facts: Facts = new Map();
  readonly #copies = new Set<CastCopy>();
  readonly #wanted = new Bell();
  #numbers = 0n;

  /** Shows the host that this peer holds the caster's ticket. */
  get proof(): { name: string; signature: Uint8Array } {
    const { pass, node } = this.venue, { name, key } = pass.seat!;
    return { name, signature: ed25519.sign(concat(tag("caster"), this.terms.id, node.key.publicKey.raw), key) };
  }

  async run(): Promise<void> {
    const { node, host } = this.venue;
    for (; !this.deleted && !this.refusal; await pause(1000, this.signal)) {
      try {
        const connection = await node.connect(host);
        // The log is of spectators' time, and is asked only for the host's clock.
        await this.call(connection, "log", "", this.signal, async (line) => {
          line.send(CallerSyncSchema, { head: 1n << 62n, pages: true });
          this.met((await line.receive(CalleeLogSchema, 16 << 20)).unixMs, undefined);
        });
        await this.call(connection, "cast", "", this.signal, (line) => this.#listen(line));
      } catch (error) {
        this.failed(host, error);
      }
    }
  }

  attend(): void {}

  receive(play: Play, signal: AbortSignal): Copy {
    const copy = new CastCopy(play, this.#wanted);
    this.#copies.add(copy);
    signal.addEventListener("abort", () => this.#copies.delete(copy));
    this.#wanted.ring();
    return copy;
  }

  async #listen(line: Line): Promise<never> {
    line.send(CasterWantsSchema, { proof: this.proof });
    inBackground(this.#speak(line));
    for (let facts: CastFact[] = [], first = true; ; ) {
      const message = await line.receive(HostCastSchema, maxControl + maxBlock);
      facts.push(...message.facts);
      if (message.factsDone) {
        if (first) this.facts.clear();
        amend(this.facts, facts);
        [facts, first, this.ready] = [[], false, true];
        this.changed.ring();
      } else if (message.block.length > 0) {
        for (const copy of this.#copies) if (copy.number === message.copy) copy.take(message.block, message.key);
      } else if (message.facts.length === 0) {
        for (const copy of this.#copies) copy.held = message.paused.includes(copy.number);
        if (message.audience !== this.audience) this.count(message.audience);
      }
    }
  }

  async #speak(line: Line): Promise<never> {
    for (; ; await pause(heartbeat, line.signal, this.#wanted)) {
      for (const copy of this.#copies) if (copy.stale) [copy.number, copy.sent] = [++this.#numbers, BlockSet.empty];
      line.send(CasterWantsSchema, { wants: [...this.#copies].map((copy) => copy.wants()) });
      await pause(20, line.signal);
    }
  }
}

// Keeps a page in the host's roster.

import { ed25519 } from "@noble/curves/ed25519.js";
import { hexToBytes } from "@noble/hashes/utils.js";
import { InvalidError, UnreachableError } from "../errors.ts";
import { equal } from "../format/bytes.ts";
import { Refusal, answerTime, encode } from "../net/line.ts";
import { HostMemberSchema, MemberCallSchema, MemberRequestSchema } from "../pb/chat_pb.ts";
import type { MemberFact } from "../pb/node_pb.ts";
import { Programme } from "../programme.ts";
import type { Source } from "../source.ts";
import { now, pause } from "../time.ts";
import { maxSigned, sign } from "./wire.ts";

export const joinTime = 30_000;
export const renewal = 240_000;
const retry = 20_000;

export const isPresent = (who: MemberFact | undefined, key: Uint8Array): who is MemberFact => who !== undefined && !who.left && equal(who.key, key);

/** Spreads the calls of members who came at once. */
const jitter = (ms: number): number => ms * (0.75 + Math.random() / 2);

export class Membership {
  readonly name: string;
  readonly seed: Uint8Array;
  readonly key: Uint8Array;
  readonly #source: Source;

  constructor(source: Source, name: string, seed: string) {
    this.#source = source;
    this.name = name;
    this.seed = hexToBytes(seed);
    this.key = ed25519.getPublicKey(this.seed);
  }

  get listed(): boolean {
    return isPresent(new Programme(this.#source).member("chat", this.name), this.key);
  }

  /** After a reload the roster still has the member, and the host is not needed. */
  async enrol(signal: AbortSignal): Promise<void> {
    for (const began = now(); !this.listed; ) {
      if (now() - began > joinTime) throw new UnreachableError(`the host has not let ${this.name} into the chat: try again later`);
      if (!(await this.#ask(signal))) await pause(jitter(2000), signal);
    }
  }

  /** Renews the membership, and takes it again if it lapses, until the signal aborts or the host refuses. */
  async keep(signal: AbortSignal, first: number): Promise<never> {
    for (let due = now() + jitter(first); ; ) {
      while (this.listed && now() < due) await pause(due - now(), signal, this.#source.changed);
      const done = await this.#ask(signal);
      due = done ? now() + jitter(renewal) : 0;
      await pause(done ? 1000 : jitter(retry), signal);
    }
  }

  /** Asks the host to list the member, or to list it as left. */
  async call(leave: boolean): Promise<void> {
    const source = this.#source, { node, host } = source.venue;
    await source.call(await node.connect(host), "member", "", source.signal, async (line) => {
      line.send(MemberCallSchema, { signed: sign("member", this.seed, source.terms.id, encode(MemberRequestSchema, { name: this.name, leave })) });
      source.met((await line.receive(HostMemberSchema, maxSigned)).unixMs, undefined);
    });
  }

  /** Reports whether the host has agreed, and our own roster shows it. */
  async #ask(signal: AbortSignal): Promise<boolean> {
    try {
      await this.call(false);
    } catch (error) {
      if (error instanceof Refusal && error.words.final) throw new InvalidError(error.message);
      return false;
    }
    for (const until = now() + answerTime; !this.listed && now() < until; ) await pause(until - now(), signal, this.#source.changed);
    return this.listed;
  }
}

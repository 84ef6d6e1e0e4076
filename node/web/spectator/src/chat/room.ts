// The spectators' channel. Its messages ride in the news between neighbours, and each page judges them itself.

import { create } from "@bufbuild/protobuf";
import { InvalidError, UnreachableError } from "../errors.ts";
import { Offence, box, derive, hash, hex, markOf, none, unbox } from "../format/bytes.ts";
import { encode } from "../net/line.ts";
import { type Said, SaidSchema } from "../pb/chat_pb.ts";
import { Programme } from "../programme.ts";
import type { Neighbour } from "../swarm/neighbour.ts";
import type { Swarm } from "../swarm/swarm.ts";
import { Bar, inBackground, now, pause, within } from "../time.ts";
import { Chat, type ChatStatus, tooFast } from "./chat.ts";
import { Floor, type Moment } from "./floor.ts";
import { Keepsake } from "./keepsake.ts";
import { Membership, isPresent, renewal } from "./membership.ts";
import { outline } from "./names.ts";
import { type Words, open, sign } from "./wire.ts";

const maxName = 32;
/** Above the messages that the chat lets through while one is live. */
const maxSeen = 512;
/** A message that has overtaken the log is held for so long. A quarter of those held may be from one neighbour. */
const earlyHold = 3000;
const maxEarly = 64;
const clockRecheck = 40_000;

interface Arrival {
  boxed: Uint8Array;
  size: number;
  key: Uint8Array;
  said: Said;
  from: Neighbour;
  at: number;
}

export class Room extends Chat {
  readonly #swarm: Swarm;
  readonly #programme: Programme;
  readonly #topicKey: Uint8Array;
  readonly #keepsake: Keepsake;
  readonly #floor = new Floor();
  readonly #opened = now();
  /** The marks of the latest boxes, oldest first. */
  readonly #seen = new Set<bigint>();
  readonly #clockBar = new Bar();
  #early: Arrival[] = [];
  #member: Membership | undefined;
  /** Set from the start of joining until the membership ends. */
  #stay: AbortController | undefined;

  constructor(swarm: Swarm) {
    super();
    this.#swarm = swarm;
    this.#programme = new Programme(swarm);
    this.#topicKey = derive(swarm.admission.key, none, "topic");
    this.#keepsake = new Keepsake(swarm.terms.id);
    swarm.hearChat = (boxed, from) => this.#hear(boxed, from);
    swarm.changed.listen(() => {
      for (const arrival of this.#held().splice(0)) this.#judge(arrival);
      this.changed.ring();
    });
  }

  get status(): ChatStatus {
    const name = this.#member?.name ?? "", rules = this.#programme.chatRules;
    return { name, keptName: this.#keepsake.read().name, muted: this.#programme.member("chat", name)?.muted === true, slow: rules?.slowMs ?? 0, closed: rules?.closed === true };
  }

  async join(wanted: string): Promise<void> {
    const name = wanted.trim();
    if (name === this.#member?.name) return;
    if (this.#stay) throw new InvalidError("this page has joined the chat, or is joining it: leave first");
    // The host knows the other rules for names.
    if (name === "" || [...name].length > maxName) throw new InvalidError(`a name has 1 to ${maxName} characters: choose another`);
    const stay = (this.#stay = within(this.#swarm.signal)), member = new Membership(this.#swarm, name, this.#keepsake.write({}).seed), { listed } = member;
    const end = (): void => {
      if (this.#stay === stay) this.#end();
    };
    try {
      await member.enrol(stay.signal);
      stay.signal.throwIfAborted();
    } catch (error) {
      end();
      throw error;
    }
    this.#member = member;
    this.#keepsake.write({ name });
    inBackground(member.keep(stay.signal, listed ? 0 : renewal).finally(end));
    this.changed.ring();
  }

  leave(): void {
    if (this.#member) inBackground(this.#member.call(true)); // or else it lapses
    if (this.#keepsake.read().name !== "") this.#keepsake.write({ name: "" });
    this.#end();
  }

  /** Holds our own message to the same rules as anybody's, so that we hear of a refusal. */
  protected send(words: Words): void {
    const member = this.#member!, neighbours = this.#swarm.everyNeighbour;
    if (!member.listed) throw new UnreachableError("the host has lost touch with this member: say it again once that is mended");
    const moment = this.#moment, said = create(SaidSchema, { ...words, from: member.name, unixMs: BigInt(moment.host) });
    const signed = sign("chat", member.seed, this.#swarm.terms.id, encode(SaidSchema, said)), { lineMs } = this.#keepsake.read();
    if (lineMs > 0) this.#floor.note(hex(member.key), lineMs, moment);
    // One who must wait in any case is told that, and not to try again in a moment.
    if (neighbours.length === 0 && !this.#slowed(said, member.key, moment)) throw new UnreachableError("no other node is connected, so nobody would hear that: say it again in a moment");
    const objection = this.#admit(said, member.key, signed.length, moment);
    if (objection) throw new InvalidError(objection);
    if (!said.typing) this.#keepsake.write({ lineMs: moment.host });
    const boxed = box(this.#topicKey, signed);
    this.#isNew(boxed);
    for (const neighbour of neighbours) neighbour.post(boxed);
    this.show(said, this.#shownName(said.from));
  }

  get #moment(): Moment {
    return { host: this.#swarm.hostTime, listening: now() - this.#opened };
  }

  #end(): void {
    this.#stay?.abort(new InvalidError("the page has left the chat"));
    this.#stay = this.#member = undefined;
    this.changed.ring();
  }

  #isNew(boxed: Uint8Array): boolean {
    const mark = markOf(hash(boxed));
    if (this.#seen.has(mark)) return false;
    if (this.#seen.add(mark).size > maxSeen) this.#seen.delete(this.#seen.values().next().value!);
    return true;
  }

  #hear(boxed: Uint8Array, from: Neighbour): void {
    if (!this.#isNew(boxed)) return;
    let signed: Uint8Array;
    try {
      signed = unbox(this.#topicKey, boxed);
    } catch {
      throw new Offence("a chat message that is not of this match");
    }
    const message = open(signed, this.#swarm.terms.id);
    // The copy lets go of the frame that it came in.
    if (message) this.#judge({ ...message, boxed: boxed.slice(), size: signed.length, from, at: now() });
  }

  #held(): Arrival[] {
    return (this.#early = this.#early.filter(({ at }) => now() - at <= earlyHold));
  }

  #judge(arrival: Arrival): void {
    const { said, key, from } = arrival, who = this.#programme.member("chat", said.from);
    if (!isPresent(who, key)) {
      const held = this.#held();
      if (held.length < maxEarly && held.filter((other) => other.from === from).length < maxEarly / 4) held.push(arrival);
      return;
    }
    if (who.muted || this.#admit(said, key, arrival.size, this.#moment)) return;
    if (this.#swarm.venue.uploading) for (const neighbour of this.#swarm.everyNeighbour) if (neighbour !== from) neighbour.post(arrival.boxed);
    this.show(said, this.#shownName(said.from));
  }

  /** Returns why a line comes too soon after its speaker's last, if it does. */
  #slowed(said: Said, key: Uint8Array, moment: Moment): string | undefined {
    const slow = this.#programme.chatRules?.slowMs ?? 0, wait = said.typing ? 0 : this.#floor.wait(hex(key), Number(said.unixMs), slow, moment);
    return wait > 0 ? `the organiser has slowed the chat to one line every ${slow / 1000} s: wait ${Math.ceil(wait / 1000)} s, and say it again` : undefined;
  }

  /** Returns why a message is not let through, if it is not. */
  #admit(said: Said, key: Uint8Array, size: number, moment: Moment): string | undefined {
    const slowed = this.#slowed(said, key, moment);
    if (slowed) return slowed;
    const objection = this.#floor.admit(said, hex(key), size, moment);
    if (objection === "untimely") this.#doubtClock();
    return objection && { untimely: "the message is not live", "too fast": tooFast, busy: "the chat is at its limit for the match: wait ten seconds, and say it again" }[objection];
  }

  /** If the host's clock has been set, everybody doubts at once, so the calls are spread. */
  #doubtClock(): void {
    if (this.#clockBar.holds) return;
    this.#clockBar.fail(clockRecheck, clockRecheck);
    inBackground(pause(Math.random() * 5000, this.#swarm.signal).then(() => this.#swarm.checkClock()));
  }

  #shownName(name: string): string {
    const { seats, officials } = this.#programme, shape = outline(name);
    return ["host", "delaycast", ...seats, ...officials].some((other) => outline(other) === shape) ? `${name}: spectator` : name;
  }
}

// The casters' channel: a line to the host, which passes messages between them.

import { InvalidError, UnreachableError } from "../errors.ts";
import type { Cast } from "../cast.ts";
import { type Line, Refusal } from "../net/line.ts";
import { TalkSchema } from "../pb/chat_pb.ts";
import { CasterProofSchema } from "../pb/node_pb.ts";
import { Programme } from "../programme.ts";
import { inBackground, now, pause } from "../time.ts";
import { Chat, type ChatMessage, type ChatStatus } from "./chat.ts";
import { joinTime } from "./membership.ts";
import { type Words, check, maxSigned } from "./wire.ts";

/** Under the protocol's 1.5 s, since a hidden tab's timers come up to a second late. */
const heartbeat = 500;
const outOfTouch = "the casters' chat goes through the host, which is out of touch: try again later";

export class Talk extends Chat {
  readonly #cast: Cast;
  #running = false;
  #joined = false;
  /** Set while the host has us. Nothing waits to be said later. */
  #line: Line | undefined;
  #refusal: InvalidError | undefined;

  constructor(cast: Cast) {
    super();
    this.#cast = cast;
    cast.changed.listen(() => this.changed.ring());
  }

  get status(): ChatStatus {
    const { name } = this.#cast.venue.pass.seat!;
    return { name: this.#joined ? name : "", keptName: name, muted: new Programme(this.#cast).member("caster", name)?.muted === true, slow: 0, closed: false };
  }

  async join(): Promise<void> {
    this.#connect();
    for (const began = now(); !this.#line; await pause(1000, this.#cast.signal, this.changed)) {
      if (this.#refusal) throw this.#refusal;
      if (now() - began > joinTime) throw new UnreachableError(outOfTouch);
    }
    this.#joined = true;
    this.changed.ring();
  }

  leave(): void {
    this.#joined = false;
    this.changed.ring();
  }

  override onMessage(listener: (message: ChatMessage) => void): () => void {
    this.#connect();
    return super.onMessage(listener);
  }

  protected send(said: Words): void {
    if (!this.#line) throw this.#refusal ?? new UnreachableError(outOfTouch);
    this.#line.send(TalkSchema, { said });
  }

  /** A page that never listens or joins takes none of its ticket's lines. */
  #connect(): void {
    if (!this.#running) inBackground(this.#run());
    this.#running = true;
  }

  async #run(): Promise<void> {
    const cast = this.#cast, { node, host } = cast.venue;
    for (; !this.#refusal; await pause(1000, cast.signal)) {
      try {
        await cast.call(await node.connect(host), "talk", "", cast.signal, (line) => this.#listen(line));
      } catch (error) {
        if (error instanceof Refusal && error.words.final) this.#refusal = new InvalidError(`the host refuses: ${error.message}`);
      }
      this.#line = undefined;
    }
  }

  async #listen(line: Line): Promise<never> {
    line.send(CasterProofSchema, this.#cast.proof);
    inBackground(beat(line));
    for (;;) {
      const { said } = await line.receive(TalkSchema, maxSigned);
      if (!this.#line) {
        this.#line = line;
        this.changed.ring();
      }
      if (!said) continue;
      check(said);
      this.show(said, said.from);
    }
  }
}

async function beat(line: Line): Promise<never> {
  for (; ; line.send(TalkSchema, {})) await pause(heartbeat, line.signal);
}

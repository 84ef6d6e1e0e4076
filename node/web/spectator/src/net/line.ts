import { type DescMessage, type MessageInitShape, type MessageShape, create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { BinaryWriter } from "@bufbuild/protobuf/wire";
import type { Connection, Stream } from "@libp2p/interface";
import { Uint8ArrayList } from "uint8arraylist";
import { Offence } from "../format/bytes.ts";
import { type Refusal as Words, RefusalSchema } from "../pb/gossip_pb.ts";
import { Bell, inBackground, now, pause, within } from "../time.ts";
import type { Pipe } from "./pipe.ts";

export const maxRequest = 1 << 10;
export const maxControl = 64 << 10;
/** How long a peer that owes an answer may be silent. */
export const answerTime = 4000;
/** More than the largest frame. A peer that has sent so much unasked, or has left it untaken, is cut off. */
const maxWaiting = 17 << 20;

/** A peer's word that ends a lane. */
export class Refusal extends Error {
  readonly words: Words;

  constructor(words: Words) {
    super(words.reason);
    this.words = words;
  }
}

/** The other end has said nothing for too long, so the connection may be dead. */
export class Silence extends Error {}

/** The other end has closed the lane between two frames. */
export class Ended extends Error {}

export const encode = <Schema extends DescMessage>(schema: Schema, message: MessageInitShape<Schema>): Uint8Array => toBinary(schema, create(schema, message));

export const frameOf = (payload: Uint8Array, refusal = false): Uint8Array => new BinaryWriter().uint32(2 * payload.length + Number(refusal)).raw(payload).finish();

/** A lane's stream, which carries frames. */
export class Line {
  readonly connection: Connection;
  /** How many bytes have come. */
  received = 0;
  /** Rings when some have, and at the end. */
  readonly moved = new Bell();
  readonly #stream: Stream;
  readonly #life: AbortController;
  readonly #buffer = new Uint8ArrayList();
  #ended = false;

  /** The line is reset when the signal aborts. */
  constructor(stream: Stream, connection: Connection, signal: AbortSignal) {
    this.connection = connection;
    this.#stream = stream;
    this.#life = within(signal);
    this.signal.addEventListener("abort", () => stream.abort(new Error("the line is given up")));
    stream.addEventListener("message", ({ data }) => {
      this.#buffer.append(data);
      this.received += data.byteLength;
      if (this.#buffer.byteLength > maxWaiting) this.abort();
      this.moved.ring();
    });
    // What has come before is handed over in a microtask.
    const end = (): void => queueMicrotask(() => queueMicrotask(() => {
      this.#ended = true;
      this.moved.ring();
    }));
    stream.addEventListener("remoteCloseWrite", end);
    stream.addEventListener("close", end);
    if (this.signal.aborted) stream.abort(new Error("the line is given up"));
    if (stream.status !== "open" || stream.remoteWriteStatus === "closed") end();
  }

  /** Aborts when the line is over at our end. */
  get signal(): AbortSignal {
    return this.#life.signal;
  }

  /** Whether the other end has yet to take much of what was sent. */
  get congested(): boolean {
    return this.#stream.writableNeedsDrain;
  }

  /** How many bytes have come and have not been read. */
  get waiting(): number {
    return this.#buffer.byteLength;
  }

  send<Schema extends DescMessage>(schema: Schema, message: MessageInitShape<Schema>): void {
    this.sendFrame(encode(schema, message));
  }

  sendFrame(payload: Uint8Array, refusal = false): void {
    this.write(frameOf(payload, refusal));
  }

  /** Sends bytes as they are. A line that takes no more is ended, which its reader then finds. */
  write(bytes: Uint8Array): void {
    if (this.#stream.writeBufferLength > maxWaiting) this.abort();
    else if (this.#stream.writeStatus === "writable") this.#stream.send(bytes);
  }

  async receive<Schema extends DescMessage>(schema: Schema, limit: number, patience = answerTime): Promise<MessageShape<Schema>> {
    return decode(schema, await this.receiveFrame(limit, patience));
  }

  async receiveFrame(limit: number, patience = answerTime): Promise<Uint8Array> {
    let header = 0, at = 0;
    for (let more = true; more; at++) {
      if (at === 5) throw new Offence("an oversized frame");
      await this.#fill(at + 1, patience);
      header += (this.#buffer.get(at) & 0x7f) * 128 ** at;
      more = this.#buffer.get(at) > 0x7f;
    }
    const length = Math.floor(header / 2), refusal = header % 2 === 1;
    if (length > (refusal ? maxRequest : limit)) throw new Offence("an oversized frame");
    await this.#fill(at + length, patience);
    const payload = this.#buffer.slice(at, at + length);
    this.#buffer.consume(at + length);
    if (refusal) throw new Refusal(decode(RefusalSchema, payload));
    return payload;
  }

  refuse(reason: string): Promise<void> {
    this.sendFrame(encode(RefusalSchema, { reason }), true);
    return this.close();
  }

  /** Lets what has been sent arrive. The other end has little more to say. */
  async close(): Promise<void> {
    inBackground(this.#stream.close());
    await this.#fill(maxControl, answerTime).catch(() => undefined);
    this.abort();
  }

  abort(): void {
    this.#life.abort(new Error("the line is closed"));
  }

  /** Gives the rest of the line to a connection that runs through it. */
  pipe(): Pipe {
    return {
      send: (bytes) => this.write(bytes),
      close: () => this.abort(),
      read: (onData, onEnd) => {
        const drain = (): void => {
          const bytes = this.#buffer.slice();
          this.#buffer.consume(bytes.length);
          onData(bytes);
          if (this.#ended) this.abort();
        };
        this.moved.listen(drain);
        this.signal.addEventListener("abort", onEnd);
        drain();
      },
    };
  }

  async #fill(size: number, patience: number): Promise<void> {
    for (let heardAt = now(), had = this.received; this.#buffer.byteLength < size; ) {
      if (this.received > had) [heardAt, had] = [now(), this.received];
      if (this.#ended) throw this.#buffer.byteLength === 0 ? new Ended("the lane is closed") : new Error("the lane is cut");
      if (now() - heardAt >= patience) throw new Silence("no answer");
      await pause(heardAt + patience - now(), this.signal, this.moved);
    }
  }
}

export function decode<Schema extends DescMessage>(schema: Schema, bytes: Uint8Array): MessageShape<Schema> {
  try {
    return fromBinary(schema, bytes, { readUnknownFields: false });
  } catch {
    throw new Offence("a malformed message");
  }
}

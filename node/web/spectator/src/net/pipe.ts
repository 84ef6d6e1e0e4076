// Anything that carries bytes in order, as libp2p takes it. Noise and yamux then run over it.

import type { Logger, MessageStreamDirection } from "@libp2p/interface";
import { AbstractMultiaddrConnection, type SendResult } from "@libp2p/utils";
import { multiaddr } from "@multiformats/multiaddr";
import type { Uint8ArrayList } from "uint8arraylist";

/** The other end sets yamux's windows, so one that leaves so many bytes untaken is cut off. */
const maxUnsent = 8 << 20;

export interface Pipe {
  send(bytes: Uint8Array): void;
  close(): void;
  /** Is called once, before any byte can have been lost. */
  read(onData: (bytes: Uint8Array) => void, onEnd: () => void): void;
}

/** Returns a WebSocket or a data channel as a pipe, once it is open. */
export function pipeOf(socket: WebSocket | RTCDataChannel, signal: AbortSignal, close = (): void => socket.close()): Promise<Pipe> {
  const events: EventTarget = socket, early: Uint8Array[] = [];
  let take = (bytes: Uint8Array): void => void early.push(bytes);
  socket.binaryType = "arraybuffer";
  events.addEventListener("message", (event) => {
    const { data } = event as MessageEvent<unknown>;
    if (data instanceof ArrayBuffer) take(new Uint8Array(data));
  });
  return new Promise((resolve, reject) => {
    const fail = (): void => {
      close();
      reject(new Error("no answer"));
    };
    signal.addEventListener("abort", fail);
    events.addEventListener("close", fail);
    events.addEventListener("open", () => {
      signal.removeEventListener("abort", fail);
      resolve({
        close,
        send: (bytes) => (socket.bufferedAmount > maxUnsent ? close() : socket.send(bytes as Uint8Array<ArrayBuffer>)),
        read(onData, onEnd) {
          early.splice(0).forEach((take = onData));
          events.addEventListener("close", onEnd);
        },
      });
    });
  });
}

/** It never pushes back, since yamux's windows do. */
export class PipeConnection extends AbstractMultiaddrConnection {
  readonly #pipe: Pipe;

  constructor(pipe: Pipe, direction: MessageStreamDirection, log: Logger) {
    super({ remoteAddr: multiaddr("/webrtc"), direction, log, maxMessageSize: 16 << 10 });
    this.#pipe = pipe;
    pipe.read((bytes) => this.onData(bytes), () => this.onTransportClosed());
  }

  sendData(data: Uint8ArrayList): SendResult {
    this.#pipe.send(data.subarray());
    return { sentBytes: data.byteLength, canSendMore: true };
  }

  sendClose(): Promise<void> {
    return Promise.resolve(this.#pipe.close());
  }

  sendReset(): void {
    this.#pipe.close();
  }

  sendPause(): void {}

  sendResume(): void {}
}

// Tells the sender of a line how much has come, so that it sends more.

import type { MessageInitShape } from "@bufbuild/protobuf";
import { CallerReceiptSchema } from "../pb/bulk_pb.ts";
import type { Line } from "./line.ts";

/** A receipt waits for so many bytes, for so many milliseconds, since each takes from our uplink. */
const sparingBytes = 4 << 10;
const sparingWait = 20;

export type Want = Pick<MessageInitShape<typeof CallerReceiptSchema>, "want" | "withinMs" | "urgent">;

export class Receipts {
  readonly #line: Line;
  #told = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(line: Line) {
    this.#line = line;
    line.moved.listen(() => {
      // A hidden tab's timers come up to a second late.
      if (line.received - this.#told >= sparingBytes || globalThis.document?.hidden) this.send();
      else this.#timer ??= setTimeout(() => this.send(), sparingWait);
    });
  }

  /** Sends one now, if there is anything to say. */
  send(want?: Want): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (want || this.#line.received > this.#told) this.#line.send(CallerReceiptSchema, { ...want, received: BigInt((this.#told = this.#line.received)) });
  }
}

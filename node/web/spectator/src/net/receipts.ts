// Tells the sender of a line how much has come, so that it sends more.

import type { MessageInitShape } from "@bufbuild/protobuf";
import { CallerReceiptSchema } from "../pb/bulk_pb.ts";
import { now } from "../time.ts";
import type { Line } from "./line.ts";

/** Each receipt takes from our uplink, so the next follows after so many bytes or so many milliseconds. */
const sparingBytes = 4 << 10;
const sparingWait = 12;

export type Want = Pick<MessageInitShape<typeof CallerReceiptSchema>, "want" | "withinMs" | "urgent">;

export class Receipts {
  readonly #line: Line;
  #told = 0;
  #toldAt = -Infinity;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(line: Line) {
    this.#line = line;
    line.moved.listen(() => {
      const wait = this.#toldAt + sparingWait - now();
      // A hidden tab's timers come up to a second late.
      if (wait <= 0 || line.received - this.#told >= sparingBytes || globalThis.document?.hidden) this.send();
      else this.#timer ??= setTimeout(() => this.send(), wait);
    });
  }

  /** Sends one now, if there is anything to say. */
  send(want?: Want): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!want && this.#line.received === this.#told) return;
    [this.#told, this.#toldAt] = [this.#line.received, now()];
    this.#line.send(CallerReceiptSchema, { ...want, received: BigInt(this.#told) });
  }
}

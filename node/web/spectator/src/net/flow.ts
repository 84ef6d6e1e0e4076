// Sends blocks on a line as fast as the other end's receipts allow.

import { Offence } from "../format/bytes.ts";
import { type CallerReceipt, CallerReceiptSchema } from "../pb/bulk_pb.ts";
import { Bell, now, pause } from "../time.ts";
import { type Line, frameOf, maxRequest } from "./line.ts";
import type { Load, Uplink } from "./uplink.ts";
import { SendWindow } from "./window.ts";

/** How long a peer may leave bytes without a receipt. */
const receiptPatience = 10_000;

export class Flow {
  /** The room in the uplink that the bytes under way have. */
  load: Load | undefined;
  readonly #line: Line;
  readonly #uplink: Uplink;
  readonly #window = new SendWindow();
  readonly #moved = new Bell();
  /** For each slice that has not wholly been received: the offset after it, its time, and what had been received by then. */
  readonly #marks: { end: number; at: number; received: number }[] = [];
  #sent = 0;
  #received = 0;
  #deadline: ReturnType<typeof setTimeout> | undefined;

  constructor(line: Line, uplink: Uplink) {
    this.#line = line;
    this.#uplink = uplink;
    line.signal.addEventListener("abort", () => {
      clearTimeout(this.#deadline);
      uplink.senders.delete(this);
      uplink.lost(this.#sent - this.#received);
      uplink.release(this.load);
    });
  }

  /** Reads receipts until the line ends. Each must bring news, or a want that accept takes, so that their number is bounded. */
  async listen(accept: (receipt: CallerReceipt) => boolean): Promise<never> {
    for (;;) {
      const receipt = await this.#line.receive(CallerReceiptSchema, maxRequest, Infinity);
      this.#line.signal.throwIfAborted();
      const moved = this.#confirm(Number(receipt.received));
      if (receipt.want.length > 0 ? !accept(receipt) : !moved) throw new Offence("a receipt that makes no sense");
    }
  }

  /** Returns when the last slice of a frame has left. */
  async send(payload: Uint8Array): Promise<void> {
    for (let rest = frameOf(payload); rest.length > 0; ) {
      this.#line.signal.throwIfAborted();
      const slice = rest.subarray(0, this.#window.room(this.#sent - this.#received));
      if (slice.length === 0) {
        await pause(Infinity, this.#line.signal, this.#moved);
        continue;
      }
      if (this.#sent === this.#received) this.#expectReceipt();
      this.#marks.push({ end: (this.#sent += slice.length), at: now(), received: this.#received });
      this.#uplink.sent(slice.length);
      this.#line.write(slice);
      rest = rest.subarray(slice.length);
    }
  }

  #confirm(total: number): boolean {
    const size = total - this.#received;
    if (size <= 0 || total > this.#sent) return false;
    const last = this.#marks.find(({ end }) => end >= total)!;
    this.#marks.splice(0, this.#marks.indexOf(last) + Number(last.end === total));
    this.#window.sample(now() - last.at, total - last.received, this.#uplink.share);
    this.#received = total;
    clearTimeout(this.#deadline);
    if (total < this.#sent) this.#expectReceipt();
    else this.#uplink.senders.delete(this);
    this.#uplink.delivered(size, this.load);
    this.#moved.ring();
    return true;
  }

  #expectReceipt(): void {
    this.#uplink.senders.add(this);
    this.#deadline = setTimeout(() => this.#line.abort(), receiptPatience);
  }
}

// Reads a Slippi file as it grows, and keeps only its newest frames.

import { concat } from "../../format/bytes.ts";

export const slpMark = "{U\x03raw[$U#l";
export const keptFrames = 512;
const maxItems = 32;
const [sizesEvent, startEvent, postFrameEvent, endEvent, itemEvent] = [0x35, 0x36, 0x38, 0x39, 0x3b];

export interface Setup {
  stage: number;
  /** What the timer starts at, or 0 if it does not count down. */
  seconds: number;
  players: { port: number; character: number; team: number | undefined; name: string }[];
}

export interface Body {
  x: number;
  y: number;
  facing: number;
  action: number;
  damage: number;
  shield: number;
  stocks: number;
}

export interface Frame {
  number: number;
  /** By port. A follower's is 4 further on. */
  bodies: (Body | undefined)[];
  items: Map<number, { x: number; y: number }>;
}

function float(event: DataView, at: number): number {
  return Math.min(Math.max(event.getFloat32(at) || 0, -9999), 9999);
}

function text(event: DataView, at: number, length: number): string {
  if (at + length > event.byteLength) return "";
  return new TextDecoder("shift_jis").decode(new Uint8Array(event.buffer, event.byteOffset + at, length)).split("\0")[0]!.normalize("NFKC");
}

export class Slp {
  setup: Setup | undefined;
  /** The first frame is -123. */
  newest = -124;
  ended = false;
  /** How many bytes its whole events have. */
  length = 0;
  readonly #frames: Frame[] = [];
  readonly #sizes = new Map<number, number>();
  /** At most one event, which has 64 KiB. */
  #rest: Uint8Array = new Uint8Array();
  #toSkip = slpMark.length + 4;

  frame(number: number): Frame | undefined {
    const frame = this.#frames[number & (keptFrames - 1)];
    return frame?.number === number ? frame : undefined;
  }

  take(data: Uint8Array): void {
    if (this.ended) return;
    const bytes = concat(this.#rest, data);
    let at = Math.min(this.#toSkip, bytes.length);
    for (this.#toSkip -= at; !this.ended && at + 1 < bytes.length; ) {
      const kind = bytes[at]!, size = kind === sizesEvent && this.#sizes.size === 0 ? bytes[at + 1] : this.#sizes.get(kind);
      if (size === undefined) throw new Error("it has an event of an unknown kind");
      if (at + 1 + size > bytes.length) break;
      try {
        this.#read(kind, new DataView(bytes.buffer, bytes.byteOffset + at, 1 + size));
      } catch (error) {
        throw error instanceof RangeError ? new Error("it has an event that is too short") : error;
      }
      at += 1 + size;
      this.length += 1 + size;
    }
    this.#rest = this.ended ? new Uint8Array() : bytes.slice(at);
  }

  #read(kind: number, event: DataView): void {
    if (kind === sizesEvent) {
      for (let at = 2; at + 3 <= event.byteLength; at += 3) this.#sizes.set(event.getUint8(at), event.getUint16(at + 1));
    } else if (kind === startEvent) {
      const players = [0, 1, 2, 3].filter((port) => event.getUint8(0x66 + 0x24 * port) !== 3).map((port) => ({
        port, character: event.getUint8(0x65 + 0x24 * port), team: event.getUint8(0xd) ? event.getUint8(0x6e + 0x24 * port) : undefined,
        name: text(event, 0x1a5 + 0x1f * port, 0x1f) || text(event, 0x161 + 0x10 * port, 0x10),
      }));
      this.setup = { stage: event.getUint16(0x13), seconds: (event.getUint8(5) & 3) === 2 ? event.getUint32(0x15) : 0, players };
    } else if (kind === postFrameEvent) {
      this.#frameOf(event).bodies[(event.getUint8(5) & 3) + (event.getUint8(6) ? 4 : 0)] = {
        x: float(event, 0xa), y: float(event, 0xe), facing: float(event, 0x12) < 0 ? -1 : 1, action: event.getUint16(8),
        damage: float(event, 0x16), shield: float(event, 0x1a), stocks: event.getUint8(0x21),
      };
    } else if (kind === itemEvent) {
      const { items } = this.#frameOf(event);
      if (items.size < maxItems) items.set(event.getUint32(0x22), { x: float(event, 0x14), y: float(event, 0x18) });
    } else if (kind === endEvent) {
      this.ended = true;
    }
  }

  /** A frame that was rolled back is written over. */
  #frameOf(event: DataView): Frame {
    const number = event.getInt32(1);
    this.newest = Math.max(this.newest, number);
    return (this.#frames[number & (keptFrames - 1)] = this.frame(number) ?? { number, bodies: [], items: new Map() });
  }
}

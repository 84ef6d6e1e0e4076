import { Decompress } from "fzstd";
import { concat, viewOf } from "./bytes.ts";

const limit = 2 ** 20;

/** Unpacks a payload, whose size and window are at most 1 MiB. */
export function unpack(packed: Uint8Array): Uint8Array {
  if (packed.length === 0) return packed;
  checkFrame(packed);
  const parts: Uint8Array[] = [];
  let size = 0;
  new Decompress((part) => {
    if ((size += part.length) > limit) throw new Error("a block holds over 1 MiB");
    parts.push(part);
  }).push(packed, true);
  return concat(...parts);
}

/** The library sets aside whatever a frame's header asks for, so there must be just one, and a modest one (RFC 8878). */
function checkFrame(packed: Uint8Array): void {
  const view = viewOf(packed), flags = view.getUint8(4), single = (flags & 0x20) !== 0;
  const sizeBytes = [single ? 1 : 0, 2, 4, 8][flags >> 6]!;
  let at = single ? 5 : 6;
  const size = packed.subarray(at, (at += sizeBytes)).reduceRight((sum, byte) => sum * 256 + byte, 0);
  const sound = view.getUint32(0, true) === 0xfd2fb528 && (flags & 3) === 0 && size <= limit && (single || view.getUint8(5) <= 10 << 3);
  for (let last = false; sound && !last; ) {
    const header = view.getUint16(at, true) | (view.getUint8(at + 2) << 16);
    last = (header & 1) === 1;
    at += 3 + ((header & 6) === 2 ? 1 : header >> 3);
  }
  if (!sound || at + (flags & 4) !== packed.length) throw new Error("a block is not packed as it should be");
}

import { concat } from "../src/format/bytes.ts";

/** A zstd frame that holds its bytes as they are. */
export const packed = (bytes) => concat(Uint8Array.of(0x28, 0xb5, 0x2f, 0xfd, 0, 8, (bytes.length << 3) | 1, bytes.length >> 5, 0), bytes);

import { concat } from "../src/format/bytes.ts";

/** A zstd frame that holds up to 128 KiB as they are. */
export const packed = (bytes) => concat(Uint8Array.of(0x28, 0xb5, 0x2f, 0xfd, 0, 0x38, (bytes.length << 3) | 1, bytes.length >> 5, bytes.length >> 13), bytes);

// The notation of the protocol's page.

import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { ed25519 } from "@noble/curves/ed25519.js";
import { bytesToNumberLE, equalBytes } from "@noble/curves/utils.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256, sha512 } from "@noble/hashes/sha2.js";
import { concatBytes, randomBytes, utf8ToBytes } from "@noble/hashes/utils.js";

export { equalBytes as equal } from "@noble/ciphers/utils.js";
export { bytesToHex as hex, concatBytes as concat, utf8ToBytes as utf8 } from "@noble/hashes/utils.js";

export const none = new Uint8Array();

export const tag = (name: string): Uint8Array => utf8ToBytes(`delaycast/1/${name}`);

export const hash = (...parts: Uint8Array[]): Uint8Array => sha256(concatBytes(...parts));

export const derive = (secret: Uint8Array, salt: Uint8Array, name: string): Uint8Array => hkdf(sha256, secret, salt, tag(name), 32);

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);

export function u64be(n: number | bigint): Uint8Array {
  const bytes = new Uint8Array(8);
  viewOf(bytes).setBigUint64(0, BigInt(n));
  return bytes;
}

/** The first 8 bytes of a hash, by which plays, blocks and entries are named. */
export const markOf = (digest: Uint8Array): bigint => viewOf(digest).getBigUint64(0, true);

/**
 * Checks exactly as the protocol says. The library's own check multiplies by the cofactor and refuses small keys, so
 * a signer could make what pages take and other nodes refuse, or the reverse, and have them ban one another.
 */
export function isSigned(key: Uint8Array, signature: Uint8Array, ...parts: Uint8Array[]): boolean {
  const { Point } = ed25519, r = signature.subarray(0, 32), s = bytesToNumberLE(signature.subarray(32));
  if (signature.length !== 64 || s >= Point.Fn.ORDER) return false;
  const k = bytesToNumberLE(sha512(concatBytes(r, key, ...parts))) % Point.Fn.ORDER;
  try {
    return equalBytes(Point.BASE.multiplyUnsafe(s).subtract(Point.fromBytes(key, true).multiplyUnsafe(k)).toBytes(), r);
  } catch {
    return false; // the key is no point
  }
}

export function box(key: Uint8Array, plain: Uint8Array): Uint8Array {
  const nonce = randomBytes(12);
  return concatBytes(nonce, chacha20poly1305(key, nonce).encrypt(plain));
}

/** Throws if the box is not that key's. */
export const unbox = (key: Uint8Array, box: Uint8Array): Uint8Array => chacha20poly1305(key, box.subarray(0, 12)).decrypt(box.subarray(12));

/** What a peer has done to be banned. */
export class Offence extends Error {}

import { hmac } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concat, tag } from "../format/bytes.ts";

/** Shows that a caller holds a ticket. It names both ends' peer ids, so the callee cannot use it anywhere else. */
export const proofOf = (admissionKey: Uint8Array, caller: Uint8Array, callee: Uint8Array): Uint8Array =>
  hmac(sha256, admissionKey, concat(tag("proof"), caller, callee)).subarray(0, 16);

// A member's signed messages.

import { type MessageInitShape, fromBinary } from "@bufbuild/protobuf";
import { ed25519 } from "@noble/curves/ed25519.js";
import { Offence, concat, equal, isSigned, tag } from "../format/bytes.ts";
import { encode } from "../net/line.ts";
import { type Said, SaidSchema } from "../pb/chat_pb.ts";

export const maxText = 500;
export const maxSigned = 2560;
const headSize = 96;
const farthest = 2 ** 31 - 1;

export type Words = Pick<MessageInitShape<typeof SaidSchema>, "text" | "typing">;

export const sign = (purpose: "chat" | "member", seed: Uint8Array, match: Uint8Array, body: Uint8Array): Uint8Array =>
  concat(ed25519.getPublicKey(seed), ed25519.sign(concat(tag(purpose), match, body), seed), body);

/**
 * Throws an {@link Offence} for what every node refuses. Returns nothing for a body that we would have written
 * otherwise: decoders differ on such bytes, so a member could use them to have honest peers ban one another.
 */
export function open(signed: Uint8Array, match: Uint8Array): { key: Uint8Array; said: Said } | undefined {
  const key = signed.slice(0, 32), body = signed.subarray(headSize);
  if (signed.length < headSize || signed.length > maxSigned || !isSigned(key, signed.subarray(32, headSize), tag("chat"), match, body)) {
    throw new Offence("a chat message that its sender did not sign");
  }
  let said: Said;
  try {
    said = fromBinary(SaidSchema, body, { readUnknownFields: false });
  } catch {
    return undefined;
  }
  if (!equal(encode(SaidSchema, said), body)) return undefined;
  check(said);
  return { key, said };
}

/** Throws an {@link Offence} for a message that is wrong whoever sends it, and whenever. */
export function check({ text, typing, marker }: Said): void {
  const onMap = !marker || (Math.abs(marker.x) <= farthest && Math.abs(marker.y) <= farthest);
  if ([...text].length > maxText || (typing && (text !== "" || marker)) || !onMap) throw new Offence("a chat message that is out of bounds");
}

/** Returns anybody's words as one line without control characters. */
export const plainLine = (text: string): string => text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, " ").trim();

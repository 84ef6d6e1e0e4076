import { fromBinary } from "@bufbuild/protobuf";
import { buf as crc32 } from "crc-32";
import { base32 } from "multiformats/bases/base32";
import { InvalidError } from "../errors.ts";
import { type Terms, type Ticket, TicketSchema } from "../pb/node_pb.ts";
import { concat, utf8, viewOf } from "./bytes.ts";

/** A ticket that a page can use. Only a caster's has a seat. */
export type Pass = Ticket & { terms: Terms };

const prefix = /dc-(?:tournament)?(watch|player|caster|relay|front)-/g;
const maxText = 1 << 20;
const hour = 3_600_000;

/** Leaves of a text what can be part of a ticket, as mail and chat have wrapped it. */
const clean = (text: string): string =>
  text
    .replace(/<\/?(?:br|wbr|p|div|span|b|i|em|strong|code|pre|tt)\b[^<>]{0,200}>|&(?:nbsp|quot|shy|lt|gt);|\\[nrt]/gi, "")
    .replace(/[\p{P}\p{S}]?\r?\n[\s\p{P}\p{S}]{0,16}/gu, (gap) => (/^\p{Pd}/u.test(gap) ? "-\n" : ""))
    .replace(/[\p{Pd}\u2212]/gu, "-")
    .replace(/[\s\p{Cc}\p{Cf}\p{Quotation_Mark}`<>]/gu, "")
    .toLowerCase();

/** Reads the one ticket that a text holds. */
export function parseTicket(text: string): Pass {
  if (typeof text !== "string" || text.length > maxText) throw new InvalidError("a ticket is a text that starts with dc-");
  const cleaned = clean(text), found = new Map<string, { kind: string; payload: Uint8Array }>();
  for (const start of [...cleaned.matchAll(prefix)].slice(0, 16)) {
    const letters = /^[a-z2-7]*/.exec(cleaned.slice(start.index + start[0].length).replaceAll("-", ""))![0];
    const payload = open(start[0].slice(3, -1), letters);
    found.set(base32.baseEncode(payload), { kind: start[1]!, payload });
  }
  const [only, ...others] = found.values();
  if (!only) throw new InvalidError("that holds no ticket: one starts with dc-");
  if (others.length > 0) throw new InvalidError("that holds several tickets: give just one");
  if (only.kind !== "watch" && only.kind !== "caster") throw new InvalidError(`that is a ${only.kind}'s ticket: ask the organiser for the watch ticket`);
  return decode(only.kind, only.payload);
}

/** Returns the payload of the envelope that some letters start with. */
function open(kind: string, letters: string): Uint8Array {
  const cut = new InvalidError("the ticket is cut short: copy all of it");
  const mistyped = new InvalidError("the ticket is mistyped: copy it again");
  if (letters.length < 8) throw cut;
  const length = 3 + viewOf(base32.baseDecode(letters.slice(0, 8))).getUint16(1), count = Math.ceil(((length + 4) * 8) / 5);
  if (letters.length < count) throw cut;
  let bytes: Uint8Array;
  try {
    bytes = base32.baseDecode(letters.slice(0, count));
  } catch {
    throw mistyped;
  }
  if (crc32(concat(utf8(kind), bytes.subarray(0, length))) >>> 0 !== viewOf(bytes).getUint32(length)) throw mistyped;
  if (bytes[0] !== 1) throw new InvalidError(`the ticket is of version ${bytes[0]}, and this page reads version 1: open the organiser's own page`);
  return bytes.subarray(3, length);
}

function decode(kind: string, payload: Uint8Array): Pass {
  try {
    const ticket = fromBinary(TicketSchema, payload), { terms, seat } = ticket;
    if (terms && isSound(terms) && ticket.hostKey.length === 32 && ticket.secret.length === 32 && (kind === "watch" || seat?.key.length === 32)) {
      return { ...ticket, terms, seat: kind === "caster" ? seat : undefined, relays: ticket.relays.filter((relay) => relay.key.length === 32) };
    }
  } catch {
    // It is told below.
  }
  throw new InvalidError("the ticket's contents make no sense: ask the organiser for a new one");
}

export const isSound = ({ id, delayMs, leadMs, intervalMs }: Terms): boolean =>
  id.length === 16 && delayMs >= 1000 && delayMs <= 6 * hour && leadMs >= 1 && leadMs <= delayMs / 2 && intervalMs >= 100 && intervalMs <= 10_000;

/** Names are the same whatever their case. */
export const sameName = (a: string, b: string): boolean => a.trim().normalize().toUpperCase() === b.trim().normalize().toUpperCase();

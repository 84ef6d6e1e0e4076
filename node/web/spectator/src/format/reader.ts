// Opens a play's blocks in order, and joins their pieces into records.

import { fromBinary } from "@bufbuild/protobuf";
import { sha256 } from "@noble/hashes/sha2.js";
import { type Mark, type Payload, PayloadSchema } from "../pb/blocks_pb.ts";
import type { GameRecord } from "../record.ts";
import { concat, equal, none, unbox } from "./bytes.ts";
import { decodeDetails } from "./details.ts";
import type { Block } from "./play.ts";
import { unpack } from "./zstd.ts";

const maxRecord = 16 << 20;
const maxPieces = 65_536;
const maxRevisions = 2 ** 22;
const sections = ["body", "head", "tail", "rewrite", "unknown", "aside"] as const;

export const payloadOf = (block: Block, key: Uint8Array): Payload => fromBinary(PayloadSchema, unpack(unbox(key, block.box)));

/** Where a reader starts: a play's first block, a block's last keyframe, or its first whole record. */
export type Start = { block: number; atKeyframe?: boolean };

export class Reader {
  next: number;
  /** Once the last block has been read, this is why the recording stopped early, or empty. */
  ending: string | undefined;
  /** The name of the game's file. It is the player's word, and so never a path. */
  name = "";
  details: Record<string, string> = {};
  hasKeyframes = false;
  /** In a same-game play, what the block that was opened last says of the body before it. */
  before: { length: number; digest: Uint8Array } = { length: 0, digest: none };
  /** It has not read from the play's start. */
  readonly skipped: boolean;

  readonly #start: Start;
  readonly #sameGame: boolean;
  #seeking: boolean;
  #previous: bigint | undefined;
  #open: { record: GameRecord; parts: Uint8Array[]; size: number } | undefined;
  /** The start of an unfinished record was not read. */
  #midway: boolean;
  readonly #digest = sha256.create();
  #length = 0;
  #fileSize = 0;
  #rewritten = 0;
  #revisions = 0;
  #hasAsides = false;

  constructor(sameGame: boolean, start: Start = { block: 1 }) {
    this.next = start.block;
    this.#start = start;
    this.#sameGame = sameGame;
    this.#seeking = start.atKeyframe === true;
    this.#midway = this.skipped = start.block > 1 || this.#seeking;
    this.#previous = start.block === 1 ? 0n : undefined;
  }

  /** Throws at a broken rule, and is of no more use then. */
  open(block: Block, key: Uint8Array): GameRecord[] {
    const payload = payloadOf(block, key), { lengths, stepsMs, data, end } = payload, unfinished = payload.unfinished && lengths.length > 0;
    if (this.#previous !== undefined && payload.previous !== this.#previous) throw new Error(`the player has signed two blocks ${block.number - 1}`);
    if (lengths.length > maxPieces || payload.marks.length > maxPieces || stepsMs.length !== lengths.length ||
      lengths.reduce((sum, length) => sum + length, 0) !== data.length ||
      (lengths.length === 0 && payload.continued) || payload.marks.some((mark) => mark.piece >= lengths.length)) {
      throw new Error("a block's pieces make no sense");
    }
    if (payload.continued && !this.#open && !this.#midway) throw new Error("a block goes on with a record that has not begun");
    const marks = new Map(payload.marks.map((mark) => [mark.piece, mark])), records: GameRecord[] = [];
    const first = this.#seeking && block.number === this.#start.block ? Math.max(0, ...payload.marks.filter((m) => m.keyframe).slice(-1).map((m) => m.piece)) : 0;
    let time = block.time, at = 0;
    lengths.forEach((length, piece) => {
      const part = data.subarray(at, (at += length));
      if ((time += Number(stepsMs[piece])) < 0 || time > block.time) throw new Error("a record's time makes no sense");
      if (piece > 0 || !payload.continued) this.#open = piece < first ? undefined : { record: begin(time, marks.get(piece)), parts: [], size: 0 };
      const open = this.#open;
      if (open && (open.size += length) > maxRecord) throw new Error("a record has over 16 MiB");
      if (length > 0) open?.parts.push(part);
      if (open && (piece < lengths.length - 1 || !unfinished)) {
        this.#open = undefined;
        this.#take({ ...open.record, data: concat(...open.parts) }, records);
      }
    });
    if (!unfinished) this.#open = undefined;
    this.#midway = unfinished && !this.#open;
    if (end && (unfinished || (!this.skipped && (Number(end.length) !== this.#length || !equal(end.digest, this.#digest.digest()))))) {
      throw new Error("its bytes are not those that the player recorded");
    }
    this.#note(payload);
    this.hasKeyframes = payload.keyframeBack > 0 && payload.keyframeBack <= block.number && !this.#sameGame;
    [this.next, this.#previous, this.ending] = [block.number + 1, block.mark, end?.incomplete];
    return records;
  }

  #take(record: GameRecord, records: GameRecord[]): void {
    const { section, offset, data } = record;
    this.#seeking &&= !record.keyframe;
    if (this.#seeking || (this.skipped && section === "rewrite")) return;
    if (section === "revision" && (this.skipped || this.#sameGame || offset > this.#fileSize || ++this.#revisions > maxRevisions)) {
      throw new Error(this.skipped ? "the game saved its file anew, which can be followed only from the start" : "a revision makes no sense");
    }
    if (section === "rewrite") {
      if (offset + data.length > this.#fileSize || (this.#rewritten += data.length + 32) > maxRecord) throw new Error("a rewrite makes no sense");
    } else {
      this.#fileSize = (section === "revision" ? offset : this.#fileSize) + data.length;
      this.#length += data.length;
      this.#digest.update(data);
    }
    if ((this.#hasAsides ||= section === "aside") && this.#rewritten > 0) throw new Error("it has both asides and rewrites");
    records.push(record);
  }

  #note({ name, details, bodyOffset, bodyDigest }: Payload): void {
    this.before = { length: Number(bodyOffset), digest: bodyDigest };
    if (name.length > 0 && name.length <= 255) this.name = new TextDecoder().decode(name);
    this.details = (details && decodeDetails(details)) ?? this.details;
  }
}

function begin(time: number, mark: Mark | undefined): GameRecord {
  const section = sections[mark?.section ?? 0] ?? "unknown", data = new Uint8Array();
  if (section !== "rewrite") return { time, data, keyframe: mark?.keyframe === true, section, offset: 0 };
  const revision = Number(mark!.revision);
  return { time, data, keyframe: false, section: revision > 0 ? "revision" : "rewrite", offset: revision > 0 ? revision - 1 : Number(mark!.offset) };
}

// Each parser gets damaged input from a seeded generator. FUZZ_RUNS and FUZZ_SEED give a longer or another run.

import assert from "node:assert/strict";
import { test } from "node:test";
import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { hexToBytes } from "@noble/hashes/utils.js";
import vectors from "../../../../docs/vectors.json";
import { InvalidError } from "../src/errors.ts";
import { Offence, concat, hash, utf8 } from "../src/format/bytes.ts";
import { Play } from "../src/format/play.ts";
import { Reader } from "../src/format/reader.ts";
import { BlockSet } from "../src/format/set.ts";
import { parseTicket } from "../src/format/ticket.ts";
import { unpack } from "../src/format/zstd.ts";
import { Splice } from "../src/view/splice.ts";
import { packed } from "./frame.ts";
import { below, damaged, runs } from "./random.ts";

function attempt(read) {
  try {
    return { value: read() };
  } catch (error) {
    return { error };
  }
}

test("a damaged ticket is refused in words, or is the same", () => {
  const text = vectors.tickets[0].text;
  for (let i = 0; i < runs; i++) {
    const { value, error } = attempt(() => parseTicket(new TextDecoder().decode(damaged(utf8(text)))));
    if (error) assert.ok(error instanceof InvalidError, String(error));
    else assert.deepEqual(value, parseTicket(text));
  }
});

test("a damaged block is an offence, or is the same", () => {
  const play = new Play(hexToBytes(vectors.openings[0].bytes)), bytes = hexToBytes(vectors.blocks[0].bytes);
  for (let i = 0; i < runs / 10; i++) {
    const { value, error } = attempt(() => play.verify(damaged(bytes)));
    if (error) assert.ok(error instanceof Offence);
    else assert.deepEqual(value.bytes, bytes);
  }
});

test("a payload's records stay within its block", () => {
  const key = new Uint8Array(32), nonce = new Uint8Array(12), payloads = vectors.blocks.flatMap(({ payload }) => (payload ? [hexToBytes(payload)] : []));
  let read = 0;
  for (let i = 0; i < runs; i++) {
    const payload = damaged(payloads[below(payloads.length)]), box = concat(nonce, chacha20poly1305(key, nonce).encrypt(packed(payload)));
    const { value = [] } = attempt(() => new Reader(false, { block: 1 + below(2) }).open({ number: 2, time: 10_000, box, mark: 0n, bytes: box }, key));
    assert.ok(value.every(({ time, data }) => time >= 0 && time <= 10_000 && data.length <= payload.length));
    read += value.length;
  }
  assert.ok(read > 0);
});

test("unpacking is bounded", () => {
  const frame = packed(utf8("e4 e5")), huge = frame.with(5, 0xa8);
  assert.deepEqual(unpack(frame), utf8("e4 e5"));
  for (const bad of [huge, concat(frame, huge), frame.subarray(0, -1)]) assert.throws(() => unpack(bad));
  for (let i = 0; i < runs; i++) assert.ok((attempt(() => unpack(damaged(frame))).value?.length ?? 0) <= 2 ** 20);
});

test("sets do what sets do", () => {
  const draw = () => Array.from({ length: 24 }, (_, i) => i + 1).filter(() => below(2));
  const setOf = (numbers) => numbers.reduce((set, n) => set.union(BlockSet.span(n, n)), BlockSet.empty);
  assert.deepEqual(setOf([1, 2, 3, 4, 7]).pack(), [0n, 4n, 2n, 1n]);
  for (const bad of [[1n], [0n, 0n], [0n, 1n, 0n, 1n], [2n ** 40n, 1n]]) assert.throws(() => BlockSet.unpack(bad), Offence);
  for (let i = 0; i < runs / 10; i++) {
    const a = draw(), b = draw();
    assert.deepEqual([...BlockSet.unpack(setOf(a).pack())], a);
    assert.deepEqual([...setOf(a).minus(setOf(b))], a.filter((n) => !b.includes(n)));
    assert.deepEqual([...setOf(a).intersect(setOf(b))], a.filter((n) => b.includes(n)));
  }
});

test("two legs give one body, however they are cut", () => {
  const body = Uint8Array.from({ length: 200 }, () => below(256)), record = (section, data) => ({ time: 0, keyframe: false, offset: 0, section, data });
  const cut = (from) => {
    const records = [];
    while (from < body.length) records.push(record("body", body.subarray(from, (from += 1 + below(40)))));
    return records;
  };
  for (let i = 0; i < runs / 10; i++) {
    const splice = new Splice(), offset = 1 + below(198), start = below(offset + 1);
    const first = splice.take([record("head", utf8("A")), ...cut(0), record("tail", utf8("a"))], 0, offset + below(2) * 30);
    assert.ok(splice.matches(offset, hash(body.subarray(0, offset))) && !splice.matches(offset, hash(body)));
    splice.enter(start);
    const second = splice.take([record("head", utf8("B")), ...cut(start), record("tail", utf8("b"))], offset, Infinity);
    assert.deepEqual(concat(...[...first, ...second, ...splice.tail].map(({ data }) => data)), concat(utf8("A"), body, utf8("b")));
    splice.enter(0);
    assert.throws(() => splice.take([record("body", body.with(199, body[199] ^ 1))], 0, Infinity), /differ/);
  }
});

test("an aside goes with the body's next byte, from the same seat", () => {
  const records = (text) => [...text].map((c) => ({ time: 0, keyframe: false, offset: 0, section: /\d/.test(c) ? "body" : "aside", data: utf8(c) }));
  const splice = new Splice(), first = splice.take(records("a1b2c3d"), 0, 2);
  splice.enter(0);
  const all = [...first, ...splice.take(records("w1x2y3z"), 2, Infinity), ...splice.tail];
  assert.equal(new TextDecoder().decode(concat(...all.map(({ data }) => data))), "a1b2y3z");
});

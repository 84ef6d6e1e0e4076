// Odd payloads are read as the Go package blocks reads them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { create, toBinary } from "@bufbuild/protobuf";
import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concat, utf8 } from "../src/format/bytes.ts";
import { Reader } from "../src/format/reader.ts";
import { PayloadSchema } from "../src/pb/blocks_pb.ts";
import { packed } from "./frame.ts";

/** Opens some payloads as a play's first blocks. */
function read(...payloads) {
  const reader = new Reader(false), key = new Uint8Array(32), nonce = new Uint8Array(12);
  const records = payloads.flatMap((payload, i) => {
    const box = concat(nonce, chacha20poly1305(key, nonce).encrypt(packed(toBinary(PayloadSchema, create(PayloadSchema, payload)))));
    return reader.open({ number: i + 1, time: 1000, box, mark: 0n, bytes: box }, key);
  });
  return { reader, sections: records.map(({ section }) => section) };
}

const piece = (section = 0) => ({ lengths: [1], stepsMs: [0n], data: utf8("x"), marks: [{ section }] });

test("a keyframe before the first block is ignored", () => {
  assert.deepEqual([1n, 2n].map((keyframeBack) => read({ keyframeBack }).reader.hasKeyframes), [true, false]);
});

test("a block without pieces leaves nothing unfinished", () => {
  assert.equal(read({ unfinished: true, end: { digest: sha256(utf8("")) } }).reader.ending, "");
  assert.throws(() => read({ ...piece(), unfinished: true }, { unfinished: true }, { ...piece(), continued: true }), /has not begun/);
});

test("a section of a later version is passed on, and is part of the file", () => {
  assert.deepEqual(read(piece(4), { ...piece(300), end: { length: 2n, digest: sha256(utf8("xx")) } }).sections, ["unknown", "unknown"]);
});

test("a play has asides or rewrites", () => {
  assert.throws(() => read(piece(5), piece(3)), /both/);
  assert.throws(() => read(piece(), piece(3), piece(5)), /both/);
});

test("details that break a rule are ignored whole", () => {
  const old = { a: "1" }, after = (text) => read({ details: utf8("a=1\n") }, { details: typeof text === "string" ? utf8(text) : text }).reader.details;
  const many = Array.from({ length: 17 }, (_, i) => `k${i}=v\n`).join("");
  for (const text of ["b=2\nc=\t\n", "b=2\n=3\n", `${"é".repeat(33)}=2\n`, many, `b=${"x".repeat(1022)}`, Uint8Array.of(98, 61, 255, 10)]) assert.deepEqual(after(text), old, String(text));
  for (const text of ["b=2=\n", "b=2=", "\t\nb=2=\nb=\n", "b=1\n".repeat(17) + "b=2=\n"]) assert.deepEqual(after(text), { b: "2=" }, text);
  assert.deepEqual([after(""), after("\ufeffb=é\n")], [{}, { "\ufeffb": "é" }]);
});

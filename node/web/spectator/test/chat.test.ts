import assert from "node:assert/strict";
import { test } from "node:test";
import { create } from "@bufbuild/protobuf";
import { ed25519 } from "@noble/curves/ed25519.js";
import { bytesToNumberLE, numberToBytesLE } from "@noble/curves/utils.js";
import { sha512 } from "@noble/hashes/sha2.js";
import { hexToBytes } from "@noble/hashes/utils.js";
import vectors from "../../../../docs/vectors.json";
import { Floor } from "../src/chat/floor.ts";
import { outline } from "../src/chat/names.ts";
import { Room } from "../src/chat/room.ts";
import { open, sign } from "../src/chat/wire.ts";
import { Offence, box, concat, derive, hex, isSigned, none, unbox, utf8 } from "../src/format/bytes.ts";
import { encode } from "../src/net/line.ts";
import { RulesSchema, SaidSchema } from "../src/pb/chat_pb.ts";
import { MatchFactSchema, MemberFactSchema } from "../src/pb/node_pb.ts";
import { Bell } from "../src/time.ts";
import { damaged, runs } from "./random.ts";

const match = hexToBytes(vectors.inputs.match), seed = new Uint8Array(32).fill(8), epoch = 1_700_000_000_000;
const gg = encode(SaidSchema, { from: "ben", unixMs: BigInt(epoch), text: "gg" });

test("the chat's vectors", () => {
  for (const { name, valid, bytes } of vectors.chat) {
    if (valid) assert.deepEqual(encode(SaidSchema, open(hexToBytes(bytes), match).said), gg, name);
    else assert.throws(() => open(hexToBytes(bytes), match), Offence, name);
  }
  assert.equal(hex(sign("chat", seed, match, gg)), vectors.chat[0].bytes);
});

test("a signature is judged with no cofactor, and a small key may sign", () => {
  const { Point } = ed25519, message = utf8("gg"), { scalar, pointBytes } = ed25519.utils.getExtendedPublicKey(seed);
  const r = Point.BASE.add(Point.fromBytes(new Uint8Array(32), true)).toBytes(), k = bytesToNumberLE(sha512(concat(r, pointBytes, message)));
  const twisted = concat(r, numberToBytesLE((1n + k * scalar) % Point.Fn.ORDER, 32));
  assert.deepEqual([ed25519.verify(twisted, message, pointBytes), isSigned(pointBytes, twisted, message)], [true, false]);
  assert.ok(isSigned(Point.ZERO.toBytes(), concat(Point.BASE.toBytes(), numberToBytesLE(1n, 32)), message));
});

test("a damaged message is an offence, is dropped, or reads as it was signed", () => {
  for (let i = 0; i < runs / 20; i++) {
    const body = damaged(gg);
    try {
      const message = open(sign("chat", seed, match, body), match);
      if (message) assert.deepEqual(encode(SaidSchema, message.said), body);
    } catch (error) {
      assert.ok(error instanceof Offence, String(error));
    }
  }
  assert.equal(open(sign("chat", seed, match, concat(gg, gg)), match), undefined);
});

test("names that look alike", () => {
  for (const name of ["Al1ce", "a l-i.c e", "ÁLICE", "аliсе", "ali\u200dce", "ａｌｉｃｅ"]) assert.equal(outline(name), outline("alice"), name);
  assert.notEqual(outline("कि"), outline("का"));
});

test("the floor's rates", () => {
  const floor = new Floor(), at = (listening) => ({ host: epoch + listening, listening });
  const say = (from, ms, now, { size = 100, typing = false } = {}) => floor.admit(create(SaidSchema, { from, unixMs: BigInt(epoch + ms), typing }), from, size, at(now));
  assert.deepEqual([say("a", -1, 1000), say("a", 25_001, 20_000), say("a", 9999, 20_000)], ["untimely", "untimely", "untimely"]);
  assert.deepEqual([10_000, 10_999, 11_000, 12_000, 25_000, 13_000].map((ms) => say("a", ms, 20_000)), [undefined, "too fast", undefined, undefined, undefined, "too fast"]);
  assert.deepEqual([19_000, 21_999, 22_000].map((ms) => say("a", ms, 20_000, { typing: true })), [undefined, "too fast", undefined]);
  assert.deepEqual([floor.wait("a", epoch + 30_000, 6000, at(30_000)), floor.wait("a", epoch + 31_000, 6000, at(31_000))], [1000, 0]);
  const crowd = (from, to) => Array.from({ length: to - from }, (_, i) => say(`m${from + i}`, 60_000, 60_000, { size: 2560 }));
  assert.deepEqual([...new Set(crowd(0, 6)), say("m0", 61_000, 60_000), ...new Set(crowd(6, 13))], [undefined, "busy", undefined, "busy"]);
});

test("a room judges by the log, and passes on what it shows", async (t) => {
  let clock = 0;
  t.mock.method(performance, "now", () => clock);
  const neighbour = () => ({ got: [], post(boxed) { this.got.push(open(unbox(topic, boxed), match).said.text); } }), giver = neighbour(), taker = neighbour();
  const swarm = {
    terms: { id: match }, admission: { key: seed }, venue: { uploading: true }, facts: new Map(), changed: new Bell(), signal: AbortSignal.abort(),
    everyNeighbour: [giver, taker], get hostTime() { return epoch + clock; },
  };
  const topic = derive(seed, none, "topic"), room = new Room(swarm), shown = [];
  room.onMessage(({ from, text }) => shown.push(`${from}|${text}`));
  const list = (key, schema, fact) => {
    swarm.facts.set(key, { value: encode(schema, fact) });
    swarm.changed.ring();
  };
  const ben = (fact) => list("member/chat/ben", MemberFactSchema, { key: ed25519.getPublicKey(seed), ...fact });
  const hear = (text, { after = 1000, signer = seed, age = 0 } = {}) => {
    clock += after;
    const boxed = box(topic, sign("chat", signer, match, encode(SaidSchema, { from: "ben", unixMs: BigInt(epoch + clock - age), text })));
    for (const from of [giver, taker]) swarm.hearChat(boxed, from);
  };
  hear("held too long");
  hear("held", { after: 3001 });
  ben({});
  hear("another's key", { signer: new Uint8Array(32) });
  hear("stale", { after: 20_000, age: 10_001 });
  hear("a\u001b\u202eb");
  ben({ muted: true });
  hear("muted");
  ben({ left: true });
  hear("left");
  clock += 3001;
  ben({});
  list("chat", RulesSchema, { slowMs: 5000 });
  hear("slowed");
  hear("too soon", { after: 4999 });
  swarm.venue.uploading = false;
  list("match", MatchFactSchema, { seats: ["BEN"] });
  hear("kept", { after: 1 });
  await null;
  assert.deepEqual(shown, ["ben|held", "ben|a  b", "ben|slowed", "ben: spectator|kept"]);
  assert.deepEqual([giver.got, taker.got], [[], ["held", "a\u001b\u202eb", "slowed"]]);
  assert.throws(() => swarm.hearChat(box(seed, gg), giver), Offence);
  assert.throws(() => room.say("hello"), /join it first/);
});

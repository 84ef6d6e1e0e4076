// A same-game round whose host comes back from an outage, and names a leg far behind the page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { create, toBinary } from "@bufbuild/protobuf";
import { IncompleteError } from "../src/errors.ts";
import { box, concat, equal, hash, none, tag } from "../src/format/bytes.ts";
import { PayloadSchema } from "../src/pb/blocks_pb.ts";
import { LegSchema } from "../src/pb/node_pb.ts";
import { Bell } from "../src/time.ts";
import { readGame } from "../src/view/game.ts";
import { Round } from "../src/view/round.ts";
import { packed } from "./frame.ts";

const key = new Uint8Array(32), digestOf = (body, length) => hash(body.subarray(0, length)).subarray(0, 16);
/** The bytes and records in a block. Of either kind, 25 blocks are more than can be checked. */
const large = { size: 100_000, records: 1 }, many = { size: 1000, records: 1000 };

const gameOf = ({ size }) => Uint8Array.from({ length: 40 * size }, (_, i) => i % 251);
const flipped = (body, at) => body.with(at, body[at] ^ 1);

/** Returns a copy of a play of a body, whose blocks claim to be of another. It has them up to its top. */
function playOf(body, { size, records }, top, claimed = body) {
  const block = (number) => {
    const at = (number - 1) * size, end = at + size === body.length ? { length: BigInt(body.length), digest: hash(body) } : undefined;
    const payload = create(PayloadSchema, {
      lengths: Array(records).fill(size / records), stepsMs: Array(records).fill(0n), data: body.subarray(at, at + size),
      bodyOffset: BigInt(at), bodyDigest: digestOf(claimed, at), end,
    });
    return { number, time: number * 1000, box: box(key, packed(toBinary(PayloadSchema, payload))), mark: 0n };
  };
  const copy = { top, changed: new Bell(), want() {}, key: () => key, block: (number) => (number <= copy.top ? block(number) : undefined) };
  return copy;
}

/** Reads a round that starts with the first play. Each step returns once the page has done all that it can. */
async function watch(t, game, ...plays) {
  const life = new AbortController(), changed = new Bell(), parts = [];
  t.after(() => life.abort());
  let listing = { opening: none, legs: [create(LegSchema, { play: Uint8Array.of(0), block: 1n })] };
  const stage = {
    source: { changed, venue: { node: { isBanned: () => false }, host: {}, relays: [] } },
    programme: { isVoid: () => false, round: () => listing, play: ([seat]) => ({ seat }) },
    open: ({ seat }) => plays[seat],
  };
  const say = (news) => {
    listing = { ...listing, ...news };
    changed.ring();
    return setImmediate();
  };
  const final = { length: BigInt(game.length), whole: true, digest: none }, mask = hash(tag("leg"), key);
  const page = {
    outcome: undefined,
    shown: () => concat(...parts),
    leg(seat, { size }, block) {
      const offset = (block - 1) * size + 7, digest = digestOf(game, offset).map((byte, i) => byte ^ mask[i]);
      const leg = { play: Uint8Array.of(seat), offset: BigInt(offset), digest, block: BigInt(block), blockOffset: BigInt(offset - 7), proof: BigInt(block) };
      return say({ legs: [...listing.legs, leg] });
    },
    final: () => say({ final }),
    end: () => say({ final: { ...final, digest: digestOf(game, game.length) }, end: {} }),
  };
  (async () => {
    for await (const { records } of readGame(new Round(stage, "", 1), life.signal)) parts.push(concat(...records.map(({ data }) => data)));
  })().then(() => (page.outcome = "whole"), (error) => (page.outcome = error));
  await setImmediate();
  return page;
}

function assertDiffers({ outcome }) {
  assert.ok(outcome instanceof IncompleteError, String(outcome));
  assert.match(outcome.message, /differ/);
}

for (const [name, cut] of Object.entries({ bytes: large, records: many })) {
  test(`a leg too many ${name} back is followed, though the play before it has stopped`, async (t) => {
    const game = gameOf(cut), second = playOf(game, cut, 5), page = await watch(t, game, playOf(game, cut, 30), second);
    await page.leg(1, cut, 3);
    assert.equal(page.outcome, undefined);
    second.top = 40;
    second.changed.ring();
    await setImmediate();
    assert.ok(equal(page.shown(), game));
    await page.end();
    assert.equal(page.outcome, "whole");
  });
}

test("an old leg may lead back to the first play", async (t) => {
  const game = gameOf(many), first = playOf(game, many, 30), page = await watch(t, game, first, playOf(game, many, 4));
  await page.leg(1, many, 3);
  first.top = 40;
  await page.leg(0, many, 5);
  await page.end();
  assert.ok(page.outcome === "whole" && equal(page.shown(), game));
});

test("nothing more is put out after an old leg if what was shown differs", async (t) => {
  for (const at of [10, 5000, 29_999]) {
    const game = gameOf(many), page = await watch(t, game, playOf(flipped(game, at), many, 30), playOf(game, many, 40));
    await page.leg(1, many, 3);
    assertDiffers(page);
    assert.equal(page.shown().length, 30_000);
  }
});

test("after an old leg only the host's digest makes a round whole", async (t) => {
  const game = gameOf(many), other = flipped(game, 5000), page = await watch(t, game, playOf(other, many, 30), playOf(game, many, 40, other));
  await page.leg(1, many, 3);
  await page.final();
  assert.equal(page.outcome, undefined);
  await page.end();
  assertDiffers(page);
});

test("after a leg that can be checked a round is whole before its end", async (t) => {
  const game = gameOf(many), first = playOf(game, many, 30), page = await watch(t, game, first, playOf(game, many, 35));
  await page.leg(1, many, 3);
  first.top = 40;
  await page.leg(0, many, 34);
  await page.final();
  assert.ok(page.outcome === "whole" && equal(page.shown(), game));
});

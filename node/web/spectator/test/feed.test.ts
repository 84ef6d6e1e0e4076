// Whom a feed asks for blocks, on what its neighbours say.

import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { create } from "@bufbuild/protobuf";
import { hexToBytes } from "@noble/hashes/utils.js";
import vectors from "../../../../docs/vectors.json";
import { Play } from "../src/format/play.ts";
import { BlockSet } from "../src/format/set.ts";
import { Uplink } from "../src/net/uplink.ts";
import { PlayNewsSchema } from "../src/pb/gossip_pb.ts";
import { Feed } from "../src/swarm/feed.ts";

let clock = 0;
mock.method(performance, "now", () => clock);

const { span } = BlockSet, heavy = { blockSize: 1 << 20, uplink: 1e7, linkNumber: 1n }, boast = { ...heavy, uplink: 1 };

/** Returns a feed whose calls are noted as "name lane", and never answered. */
function scene() {
  const calls = [], neighbours = new Map(), { signal } = new AbortController();
  const call = (to, lane) => new Promise(() => calls.push(`${to.name} ${lane}`));
  const home = { neighbours, paused: false, lead: 10_000, hasPages: true, uplink: new Uplink(), uploads: () => true, call, ban() {}, keyCame() {} };
  const feed = new Feed(new Play(hexToBytes(vectors.openings[0].bytes)), hexToBytes(vectors.inputs.secret), home, signal);
  const says = (name, have, news = {}) => {
    if (!neighbours.has(name)) neighbours.set(name, { name, server: name === "relay" ? {} : undefined, line: { signal }, wake() {} });
    feed.hear(neighbours.get(name), create(PlayNewsSchema, { have: have.pack(), ...news }));
    return neighbours.get(name);
  };
  const wait = (ms) => {
    for (const end = clock + ms; clock < end; clock += 250) feed.step();
  };
  return { feed, calls, says, wait };
}

test("one neighbour's word does not keep a page from its first block", () => {
  for (const honest of ["page", "relay"]) {
    const { calls, says, wait } = scene();
    says("liar", span(8000, 8000), boast);
    says(honest, span(1, 100), heavy);
    wait(2500);
    assert.deepEqual(calls, [`${honest} pull`]);
  }
});

test("a play that the host has ended is followed while a neighbour has more of it", () => {
  for (const [news, lane] of [[{}, "live"], [heavy, "pull"]]) {
    const { feed, calls, says, wait } = scene();
    feed.end(50, 0);
    says("relay", span(1, 50), news);
    wait(2000);
    assert.deepEqual(calls, ["relay bulk"]);
    says("relay", span(1, 60), news);
    wait(2000);
    assert.deepEqual(calls, ["relay bulk", `relay ${lane}`]);
  }
});

test("a claim beyond a play's end does not keep its blocks from being fetched", () => {
  const { feed, calls, says, wait } = scene();
  feed.end(50, 0);
  says("liar", span(8000, 8000), boast);
  says("page", span(1, 50));
  wait(500);
  assert.ok(calls.includes("page bulk"), String(calls));
});

test("a block that news leaves out of have is sated", () => {
  const { feed, says } = scene();
  for (let n = 1; n < 64; n += 3) feed.have = feed.have.union(span(n, n));
  const { have, sated } = feed.tell(says("page", BlockSet.empty, heavy));
  assert.deepEqual(feed.have.minus(BlockSet.unpack(have)).minus(BlockSet.unpack(sated)).runs, []);
});

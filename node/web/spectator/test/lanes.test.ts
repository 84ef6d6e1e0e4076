// What a lane costs, and what a neighbour can make a page do on one. The lanes run on real yamux.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { create } from "@bufbuild/protobuf";
import { yamux } from "@libp2p/yamux";
import { hexToBytes } from "@noble/hashes/utils.js";
import { Uint8ArrayList } from "uint8arraylist";
import vectors from "../../../../docs/vectors.json";
import { WebRTCStream } from "../node_modules/@libp2p/webrtc/dist/src/stream.js";
import { Play } from "../src/format/play.ts";
import { BlockSet } from "../src/format/set.ts";
import { Line, encode, maxControl } from "../src/net/line.ts";
import { Lobby } from "../src/net/lobby.ts";
import { PipeConnection } from "../src/net/pipe.ts";
import { Receipts } from "../src/net/receipts.ts";
import { spare } from "../src/net/thrift.ts";
import { Uplink } from "../src/net/uplink.ts";
import { CalleeGrantSchema } from "../src/pb/bulk_pb.ts";
import { CalleeWelcomeSchema, CallerJoinSchema, LobbySchema, PlayNewsSchema, SignalSchema } from "../src/pb/gossip_pb.ts";
import { Channel } from "../src/swarm/channel.ts";
import { Feed } from "../src/swarm/feed.ts";
import { Cadence } from "../src/swarm/heavy/cadence.ts";
import { Giver } from "../src/swarm/heavy/giver.ts";
import { Budget } from "../src/swarm/neighbour.ts";
import { inBackground } from "../src/time.ts";

const quiet = () => {}, log = Object.assign(() => {}, { error: quiet, trace: quiet, newScope: () => log });

/** Returns the two ends of a lane, which last as long as a test, and how many messages each end has put on the wire. */
async function lane(t, connection?) {
  const readers = [], sent = [0, 0], life = new AbortController();
  const [near, far] = (["outbound", "inbound"] as const).map((direction, i) => yamux({ enableKeepAlive: false })().createStreamMuxer(new PipeConnection({
    send: (bytes) => void (sent[i]++, setImmediate(() => readers[1 - i](bytes))), close() {}, read: (onData) => (readers[i] = onData),
  }, direction, log)));
  const called = new Promise((resolve) => far.addEventListener("stream", ({ detail }) => resolve(detail)));
  const streams = [await near.createStream(), await called];
  streams.forEach(spare);
  t.after(() => life.abort());
  const [caller, callee] = streams.map((stream) => new Line(stream, connection, life.signal));
  return { caller, callee, sent };
}

test("a thousand frames are answered with a few credits, and large ones still get through", async (t) => {
  const { caller, callee, sent } = await lane(t);
  for (let i = 0; i < 1000; i++) {
    caller.sendFrame(new Uint8Array(1000));
    await callee.receiveFrame(1000);
  }
  assert.ok(sent[0] >= 1000 && sent[1] <= 17, String(sent));
  for (const size of [65_000, 1 << 20, 1, 262_140, 1 << 20]) {
    callee.sendFrame(new Uint8Array(size));
    assert.equal((await caller.receiveFrame(size)).length, size);
  }
});

test("a message to an introducer is one message of its data channel", () => {
  const sent = [], stream = new WebRTCStream({ id: "1", direction: "outbound", log, channel: { readyState: "open", bufferedAmount: 0, send: (bytes) => sent.push([...bytes]), close() {} } });
  spare(stream);
  stream.send(new Uint8ArrayList(Uint8Array.of(7), Uint8Array.of(8)));
  assert.deepEqual(sent, [[4, 0x12, 2, 7, 8]]);
  stream.abort(new Error("the test is over"));
});

test("a caller that talks on after a refusal is cut off", async (t) => {
  const { caller, callee } = await lane(t);
  inBackground(callee.refuse("no"));
  for (let i = 0; i < 100; i++, await turn()) caller.write(new Uint8Array(10_000));
  assert.ok(callee.signal.aborted && callee.waiting < 2 * maxControl, String(callee.waiting));
});

test("a neighbour gets a live block once, also on another lane, and no old one", async (t) => {
  const cadence = new Cadence(1000, 10_000), copy = { have: BlockSet.span(1, 100), top: 100, block: (number) => ({ number, bytes: new Uint8Array(500) }) };
  const giver = new Giver(copy, cadence, new Uplink(), () => true), neighbour = { points: new Budget(200, 2000) }, granted = [];
  for (const block of [99, 99, 100, 5]) {
    const { caller, callee } = await lane(t);
    inBackground(giver.serve(callee, neighbour));
    new Receipts(caller).send({ want: BlockSet.span(block, block).pack(), withinMs: 10_000 });
    granted.push((await caller.receive(CalleeGrantSchema, 100)).count);
  }
  assert.deepEqual(granted, [1, 0, 1, 0]);
});

test("a neighbour that has failed is not asked again because it says that it is fresh", async () => {
  const play = new Play(hexToBytes(vectors.openings[0].bytes)), liar = { wake() {}, line: { signal: new AbortController().signal } }, lanes = [];
  const feed = new Feed(play, new Uint8Array(32), {
    neighbours: new Map([["liar", liar]]), lead: 2000, hasPages: true, uplink: new Uplink(), uploads: () => true,
    call: (_, name) => (lanes.push(name), Promise.reject(new Error("no answer"))),
  }, new AbortController().signal);
  for (const last of [undefined, 5]) {
    feed.end(last, 0);
    for (let i = 0; i < 10; i++, await turn()) feed.hear(liar, create(PlayNewsSchema, { fresh: true, have: BlockSet.span(1, 5).pack() }));
  }
  assert.deepEqual(lanes, ["live", "bulk"]);
});

test("a neighbour cannot start afresh by joining again at once", async (t) => {
  const channel = new Channel({ venue: { uploading: true }, log: { head: 0 }, compareLogs() {} }, "alice", new AbortController().signal);
  const [first, second] = ["first", "second"].map((remotePeer) => ({ remotePeer })), accepted = [];
  for (const connection of [first, first, second]) {
    const { caller, callee } = await lane(t, connection);
    inBackground(channel.answer("mesh", callee));
    caller.send(CallerJoinSchema, { page: true, needy: true });
    accepted.push((await caller.receive(CalleeWelcomeSchema, 100)).accepted);
  }
  assert.deepEqual(accepted, [true, false, true]);
});

test("a page that offers again and again is given one connection", async (t) => {
  const { caller, callee } = await lane(t);
  let made = 0;
  globalThis.RTCPeerConnection = class {
    constructor() {
      made++;
      throw new Error("there is no WebRTC here");
    }
  };
  const lobby = new Lobby({ isBanned: () => false }, caller, [], { takesCallers: () => true, named: () => lobby.leave() });
  for (const name of [1, 1, 1, 2, 1, 2]) callee.send(LobbySchema, { peer: Uint8Array.of(0x12, 32, ...new Uint8Array(32).fill(name)), signal: encode(SignalSchema, { offer: "v=0" }) });
  callee.send(LobbySchema, { ask: true });
  await assert.rejects(lobby.run());
  assert.equal(made, 2);
});

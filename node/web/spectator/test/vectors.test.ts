import assert from "node:assert/strict";
import { test } from "node:test";
import { hexToBytes } from "@noble/hashes/utils.js";
import vectors from "../../../../docs/vectors.json";
import { derive, hex, none } from "../src/format/bytes.ts";
import { Log } from "../src/format/log.ts";
import { Chain, Play } from "../src/format/play.ts";
import { Reader } from "../src/format/reader.ts";
import { parseTicket } from "../src/format/ticket.ts";
import { proofOf } from "../src/net/proof.ts";

const secret = hexToBytes(vectors.inputs.secret), play = new Play(hexToBytes(vectors.openings[0].bytes));
const admission = derive(secret, none, "admission"), watchTicket = vectors.tickets[0].text;

function each(cases, check) {
  for (const one of cases) {
    if (one.valid) check(one);
    else assert.throws(() => check(one), (error) => !(error instanceof assert.AssertionError), one.name);
  }
}

function chainTo(link) {
  const chain = new Chain(play, secret);
  chain.extend({ number: link.number, value: hexToBytes(link.link) }, link.number);
  return chain;
}

test("derived values", () => {
  assert.deepEqual([hex(play.id), hex(play.opening.commitment), play.length, hex(admission), hex(derive(admission, none, "topic"))],
    [vectors.derived.play, vectors.derived.commitment, vectors.inputs.length, vectors.derived.admission, vectors.derived.topic]);
});

test("links", () => {
  each(vectors.links, (link) => assert.equal(hex(chainTo(link).key(link.number)), link.key));
  const last = vectors.links[2], stepwise = new Chain(play, secret);
  for (const upTo of [1, 63, 64, 200, last.number]) {
    stepwise.extend({ number: last.number, value: hexToBytes(last.link) }, upTo);
    assert.deepEqual([stepwise.top.number, hex(stepwise.key(1))], [upTo, vectors.links[0].key]);
  }
});

test("a bridge", () => {
  const { opening, number, link } = vectors.bridged, bridged = new Play(hexToBytes(opening)), chain = new Chain(bridged, secret);
  chain.extend({ number, value: hexToBytes(link) }, number);
  assert.deepEqual([chain.top.number, bridged.length], [number, number]);
});

test("openings", () => each(vectors.openings, (opening) => new Play(hexToBytes(opening.bytes))));

test("blocks", () => {
  const chain = chainTo(vectors.links[1]);
  each(vectors.blocks, (one) => {
    const reader = new Reader(false), open = ({ bytes }) => {
      const block = play.verify(hexToBytes(bytes));
      return reader.open(block, chain.key(block.number));
    };
    vectors.blocks.slice(0, one.after).forEach(open);
    const got = open(one).map((r) => [r.time, new TextDecoder().decode(r.data), r.keyframe, r.section, r.offset]);
    if (one.valid) assert.deepEqual(got, one.records.map((r) => [r.ms, r.data, r.keyframe, r.revision ? "revision" : r.section ? "rewrite" : "body", r.offset ?? 0]));
  });
});

test("tickets", () => {
  each(vectors.tickets.filter(({ name }) => name !== "player"), ({ text }) => parseTicket(text));
  assert.throws(() => parseTicket(vectors.tickets[1].text), /player's ticket/);
  assert.throws(() => parseTicket(watchTicket.slice(0, -1)), /cut short/);
  assert.throws(() => parseTicket(watchTicket.replace("aeah", "aeahx")), /mistyped/);
});

test("a ticket as people pass it on", () => {
  const lines = watchTicket.match(/.{1,60}/g);
  for (const text of [` ${watchTicket}\r\n`, `\ufeff${watchTicket.toUpperCase()}`, `Join: “${watchTicket}”, at eight`, lines.join("\n> "), lines.join("<wbr>"),
    lines.join("-\n"), watchTicket.replaceAll("-", "–"), JSON.stringify({ ticket: `${watchTicket}\n` }), `${watchTicket} ${watchTicket}`]) {
    assert.deepEqual(parseTicket(text), parseTicket(watchTicket), text);
  }
});

test("proofs", () => {
  for (const { caller, callee, proof, valid } of vectors.proofs) assert.equal(hex(proofOf(admission, hexToBytes(caller), hexToBytes(callee))) === proof, valid);
});

test("entries", () => {
  each(vectors.entries, ({ bytes }) => {
    const log = new Log(hexToBytes(vectors.inputs.match), parseTicket(watchTicket).hostKey);
    assert.deepEqual([log.add(hexToBytes(bytes)), [...log.facts.keys()], log.after(0).length, log.after(1).length], [true, ["match"], 1, 0]);
  });
});

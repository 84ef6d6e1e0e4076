import assert from "node:assert/strict";
import { test } from "node:test";
import { gunzipSync, inflateSync } from "node:zlib";
import { Game, maxBoards, maxPlies, splitGames, textOf } from "../src/screen/chess/pgn.ts";
import { Versions, maxVersion } from "../src/screen/chess/versions.ts";
import { Slp, keptFrames, slpMark } from "../src/screen/melee/slp.ts";
import { readRally } from "../src/screen/pong.ts";
import { demoOf } from "../src/screen/spring.ts";
import { below, damaged, runs } from "./random.ts";

const record = (data, time = 0) => ({ data: Uint8Array.from(data), time, section: "body", keyframe: false, offset: 0 });

/** A parser may refuse, but only with words of its own. */
function refusesOrReads(read) {
  try {
    read();
  } catch (error) {
    assert.equal(error.constructor, Error, error.stack);
  }
}

test("edits make the next version, and damaged ones leave the last", () => {
  const edits = [1, 2, ...Buffer.from("xy"), 3, 1, 1, ...Buffer.from("z"), 0, 0];
  const start = () => {
    const versions = new Versions();
    versions.take(record(Buffer.from("\0abcdef")));
    return versions;
  };
  const versions = start();
  for (const want of ["xybcdz", "xyybcz", "xyyybz"]) {
    versions.take(record(edits));
    assert.equal(Buffer.from(versions.newest).toString(), want);
  }
  assert.throws(() => Array.from({ length: 16 }, () => versions.take(record(edits))), /too many/);
  assert.throws(() => start().take(record(new Uint8Array(maxVersion + 2))), /too large/);
  for (let i = 0; i < runs; i++) {
    const fresh = start();
    try {
      fresh.take(record(damaged(edits)));
    } catch (error) {
      assert.deepEqual([error.constructor, Buffer.from(fresh.newest).toString()], [Error, "abcdef"]);
    }
  }
});

const pgn = `[Event "Open"]\n[White "Weiß, "W""]\n[Result "1/2-1/2"]\n\n1.e4 {[%clk 1:30:00] [White "no"]} e5!? (1... c5 (1... e6)) 2. Nf3 $1 Nf6 ; e4\n` +
  `3. Bc4 Bc5 {[%clk 0:09:01]} 4. 0-0 1/2-1/2\n\n[Event "Open"]\n[FEN "4k3/8/8/8/8/8/8/4K2R b K - 0 9"]\n\n9... Kd7 10. Ke3 *\n`;

function played(text, game = new Game()) {
  game.read(text);
  game.advance(Infinity);
  return game;
}

test("PGN is read in any encoding", () => {
  const wide = Buffer.from(`\ufeff${pgn}`, "utf16le");
  for (const file of [Buffer.from(pgn), Buffer.from(pgn, "latin1"), wide, wide.subarray(2), Buffer.from(wide).swap16()]) assert.equal(textOf(file), pgn);
  const [first, second, ...more] = splitGames(pgn).map((text) => played(text));
  assert.deepEqual([first.tags.get("white"), first.result, first.clockAt(7, false), first.clockAt(7, true), more], ['Weiß, "W"', "½-½", "1:30:00", "0:09:01", []]);
  assert.equal(first.fenAt(7), "rnbqk2r/pppp1ppp/5n2/2b1p3/2B1P3/5N2/PPPP1PPP/RNBQ1RK1 b kq - 5 4");
  assert.deepEqual([second.plies.length, second.stuck, second.isBlackAt(0)], [1, true, true]);
  assert.deepEqual(played("1. e4 c5", first).plies.map(({ squares }) => squares.join("")), ["e2e4", "c7c5"]);
});

test("PGN has limits, and damage stops only a board", () => {
  assert.throws(() => splitGames('[Event "a"] *'.repeat(maxBoards + 1)), /boards/);
  const long = new Game();
  long.read("Nf3 Nf6 Ng1 Ng8 ".repeat(maxPlies));
  assert.equal(long.moves.length, maxPlies);
  for (let i = 0, game = new Game(); i < runs / 5; i++) {
    const texts = splitGames(textOf(damaged(Buffer.from(pgn))));
    played(texts[below(texts.length)], game);
    assert.ok(game.stuck || game.plies.length === game.moves.length);
  }
});

function slpOf(frames) {
  const start = Buffer.alloc(0x141);
  start.set([0x36, 3, 0, 0, 0, 0x32]);
  start.writeUint16BE(31, 0x13);
  start.writeUint32BE(480, 0x15);
  for (const port of [1, 2, 3]) start[0x66 + 0x24 * port] = 3;
  return Buffer.concat([Buffer.from(`${slpMark}\0\0\0\0`), Buffer.from([0x35, 10, 0x36, 1, 0x40, 0x38, 0, 0x21, 0x39, 0, 1]), start, ...frames.map(([number, damage]) => {
    const event = Buffer.alloc(0x22, 0).fill(0x38, 0, 1);
    event.writeInt32BE(number, 1);
    event.writeFloatBE(damage, 0x16);
    return event;
  }), Buffer.from("\x39\x02U\x08metadata")]);
}

test("a Slippi file is read wherever it is cut, and only its newest frames are kept", () => {
  const file = slpOf([...Array.from({ length: 2 * keptFrames }, (_, i) => [i - 123, 1]), [890, 42]]), slp = new Slp();
  for (let at = 0; at < file.length; ) slp.take(file.subarray(at, (at += below(50))));
  assert.deepEqual(slp.setup, { stage: 31, seconds: 480, players: [{ port: 0, character: 0, team: undefined, name: "" }] });
  assert.deepEqual([slp.newest, slp.ended, slp.frame(890).bodies[0].damage, slp.frame(0), slp.length], [900, true, 42, undefined, file.length - 25]);
});

test("a damaged Slippi file is refused or read", () => {
  const file = slpOf(Array.from({ length: 20 }, (_, i) => [i, i]));
  for (let i = 0; i < runs; i++) refusesOrReads(() => new Slp().take(damaged(file)));
});

test("the demo's ball stays on its court", () => {
  const line = " 3.2s 1 | o   | 0";
  assert.deepEqual(readRally(line), { seconds: 3.2, score: "1     0", ball: 0.25, missed: false });
  for (let i = 0; i < runs; i++) {
    const { ball = 0 } = readRally(Buffer.from(damaged(Buffer.from(line))).toString()) ?? {};
    assert.ok(ball >= 0 && ball <= 1);
  }
});

const springOf = (script, ...messages) =>
  Buffer.concat([Buffer.from("spring\0\x01\xe9\x072025.06\0", "latin1"), Buffer.from([script.length, 0, 0, 0, 2, 0]), Buffer.from(script), Buffer.from([8, 9, ...messages])]);

test("a round of Spring becomes a demo of its whole, public messages", async () => {
  const script = "[game]{[player0]{name=a;}[team0]{}}", round = springOf(script, 1, 0, 0, 0, 0, 46, 0, 0, 0, 0, 7, 5, 0, 1, 65, 2, 1, 0);
  const demo = gunzipSync(await demoOf(round)), messages = [];
  for (let at = 352 + script.length, end = at + demo.readUint32LE(308); at < end; ) messages.push(demo.subarray(at + 8, (at += 8 + demo.readUint32LE(at + 4))));
  assert.equal(inflateSync(messages.shift().subarray(5, -2)).toString(), script);
  assert.deepEqual([messages.map((message) => [...message]), demo.readUint32LE(320), demo.readUint32LE(332)], [[[1, 0, 0, 0, 0], [2]], 1, 1]);
  await assert.rejects(demoOf(springOf("[game]{HostIP=127.0.0.1;}")), /setup/);
  for (let i = 0; i < runs / 5; i++) await demoOf(damaged(round)).catch((error) => assert.equal(error.constructor, Error, error.stack));
});

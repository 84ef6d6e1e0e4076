// What the screen turns to in a tournament, on a clock that the tests move.

import assert from "node:assert/strict";
import { test } from "node:test";
import { live } from "../src/index.ts";
import { Tuner } from "../src/screen/tuner.ts";
import { pause } from "../src/time.ts";

const delay = 10_000, length = 20_000;

/** A tournament whose games all last as long, and a screen that waits for it. */
async function cup(t, choice = {}) {
  t.mock.timers.enable({ apis: ["setTimeout", "Date"], now: 1e9 });
  const life = new AbortController(), listed = new Map(), shown = [], joined = [];
  t.after(() => life.abort());
  const stateOf = (airs) => (Date.now() < airs ? "countdown" : Date.now() < airs + length ? "on air" : "whole");
  const infoOf = ({ games, ...match }) => ({
    ...match, delay, game: "raw",
    rounds: games.map((airs, i) => ({ player: "ann", number: i + 1, state: stateOf(airs), airs: new Date(airs) })).filter(({ airs }) => airs - delay <= Date.now()),
  });
  const view = (match, { player, round, from }) => {
    shown.push(`${match.name} ${round}${from === live ? " live" : ""}`);
    const aired = match.games[round - 1] + length;
    let ends = from === live ? aired : Math.max(aired, Date.now() + length);
    const next = async () => {
      while (Date.now() < ends) await pause(100, life.signal);
      return { done: true };
    };
    return { player, round, progress: { phase: "playing" }, seek: () => (ends = aired), close() {}, [Symbol.asyncIterator]: () => ({ next }) };
  };
  const tuner = new Tuner({
    tournament: { closed: false },
    get matches() {
      return [...listed.values()].map(infoOf).map((info) => ({ ...info, rounds: info.rounds.filter(({ state }) => state !== "whole") }));
    },
    async match(name, signal) {
      while (!listed.has(name)) await pause(100, signal);
      joined.push(name);
      const match = listed.get(name);
      return { get info() { return infoOf(match); }, view: (pick) => view(match, pick) };
    },
  }, life.signal);
  const pass = async (seconds) => {
    for (let i = 0; i < seconds * 10; i++) {
      t.mock.timers.tick(100);
      await new Promise(setImmediate);
    }
  };
  /** The match was opened a delay before its first game airs. Its games air so many seconds from now. */
  const list = (name, closed, ...seconds) => {
    const games = seconds.map((s) => Date.now() + s * 1000);
    return listed.set(name, { name, closed, games, players: [name], opened: new Date(games[0] - delay) }).get(name);
  };
  tuner.choose(choice);
  await pass(1.1);
  return { tuner, listed, shown, joined, pass, list };
}

test("a knockout that is listed in time is followed live, and each match is joined once", async (t) => {
  const { tuner, shown, joined, pass, list } = await cup(t), semi = list("semi", false, 5);
  await pass(25);
  semi.closed = true;
  list("final", false, 0, 30);
  await pass(35);
  assert.deepEqual([shown, joined, tuner.following], [["semi 1 live", "final 1 live", "final 2 live"], ["semi", "final"], true]);
});

for (const [choice, after] of [[{}, ["final 1 live"]], [{ match: "semi" }, []]]) {
  test(`an open match is ${choice.match ? "kept to if it was chosen" : "left once its player plays in a newer one"}`, async (t) => {
    const { shown, pass, list } = await cup(t, choice);
    list("semi", false, 5);
    await pass(30);
    list("final", false, 5).players.push("semi");
    await pass(10);
    assert.deepEqual(shown, ["semi 1 live", ...after]);
  });
}

test("an open match is left for other players' only after a long lull", async (t) => {
  const { shown, pass, list } = await cup(t);
  list("first", false, 5, 60);
  list("second", false, 20, 100, 390);
  await pass(400);
  assert.deepEqual(shown, ["first 1 live", "first 2 live", "second 3 live"]);
});

test("matches that were held back are shown in their order, until a game has yet to air", async (t) => {
  const { tuner, shown, pass, list } = await cup(t);
  list("semi", true, -90, -60);
  list("final", false, -10, 75);
  await pass(50);
  assert.equal(tuner.following, false);
  await pass(30);
  assert.deepEqual([shown, tuner.following], [["semi 1", "semi 2", "final 1", "final 2 live"], true]);
});

test("a match that airs while the screen makes up for the one before is not skipped", async (t) => {
  const { shown, pass, list } = await cup(t);
  list("semi", true, -90, -60);
  await pass(5);
  const final = list("final", false, 5);
  await pass(30);
  final.closed = true;
  await pass(20);
  assert.deepEqual(shown, ["semi 1", "semi 2", "final 1"]);
});

for (const [closed, awaited] of [[false, "game"], [true, "match"]]) {
  test(`a screen that has made up for everything is live while it waits for the next ${awaited}`, async (t) => {
    const { tuner, shown, pass, list } = await cup(t);
    list("semi", closed, -30);
    await pass(30);
    assert.deepEqual([shown, tuner.interlude, tuner.following], [["semi 1"], `Waiting for the next ${awaited}`, true]);
  });
}

test("a match that is listed late beside a series does not keep the screen from the next", async (t) => {
  const { shown, pass, list } = await cup(t), semi = list("semi", false, 5, 35);
  await pass(10);
  list("side", true, -60);
  await pass(45);
  semi.closed = true;
  list("final", false, 5);
  await pass(10);
  assert.deepEqual(shown, ["semi 1 live", "semi 2 live", "final 1 live"]);
});

for (const [game, airs] of [["on the air", -10], ["over", -30]]) {
  test(`Live, in a game that is ${game}, gives up every match that was held back`, async (t) => {
    const { tuner, shown, pass, list } = await cup(t), first = list("first", false, airs);
    list("second", true, -30);
    await pass(2);
    tuner.goLive();
    await pass(15);
    first.closed = true;
    list("final", false, 5);
    await pass(5);
    assert.deepEqual(shown, ["first 1", "final 1 live"]);
  });
}

test("a change of seat leaves the screen making up, and on its way back to live", async (t) => {
  const { tuner, shown, pass, list } = await cup(t);
  list("final", false, -30, 35);
  await pass(5);
  tuner.tune({ match: "final", player: "ann", round: 1, from: 5000 });
  await pass(1);
  assert.equal(tuner.makingUp, true);
  await pass(30);
  assert.deepEqual(shown, ["final 1", "final 1", "final 2 live"]);
});

test("whoever has paused or chosen a game is not taken to live", async (t) => {
  const { tuner, shown, pass, list } = await cup(t);
  list("final", false, -30, 30, 80);
  await pass(5);
  tuner.hold(true);
  tuner.hold(false);
  await pass(30);
  tuner.tune({ match: "final", round: 1 });
  await pass(50);
  assert.deepEqual([shown, tuner.following], [["final 1", "final 2", "final 1", "final 2", "final 3"], false]);
});

test("a match that was chosen before it was listed starts with its first game", async (t) => {
  const { shown, pass, list } = await cup(t, { match: "final" });
  list("final", false, -30, -5);
  await pass(1);
  assert.deepEqual(shown, ["final 1"]);
});

test("a match that has a deleted one's name is new", async (t) => {
  const { listed, shown, pass, list } = await cup(t);
  list("final", false, 60);
  await pass(1);
  listed.delete("final");
  await pass(1);
  list("final", false, -30, -5);
  await pass(1);
  assert.deepEqual(shown, ["final 1"]);
});

// The pace that a copy takes from its keys.

import assert from "node:assert/strict";
import { mock, test } from "node:test";
import { none } from "../src/format/bytes.ts";
import { Copy } from "../src/swarm/copy.ts";

let clock = 0;
mock.method(performance, "now", () => clock);

/** Returns how far the pace has moved at each key, for blocks a step apart whose keys are so late. */
function moves(step, lateness) {
  clock = 0;
  const copy = new Copy({ opening: { intervalMs: 1000 } });
  return lateness.map((late, i) => {
    const number = i + 1, time = number * step;
    clock = time + late;
    copy.keep({ number, time, bytes: none });
    copy.release(number);
    return copy.origin - 1250;
  });
}

const times = (count, value) => Array(count).fill(value);

test("a heavy game's pace follows late keys only after five intervals", () => {
  assert.deepEqual(moves(100, [...times(9, 0), ...times(45, 200)]), [...times(45, 0), ...times(9, 200)]);
});

test("the earliest key of an interval counts", () => {
  assert.deepEqual(moves(100, [90, 30, 60, 60, 60, 60, 60, 60]), [90, ...times(7, 30)]);
});

test("a light game's pace follows the fifth late key", () => {
  for (const step of [950, 1000]) assert.deepEqual(moves(step, [0, ...times(6, 200)]), [...times(5, 0), 200, 200]);
});

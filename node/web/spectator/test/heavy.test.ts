import assert from "node:assert/strict";
import { beforeEach, mock, test } from "node:test";
import { BlockSet } from "../src/format/set.ts";
import { Uplink } from "../src/net/uplink.ts";
import { SendWindow } from "../src/net/window.ts";
import { Cadence } from "../src/swarm/heavy/cadence.ts";
import { Taker, nextOffer, offerLife } from "../src/swarm/heavy/offerer.ts";
import { type Need, Puller, Supplier } from "../src/swarm/heavy/puller.ts";

let clock = 0;
mock.method(performance, "now", () => clock);
beforeEach(() => void (clock = 0));

const { span } = BlockSet;

/** A play of 100 kB/s with a lead of 10 s, whose block n is due at n seconds. */
function heavy(): Cadence {
  const cadence = new Cadence(1000, 10_000);
  cadence.blockCame(1, 1000, 100_000);
  cadence.linkCame(1, 1000);
  return cadence;
}

const needOf = (cadence: Cadence, blocks: BlockSet): Need => ({ blocks, slack: (n) => cadence.slack(n) });
const supplier = (scarce: boolean, says: Partial<Supplier>): Supplier => Object.assign(new Supplier(scarce), { have: span(1, 10) }, says);
const taker = (says: Partial<Taker>): Taker => Object.assign(new Taker(), says);

test("a keyframe does not change a play's weight, and a neighbour's word counts only while blocks may be missing", () => {
  const cadence = new Cadence(1000, 10_000);
  cadence.guess(100_000);
  assert.equal(cadence.rate, 100_000);
  [1000, 1000, 1000, 1000, 1000, 1000, 900_000, 1000].forEach((size, i) => cadence.blockCame(i + 1, 1000 * (i + 1), size));
  cadence.guess(100_000);
  assert.equal(Math.round(cadence.rate), 1000);
});

test("a game that writes a lump every three seconds is heavy, though only its empty blocks have come of late", () => {
  const cadence = new Cadence(1000, 30_000);
  for (let n = 1; n <= 40; n++) if (n % 3 !== 1 || n < 15) cadence.blockCame(n, 1000 * n, n % 3 === 1 ? 60_000 : 120);
  assert.ok(Math.abs(cadence.rate - 20_000) < 2000 && cadence.size > 59_000, `${cadence.size} bytes, ${cadence.rate} a second`);
});

test("keys are due by the blocks' own times, where an interval has several", () => {
  const cadence = new Cadence(1000, 10_000);
  for (let n = 1; n <= 120; n++) if (n !== 100) cadence.blockCame(n, 250 * n, 125_000);
  cadence.linkCame(80, 0);
  assert.deepEqual([cadence.slack(100), cadence.slack(120), cadence.reach(5000), cadence.dueFrom(-1000)], [5000, 10_000, 100, 76]);
  assert.ok(Math.abs(cadence.rate - 500_000) < 25_000 && cadence.live >= 80, `${cadence.rate} a second, ${cadence.live} live`);
});

test("keys are due a lead after blocks spread, until a key says better", () => {
  const cadence = new Cadence(1000, 10_000);
  assert.equal(cadence.slack(1), Infinity);
  cadence.spreads(3);
  assert.equal(cadence.slack(1), 8000);
  cadence.linkCame(1, 500);
  cadence.spreads(100);
  assert.deepEqual([cadence.slack(4), cadence.dueFrom(3000)], [3500, 4]);
  assert.deepEqual(new Cadence(100, 10_000).parcel(20).runs, [[11, 20]]);
});

test("a block that two offer is asked for once, and a page's room does for another", () => {
  const cadence = heavy(), all = [supplier(true, { offer: 9 }), supplier(false, { offer: 9 }), supplier(true, { offer: 9 })];
  const plan = new Puller(cadence).plan(all, needOf(cadence, span(8, 10)));
  assert.deepEqual(plan.asks.map(({ from, blocks, urgent }) => [all.indexOf(from), blocks.runs, urgent]), [[0, [[9, 9]], false], [1, [[8, 8]], false]]);
  assert.deepEqual(plan.decline, [all[2]]);
});

test("a block is asked for unbidden only when its key is near, of the host only if no page is in time", () => {
  for (const [uplink, asked] of [[1_000_000, "page"], [20_000, "host"]] as const) {
    clock = 0;
    const cadence = heavy(), puller = new Puller(cadence), host = supplier(true, {}), page = supplier(false, { uplink }), need = needOf(cadence, span(5, 5));
    assert.deepEqual(puller.plan([host, page], need).asks, []);
    clock = 4000;
    assert.deepEqual(puller.plan([host, page], need).asks.map(({ from, urgent }) => [from === host ? "host" : "page", urgent]), [[asked, true]]);
  }
});

test("an answer that stops is given up for another's, and with nobody left help is sought", () => {
  const cadence = heavy(), puller = new Puller(cadence), mute = supplier(false, { offer: 3 }), host = supplier(true, {}), need = needOf(cadence, span(3, 3));
  puller.plan([mute, host], need);
  clock = 2000;
  mute.offer = 3;
  const plan = puller.plan([mute, host], need);
  assert.deepEqual([plan.drop, plan.decline, plan.asks.map(({ from }) => from), plan.starved], [[mute], [mute], [host], false]);
  host.refused(1000);
  assert.equal(puller.plan([mute, host], need).starved, true);
});

test("one that trickles is given up, also if that is only its last bytes", () => {
  for (const [got, by] of [[500, 2000], [99_999, 8100]] as const) {
    clock = 0;
    const cadence = heavy(), puller = new Puller(cadence), slow = supplier(false, { offer: 8 }), need = needOf(cadence, span(8, 8));
    puller.plan([slow], need);
    Object.assign(slow.answer!, { size: 100_000, got, movedAt: (clock = by) });
    assert.deepEqual(puller.plan([slow], need).drop, [slow]);
  }
});

test("a page that refuses what it has offered cannot keep the block from others by offering again", () => {
  const cadence = heavy(), puller = new Puller(cadence), tease = supplier(false, { offer: 2 }), host = supplier(true, {}), need = needOf(cadence, span(2, 2));
  puller.plan([tease, host], need);
  [clock, tease.offer] = [900, 2];
  tease.refused(0);
  assert.deepEqual(puller.plan([tease, host], need).asks.map(({ from }) => from), [host]);
});

test("the rarest block goes to the strongest, and a free rider gets one when its key is near", () => {
  const cadence = heavy(), strong = taker({ uplink: 800_000, sated: span(1, 9) }), weak = taker({ uplink: 30_000, sated: span(1, 9) });
  const rider = taker({ uplink: 1, sated: span(1, 8) }), offer = (): unknown => {
    const { to, block } = nextOffer([rider, weak, strong], span(1, 10), cadence, 200_000)!;
    return [to, block];
  };
  assert.deepEqual(offer(), [strong, 10]);
  [clock, strong.sated] = [8000, span(1, 10)];
  weak.sending = true;
  assert.deepEqual(offer(), [rider, 9]);
});

test("a thin uplink offers nothing that it would bring late, and an offer that lapses is not repeated at once", () => {
  const cadence = heavy(), to = taker({ sated: span(1, 4) });
  assert.equal(nextOffer([to], span(5, 5), cadence, 10_000), undefined);
  assert.equal(nextOffer([to], span(5, 5), cadence, 100_000)?.block, 5);
  [to.offered, clock] = [5, offerLife];
  to.lapse(cadence.lead);
  assert.deepEqual([to.offered, nextOffer([to], span(5, 5), cadence, 100_000)], [0, undefined]);
});

/** Sends for ten seconds through a line of some bytes a second, and returns the pace and the longest wait in its queue of the last two. */
function sendThrough(uplink: Uplink, rate: number, trip: (time: number) => number): { pace: number; wait: number } {
  const window = new SendWindow(), flying: { size: number; at: number; received: number; due: number }[] = [];
  let sent = 0, received = 0, idleAt = 0, wait = 0, before = 0;
  for (; clock < 10_000; clock++) {
    if (clock === 8000) [wait, before] = [0, received];
    while (flying[0] && flying[0].due <= clock) {
      const slice = flying.shift()!;
      received += slice.size;
      window.sample(clock - slice.at, received - slice.received, uplink.share);
      uplink.delivered(slice.size, undefined);
    }
    for (let size; (size = window.room(sent - received)) > 0; sent += size) {
      wait = Math.max(wait, idleAt - clock);
      idleAt = Math.max(idleAt, clock) + (1000 * size) / rate;
      flying.push({ size, at: clock, received, due: idleAt + trip(clock) });
      uplink.sent(size);
    }
  }
  return { pace: (received - before) / 2, wait };
}

test("a page finds its uplink and fills it, with little queue", () => {
  for (const rate of [30_000, 125_000, 2_500_000]) {
    for (const trip of [5, 80]) {
      clock = 0;
      const uplink = new Uplink(), { pace, wait } = sendThrough(uplink, rate, () => trip), what = `${rate} B/s, ${trip} ms: found ${uplink.rate}, sent ${pace}, waited ${wait}`;
      assert.ok(Math.abs(uplink.rate / rate - 1) < 0.15 && pace > 0.85 * rate && wait < 120, what);
    }
  }
});

test("receipts that become slow do not stop a page's sending", () => {
  const { pace } = sendThrough(new Uplink(), 200_000, (time) => (time < 5000 ? 5 : 105));
  assert.ok(pace > 100_000, `${pace}`);
});

test("a taker that falls asleep does not make the uplink seem thin", () => {
  const uplink = new Uplink();
  uplink.sent(100_000);
  clock = 9000;
  uplink.delivered(100_000, undefined);
  assert.ok(uplink.rate > 60_000, `${uplink.rate}`);
});

test("an uplink takes on a load only near the end of the others, and not for ever from one that does not read", () => {
  const uplink = new Uplink();
  uplink.sent(50_000);
  clock = 1000;
  uplink.delivered(50_000, undefined);
  const load = uplink.keep(100_000, 60_000);
  let freed = 0;
  uplink.freed.listen(() => freed++);
  uplink.sent(100_000);
  assert.deepEqual([uplink.fullFor, uplink.needs(50_000)], [1650, 3000]);
  clock = 2800;
  uplink.delivered(90_000, load);
  assert.deepEqual([uplink.fullFor, freed], [0, 1]);
  uplink.keep(1e6, 60_000);
  assert.ok(uplink.fullFor > 0);
  clock += 6000;
  assert.equal(uplink.fullFor, 0);
});

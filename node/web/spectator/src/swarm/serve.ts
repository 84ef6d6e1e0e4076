// Gives a neighbour the blocks that it asks for.

import { BlockSet, highest } from "../format/set.ts";
import { Flow } from "../net/flow.ts";
import { type Line, maxRequest } from "../net/line.ts";
import { CallerFetchSchema, ChildSubscribeSchema } from "../pb/gossip_pb.ts";
import { inBackground, pause } from "../time.ts";
import type { Feed } from "./feed.ts";
import type { Neighbour } from "./neighbour.ts";

const usualChildren = 4;
const mostChildren = 8;
/** A child that is further behind starts at the newest block. */
const liveBacklog = 8;
const mostFetched = 1024;
const maxTransfers = 4;
/** How long each old block waits while live ones fill the uplink. */
const longestYield = 500;

type Find = (play: bigint) => Feed | undefined;

export async function serveLive(line: Line, child: Neighbour, find: Find): Promise<void> {
  const request = await line.receive(ChildSubscribeSchema, maxRequest), feed = find(request.play);
  child.points.charge(4);
  if (!feed || feed.top === 0) return line.refuse("it has no such play");
  feed.children.get(child)?.abort();
  feed.children.delete(child);
  if (feed.children.size >= Math.min(request.urgent ? mostChildren : usualChildren, feed.carries)) return line.refuse("it has no room for another child");
  feed.children.set(child, line);
  // A child says nothing more, and leaves by closing the lane.
  inBackground(line.receiveFrame(0, Infinity).finally(() => line.abort()));
  try {
    for (let next = feed.top - Number(request.from) < liveBacklog ? Number(request.from) : feed.top; find(request.play) === feed; ) {
      const block = line.congested ? undefined : feed.block(feed.have.intersect(BlockSet.span(Math.max(next, 1), highest)).min);
      if (block) {
        line.sendFrame(block.bytes);
        next = block.number + 1;
      } else {
        await pause(line.congested ? 50 : 1000, line.signal, feed.changed);
      }
    }
  } finally {
    if (feed.children.get(child) === line) feed.children.delete(child);
  }
}

export async function serveBulk(line: Line, to: Neighbour, find: Find): Promise<void> {
  const request = await line.receive(CallerFetchSchema, maxRequest), feed = find(request.play), wanted = BlockSet.unpack(request.blocks);
  to.points.charge(4);
  if (!feed || feed.top === 0) return line.refuse("it has no such play");
  if (to.transfers >= maxTransfers) return line.refuse("it has too many requests waiting");
  to.transfers++;
  try {
    const flow = new Flow(line, feed.uplink);
    const sending = async (): Promise<void> => {
      let count = 0;
      for (const number of wanted.intersect(feed.have)) {
        if (feed.uplink.fullFor > 0) await pause(longestYield, line.signal, feed.uplink.freed);
        const block = feed.block(number);
        if (count++ === mostFetched || find(request.play) !== feed) break;
        if (block) await flow.send(block.bytes);
      }
      await line.close();
    };
    await Promise.race([flow.listen(() => false), sending()]);
  } finally {
    to.transfers--;
  }
}

export async function servePull(line: Line, to: Neighbour, find: Find): Promise<void> {
  const feed = find((await line.receive(CallerFetchSchema, maxRequest)).play);
  to.points.charge(4);
  if (!feed || feed.top === 0) return line.refuse("it has no such play");
  feed.signal.addEventListener("abort", () => line.abort(), { signal: line.signal });
  await feed.giver.serve(line, to);
}

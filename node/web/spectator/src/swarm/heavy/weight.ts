// How large a play's blocks are, by the latest that have come.

/** A play that was heavy is so until it has fewer bytes a second. An introducer says when it starts to be. */
export const lightRate = 13_000;
/** Whatever times a seat signs, its blocks count as at least so far apart. */
export const leastStep = 30;
/** A rise shows within so many ticks. */
export const latest = 5;
const mostTicks = 48;

export interface Mark {
  readonly number: number;
  readonly time: number;
  readonly size: number;
}

export interface Weight {
  /** That of the block in which a usual byte is. */
  readonly size: number;
  /** In bytes a second. */
  readonly rate: number;
  /** The mean time from one block to the next. */
  readonly step: number;
}

/** The time by which bytes are summed. */
export const tickOf = (interval: number): number => Math.max(interval, 1000);

/** Whether a block of some size in each interval would keep a play heavy. */
export const isLarge = (size: number, interval: number): boolean => (1000 * size) / interval >= lightRate;

const ranked = (values: number[], above: number): number => [...values].sort((a, b) => b - a)[above]!;

/**
 * Counts the two fullest ticks as the third fullest, so that a header or a keyframe changes nothing, but lumps that come every
 * few seconds do. It trims less while the play is young. A neighbour has said that a heavy block has some size, or 0.
 */
export function weigh(all: readonly Mark[], interval: number, before: Weight, said: number): Weight {
  const newest = all.at(-1)!, tick = tickOf(interval), ago = (mark: Mark): number => Math.round((newest.time - mark.time) / tick);
  const marks = all.filter((mark) => ago(mark) < mostTicks), oldest = marks[0]!, sums = new Map<number, number>();
  for (const mark of marks) sums.set(ago(mark), (sums.get(ago(mark)) ?? 0) + mark.size);
  const ticks = [...sums.values()], recent = ticks.slice(-latest), count = newest.number - oldest.number + 1;
  // Small blocks outrun large ones, so those that are missing count as large. At first one is taken to be.
  const missing = before.rate >= lightRate || said > 0 ? count - marks.length + Number(ticks.length <= latest) : 0;
  const most = ranked(ticks, Math.max(Math.min((ticks.length + 4) >> 3, 2) - missing, 0));
  let sum = 0, squares = 0;
  for (const mark of marks) {
    const kept = mark.size * Math.min(most / sums.get(ago(mark))!, 1);
    [sum, squares] = [sum + kept, squares + kept * Math.min(mark.size, most)];
  }
  const size = Math.round(squares / sum), mean = (sum + missing * (isLarge(size, interval) ? size : said || size)) / (marks.length + missing);
  // Blocks that were cut at one moment say nothing of the time before them, so that counts as an interval.
  const step = Math.min(Math.max((newest.time - oldest.time + interval) / count, leastStep), interval);
  return { size, step, rate: 1000 * Math.max(mean / step, ranked(recent, recent.length >> 1) / tick) };
}

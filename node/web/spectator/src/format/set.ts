import { Offence } from "./bytes.ts";

type Run = readonly [first: number, last: number];

/** The highest number that a set may hold. */
export const highest = 2 ** 40;
/** A set in a message has at most so many runs. */
export const maxRuns = 16;

/** A set of block numbers. It never changes. */
export class BlockSet {
  static readonly empty = new BlockSet([]);
  readonly runs: readonly Run[];

  private constructor(runs: readonly Run[]) {
    this.runs = runs;
  }

  static span(first: number, last: number): BlockSet {
    return new BlockSet(first <= last ? [[first, last]] : []);
  }

  static unpack(packed: readonly bigint[]): BlockSet {
    const runs: Run[] = [];
    for (let i = 0, before = 0; i < packed.length; i += 2) {
      const gap = Number(packed[i]), length = Number(packed[i + 1] ?? 0);
      if (length === 0 || (gap === 0 && i > 0) || before + gap + length > highest) throw new Offence("a set that makes no sense");
      runs.push([before + gap + 1, (before += gap + length)]);
    }
    return new BlockSet(runs);
  }

  pack(): bigint[] {
    return this.runs.flatMap(([first, last], i) => [BigInt(first - 1 - (this.runs[i - 1]?.[1] ?? 0)), BigInt(last - first + 1)]);
  }

  /** 0 if it is empty, as is max. */
  get min(): number {
    return this.runs[0]?.[0] ?? 0;
  }

  get max(): number {
    return this.runs.at(-1)?.[1] ?? 0;
  }

  get size(): number {
    return this.runs.reduce((sum, [first, last]) => sum + last - first + 1, 0);
  }

  has(n: number): boolean {
    return this.runs.some(([first, last]) => first <= n && n <= last);
  }

  union(other: BlockSet): BlockSet {
    const runs: [number, number][] = [];
    for (const [first, last] of [...this.runs, ...other.runs].sort((a, b) => a[0] - b[0])) {
      const before = runs.at(-1);
      if (before && first <= before[1] + 1) before[1] = Math.max(before[1], last);
      else runs.push([first, last]);
    }
    return new BlockSet(runs);
  }

  minus(other: BlockSet): BlockSet {
    return this.#outside().union(other).#outside();
  }

  intersect(other: BlockSet): BlockSet {
    return this.minus(other.#outside());
  }

  /** Leaves out the middle runs of a set that has too many for one message. */
  abridged(most: number): BlockSet {
    return this.runs.length <= most ? this : new BlockSet([...this.runs.slice(0, most / 2), ...this.runs.slice(-most / 2)]);
  }

  *[Symbol.iterator](): Generator<number> {
    for (const [first, last] of this.runs) for (let n = first; n <= last; n++) yield n;
  }

  #outside(): BlockSet {
    const edges = [0, ...this.runs.flat(), highest + 1], runs: Run[] = [];
    for (let i = 0; i < edges.length; i += 2) runs.push([edges[i]! + 1, edges[i + 1]! - 1]);
    return new BlockSet(runs.filter(([first, last]) => first <= last));
  }
}

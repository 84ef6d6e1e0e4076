// When a play began, by its recent keys.

/** The earliest key of so many intervals sets the pace: one late key changes nothing, and a lasting change is followed. */
const paceIntervals = 5;

export class Origin {
  /** The earliest of each interval, and the play's time at which the last of those began. */
  #samples: number[] = [];
  #from = 0;

  /** Takes in when the key of a block with some time came, and returns the origin. */
  add(came: number, time: number, interval: number): number {
    // A light game's blocks may be a little under an interval apart.
    if (this.#samples.length > 0 && time - this.#from < 0.9 * interval) this.#samples.push(Math.min(this.#samples.pop()!, came - time));
    else [this.#samples, this.#from] = [[...this.#samples.slice(1 - paceIntervals), came - time], time];
    return Math.min(...this.#samples);
  }
}

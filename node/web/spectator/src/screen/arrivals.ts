// Finds the matches of a tournament that were held back: listed only after their games had begun to air.

import type { MatchInfo, Spectator } from "../index.ts";
import { inBackground, pause, within } from "../time.ts";

/** Whoever comes so soon after a game began to air has missed nothing. */
export const slack = 3000;
/** A match whose log takes longer must not keep the screen from the others. */
const patience = 10_000;

export class Arrivals {
  readonly #spectator: Spectator;
  #known: Set<string>;
  /** When each match was listed that may have been held back, and has not been shown. */
  readonly #late = new Map<string, number>();

  /** Matches that are listed already are no arrivals. */
  constructor(spectator: Spectator, life: AbortSignal) {
    this.#spectator = spectator;
    this.#known = new Set(spectator.matches.map(({ name }) => name));
    inBackground((async () => {
      for (; ; await pause(500, life)) this.#note();
    })());
  }

  /** Returns the oldest match that was held back and has not been shown. Only a match's own log has its finished rounds, so it joins each. */
  async next(signal: AbortSignal): Promise<string | undefined> {
    for (let name; (name = this.#note().find((match) => this.#late.has(match.name))?.name) !== undefined; this.#late.delete(name)) {
      const life = within(signal), timer = setTimeout(() => life.abort(), patience);
      const info = await this.#spectator.match(name, life.signal).then((match) => match.info, () => undefined);
      clearTimeout(timer);
      life.abort();
      signal.throwIfAborted();
      if (info && this.wasHeld(info)) return name;
    }
    return undefined;
  }

  wasHeld({ name, rounds }: MatchInfo): boolean {
    this.#note();
    return rounds.some(({ airs }) => airs.getTime() + slack < (this.#late.get(name) ?? 0));
  }

  /** The screen has been making up for a match until now, so the one after it has only now arrived. */
  madeUp(last: string): void {
    const matches = this.#note(), next = matches.find((_, i) => matches[i - 1]?.name === last);
    if (next) this.#late.set(next.name, Date.now());
  }

  /** With no name, it forgets every match so far. */
  forget(name?: string): void {
    this.#note();
    if (name === undefined) this.#late.clear();
    else this.#late.delete(name);
  }

  #note(): MatchInfo[] {
    const { matches } = this.#spectator, time = Date.now();
    for (const { name, opened, delay } of matches) {
      if (!this.#known.has(name) && opened && opened.getTime() + delay + slack < time) this.#late.set(name, time);
    }
    this.#known = new Set(matches.map(({ name }) => name));
    return matches;
  }
}

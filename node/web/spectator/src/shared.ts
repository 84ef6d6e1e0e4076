import { within } from "./time.ts";

/** Things that several users share, each for as long as one of them wants it. */
export class Shared<T> {
  readonly #open = new Map<string, { value: T; users: number; life: AbortController; timer?: ReturnType<typeof setTimeout> }>();
  readonly #signal: AbortSignal;
  readonly #linger: number;

  /** Each is kept so many milliseconds longer, in case it is wanted again. */
  constructor(signal: AbortSignal, linger: number) {
    this.#signal = signal;
    this.#linger = linger;
  }

  get(name: string): T | undefined {
    return this.#open.get(name)?.value;
  }

  values(): T[] {
    return [...this.#open.values()].map(({ value }) => value);
  }

  /** The caller is a user until its signal aborts. The thing must stop when the one that make is given does. */
  use(name: string, signal: AbortSignal, make: (signal: AbortSignal) => T): T {
    signal.throwIfAborted();
    let entry = this.#open.get(name);
    if (!entry) {
      const life = within(this.#signal);
      this.#open.set(name, (entry = { value: make(life.signal), users: 0, life }));
    }
    const used = entry;
    used.users++;
    clearTimeout(used.timer);
    signal.addEventListener("abort", () => {
      if (--used.users > 0 || this.#signal.aborted) return;
      used.timer = setTimeout(() => {
        this.#open.delete(name);
        used.life.abort(new Error("it is no longer wanted"));
      }, this.#linger);
    });
    return used.value;
  }
}

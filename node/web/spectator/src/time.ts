/** The monotonic clock, in milliseconds. */
export const now = (): number => performance.now();

/** Tells that something has changed. Unlike a promise, it keeps nothing for a listener that has left. */
export class Bell {
  readonly #listeners = new Set<() => void>();

  ring(): void {
    for (const listener of [...this.#listeners]) listener();
  }

  /** Returns what stops the calls. */
  listen(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

/** Waits until some milliseconds have passed or a bell rings. It throws once the signal has aborted. */
export async function pause(ms: number, signal: AbortSignal, ...bells: Bell[]): Promise<void> {
  signal.throwIfAborted();
  await new Promise<void>((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      for (const stop of stops) stop();
      resolve();
    };
    const timer = setTimeout(wake, Math.min(Math.ceil(ms), 3_600_000)), stops = bells.map((bell) => bell.listen(wake));
    signal.addEventListener("abort", wake);
  });
  signal.throwIfAborted();
}

/** Returns a controller that also aborts with its parent. */
export function within(parent: AbortSignal | undefined): AbortController {
  const child = new AbortController();
  if (parent?.aborted) child.abort(parent.reason);
  parent?.addEventListener("abort", () => child.abort(parent.reason), { signal: child.signal });
  return child;
}

/** For work whose failure is mended by whoever looks next. */
export function inBackground(work: Promise<unknown>): void {
  work.catch(() => undefined);
}

/** Keeps something from being tried again too soon. */
export class Bar {
  #until = 0;
  #failures = 0;

  get holds(): boolean {
    return now() < this.#until;
  }

  /** Each failure in a row doubles the wait, from first up to most. */
  fail(first: number, most: number): void {
    this.#until = now() + Math.min(first * 2 ** this.#failures++, most) * (0.75 + Math.random() / 4);
  }

  clear(): void {
    this.#until = this.#failures = 0;
  }
}

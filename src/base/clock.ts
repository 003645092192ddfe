/** Time, as the rules see it. Tests pass a scripted one. */
export interface Clock {
  now(): number;
  /** Calls `fire` once after `delayMs`. Returns a function that cancels it. */
  after(delayMs: number, fire: () => void): () => void;
}

export const systemClock: Clock = {
  now: Date.now,
  after(delayMs, fire) {
    const timer = setTimeout(fire, delayMs);
    return () => clearTimeout(timer);
  },
};

/** Resolves after `delayMs`, or as soon as `signal` aborts. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const cancel = clock.after(delayMs, wake);
    signal?.addEventListener("abort", wake);
    function wake() {
      cancel();
      signal?.removeEventListener("abort", wake);
      resolve();
    }
  });
}

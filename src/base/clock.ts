/** Time, as the rules see it. Tests pass a scripted one. */
export interface Clock {
  now(): number;
  /** For measuring a wait: while a timer is set, this stands still when the machine sleeps. It has no fixed zero. */
  awake(): number;
  /** Calls `fire` once after `delayMs` of time awake. Returns a function that cancels it. */
  after(delayMs: number, fire: () => void): () => void;
}

/** A timer wakes this often, so a pause of twice as long means that the machine slept or the process was suspended. */
const STEP_MS = 2000;

/** A clock over timers that may run on through a sleep, and all fire at its end. */
export function awakeClock(
  elapsedMs: () => number,
  setTimer: (delayMs: number, fire: () => void) => () => void,
): Clock {
  let timers = 0;
  let seenAt = elapsedMs();
  let sleptMs = 0;
  function awake(): number {
    const at = elapsedMs();
    // One step always counts, or a timer would never fire where all are held back, as in a browser's hidden tab.
    if (timers > 0 && at - seenAt > 2 * STEP_MS) sleptMs += at - seenAt - STEP_MS;
    seenAt = at;
    return at - sleptMs;
  }
  function after(delayMs: number, fire: () => void): () => void {
    const dueAt = awake() + delayMs;
    let cancelStep: (() => void) | undefined = setTimer(Math.min(delayMs, STEP_MS), step);
    timers++;
    function cancel(): void {
      if (!cancelStep) return;
      awake();
      timers--;
      cancelStep();
      cancelStep = undefined;
    }
    function step(): void {
      const leftMs = dueAt - awake();
      if (leftMs >= 1) cancelStep = setTimer(Math.min(leftMs, STEP_MS), step);
      else {
        cancel();
        fire();
      }
    }
    return cancel;
  }
  return { now: Date.now, awake, after };
}

export const systemClock: Clock = awakeClock(
  () => performance.now(),
  (delayMs, fire) => {
    const timer = setTimeout(fire, delayMs);
    return () => clearTimeout(timer);
  },
);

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

/** What `work` gives, or undefined if that takes longer than `limitMs` or `signal` aborts first. */
export function within<Value>(clock: Clock, limitMs: number, work: Promise<Value>, signal?: AbortSignal) {
  const over = new AbortController();
  const late = sleep(clock, limitMs, signal ? AbortSignal.any([over.signal, signal]) : over.signal);
  return Promise.race([work, late.then(() => undefined)]).finally(() => over.abort());
}

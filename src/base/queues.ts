/** Runs the jobs of one key one at a time, in order. A job must not wait for another of its own key. */
export class Queues {
  private readonly tails = new Map<string, Promise<unknown>>();

  get isEmpty(): boolean {
    return this.tails.size === 0;
  }

  run<T>(key: string, job: () => Promise<T>): Promise<T> {
    const { tails } = this;
    const result = (tails.get(key) ?? Promise.resolve()).then(job);
    const tail: Promise<unknown> = Promise.allSettled([result]).then(
      () => tails.get(key) === tail && tails.delete(key),
    );
    tails.set(key, tail);
    return result;
  }
}

/** `Queues` with one key. */
export class Queue {
  private readonly queues = new Queues();

  get isEmpty(): boolean {
    return this.queues.isEmpty;
  }

  run<T>(job: () => Promise<T>): Promise<T> {
    return this.queues.run("", job);
  }

  /** Resolves once the jobs that it has now have ended, however. */
  drained(): Promise<void> {
    return this.run(() => Promise.resolve());
  }
}

/**
 * Runs all jobs one at a time, and lets callers with one key share a job that has not begun yet. None gets the result
 * of a job older than its call.
 */
export function coalescing<T>(): (key: string, job: () => Promise<T>) => Promise<T> {
  const queue = new Queue();
  const waiting = new Map<string, Promise<T>>();
  return (key, job) =>
    waiting.getOrInsertComputed(key, () =>
      queue.run(async () => {
        // Lets the other calls of the same step arrive.
        await new Promise(setImmediate);
        waiting.delete(key);
        return job();
      }),
    );
}

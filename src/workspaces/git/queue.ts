const tails = new Map<string, Promise<unknown>>();

/** Runs the jobs of one key one at a time, in order. A job must not wait for another of its own key. */
export function inOrder<T>(key: string, job: () => Promise<T>): Promise<T> {
  const result = (tails.get(key) ?? Promise.resolve()).then(job);
  const tail: Promise<unknown> = Promise.allSettled([result]).then(() => tails.get(key) === tail && tails.delete(key));
  tails.set(key, tail);
  return result;
}

/** Like `inOrder`, but callers share a job that has not begun yet. None gets the result of a job older than its call. */
export function coalescing<T>(): (key: string, job: () => Promise<T>) => Promise<T> {
  const waiting = new Map<string, Promise<T>>();
  return (key, job) => {
    const result =
      waiting.get(key) ??
      inOrder(key, async () => {
        // Lets the other calls of the same step arrive.
        await new Promise(setImmediate);
        waiting.delete(key);
        return job();
      });
    waiting.set(key, result);
    return result;
  };
}

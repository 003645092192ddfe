import type { OnWaiting } from "../../connector.ts";
import type { Waiter } from "./pods.ts";

interface Work<Value> {
  result: Promise<Value>;
  waiters: Set<Waiter>;
  cancel: AbortController;
  latest?: Parameters<OnWaiting>;
  endedAt?: number;
}

/** Work that many wait for. Each hears what it waits on, it is cancelled when the last leaves, and a result is kept. */
export class SharedWork<Value> {
  private readonly byKey = new Map<string, Work<Value>>();

  constructor(private readonly keptMs: number) {}

  async join(key: string, waiter: Waiter, begin: (all: Waiter) => Promise<Value>): Promise<Value> {
    waiter.signal.throwIfAborted();
    const earlier = this.byKey.get(key);
    const isUsable =
      earlier && !earlier.cancel.signal.aborted && Date.now() - (earlier.endedAt ?? Infinity) < this.keptMs;
    const work = isUsable ? earlier : this.start(key, begin);
    if (work.endedAt !== undefined) return work.result;

    work.waiters.add(waiter);
    if (work.latest) waiter.onWaiting(...work.latest);
    const left = Promise.withResolvers<never>();
    const leave = () => {
      work.waiters.delete(waiter);
      // The last one stays for the clean-up.
      if (work.waiters.size === 0) work.cancel.abort(waiter.signal.reason);
      else left.reject(waiter.signal.reason);
    };
    waiter.signal.addEventListener("abort", leave);
    return Promise.race([work.result, left.promise]).finally(() => waiter.signal.removeEventListener("abort", leave));
  }

  private start(key: string, begin: (all: Waiter) => Promise<Value>): Work<Value> {
    const cancel = new AbortController();
    const onWaiting: OnWaiting = (...news) => {
      work.latest = news;
      for (const waiter of work.waiters) waiter.onWaiting(...news);
    };
    const result = Promise.resolve({ onWaiting, signal: cancel.signal }).then(begin);
    const work: Work<Value> = { result, waiters: new Set(), cancel };
    result.then(
      () => Object.assign(work, { endedAt: Date.now() }).waiters.clear(),
      // Its waiters get the failure, and whoever comes next starts afresh.
      () => cancel.abort(),
    );
    this.byKey.set(key, work);
    return work;
  }
}

import { sleep } from "../../base/clock.ts";
import { hasCode, messageOf } from "../../base/refusal.ts";
import type { Commit } from "../store/store.ts";
import type { Tx } from "../store/tables.ts";
import type { CoreServices } from "./core-services.ts";

const DISK_RETRY_MS = 2000;

/** Commits a change that must not be lost. While the disk is full it holds on to it, and says so on the agent. */
export async function persist<Value>(
  services: CoreServices,
  agentId: string,
  signal: AbortSignal,
  change: Commit<Value>,
): Promise<Value> {
  for (let wasHeld = false; ; wasHeld = true) {
    try {
      const value = await services.store.transact(change);
      if (wasHeld) services.feed.show(agentId, null);
      return value;
    } catch (error) {
      if (!hasCode(error, "disk_full") || signal.aborted) throw error;
      services.feed.show(agentId, messageOf(error), "held");
      await sleep(services.clock, DISK_RETRY_MS, signal);
    }
  }
}

/** Persists the changes of one holder in order, and lets a change share the commit of the next. */
export class OrderedChanges {
  /** The latest change whose caller went on without waiting for the disk. */
  private ahead: { stored: Promise<unknown>; rollbacks: number } | undefined;

  constructor(
    private readonly services: CoreServices,
    private readonly agentId: string,
    private readonly signal: AbortSignal,
  ) {}

  /** Resolves when the change is on disk, and so are all before it. */
  async persist<Value>(change: Commit<Value>): Promise<Value> {
    const { services, ahead } = this;
    // With no rollback since, the earlier change is on disk already, or in the commit that this one joins.
    if (ahead?.rollbacks === services.store.read.rollbacks()) {
      try {
        return await services.store.transact(change);
      } catch (error) {
        if (!hasCode(error, "disk_full")) throw error;
      }
    }
    if (ahead) await ahead.stored.finally(() => this.forget(ahead.stored));
    return persist(services, this.agentId, this.signal, change);
  }

  /** Resolves as soon as the change is applied. If it never reaches the disk, `ifLost` runs and the next change fails. */
  persistAhead<Value>(change: Commit<Value>, ifLost?: () => Promise<void>): Promise<Value> {
    const applied = Promise.withResolvers<Value>();
    const outcome = Promise.withResolvers<Value>();
    const stored = outcome.promise;
    let isRetry = false;
    const apply = (tx: Tx) => {
      const value = change(tx);
      if (!isRetry) this.ahead = { stored, rollbacks: tx.rollbacks() };
      isRetry = true;
      applied.resolve(value);
      return value;
    };
    const keep = (value: Value) => {
      this.forget(stored);
      return value;
    };
    const lose = async (error: unknown) => {
      await ifLost?.();
      throw error;
    };
    outcome.resolve(this.persist(apply).then(keep, lose));
    return Promise.race([applied.promise, stored]);
  }

  private forget(stored: Promise<unknown>): void {
    if (this.ahead?.stored === stored) this.ahead = undefined;
  }
}

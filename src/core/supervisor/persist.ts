import { sleep } from "../../base/clock.ts";
import { hasCode, messageOf } from "../../base/refusal.ts";
import type { Commit } from "../store/store.ts";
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

  /**
   * Resolves as soon as the change is applied, unless a full disk holds up an earlier one. If it never reaches the disk,
   * `ifLost` runs and the next change fails.
   */
  async persistAhead<Value>(change: Commit<Value>, ifLost?: () => Promise<void>): Promise<Value> {
    const rollbacks = this.services.store.read.rollbacks();
    let applied: { value: Value } | undefined;
    const stored = this.persist((tx) => {
      applied = { value: change(tx) };
      return applied.value;
    }).catch(async (error) => {
      await ifLost?.();
      throw error;
    });
    // A transition runs at once, so this one was refused or is held up.
    if (!applied) return stored;
    this.ahead = { stored, rollbacks };
    // A failure is left for the next change to throw.
    stored.then(
      () => this.forget(stored),
      () => undefined,
    );
    return applied.value;
  }

  private forget(stored: Promise<unknown>): void {
    if (this.ahead?.stored === stored) this.ahead = undefined;
  }
}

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

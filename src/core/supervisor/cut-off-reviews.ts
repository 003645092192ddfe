import { reviewStored } from "../calls/run-call.ts";
import type { DueReview } from "../store/due-reviews.ts";
import { unguardedLease } from "./leases.ts";
import type { Services } from "./services.ts";

/** The reviews that the last daemon owed. They run outside any run, since their agents may have moved on. */
export class CutOffReviews {
  private waiting: DueReview[];
  private readonly leaving = new AbortController();
  private readonly running = new Set<Promise<void>>();

  constructor(private readonly services: Services) {
    this.waiting = services.store.read.dueReviews.list();
  }

  get isIdle(): boolean {
    return this.running.size === 0;
  }

  /** Starts those whose trees have their secrets. */
  start(): void {
    const { store, environments, logFault } = this.services;
    const { ready = [], parked = [] } = Object.groupBy(this.waiting, ({ agentId }) => {
      const agent = store.read.agents.find(agentId);
      return agent && environments.missingForPrograms(agent.rootId).length > 0 ? "parked" : "ready";
    });
    this.waiting = parked;
    for (const due of ready) {
      const done = this.review(due)
        .catch((error) => void (this.leaving.signal.aborted || logFault(`reviewing a call of ${due.agentId}`, error)))
        .finally(() => this.running.delete(done));
      this.running.add(done);
    }
  }

  async suspend(): Promise<void> {
    this.leaving.abort();
    await Promise.all(this.running);
  }

  private async review(due: DueReview): Promise<void> {
    const { store, callContext } = this.services;
    const agent = store.read.agents.find(due.agentId);
    // A stop ends an agent's hooks too.
    if (!agent || agent.latch !== null) return store.transact((tx) => tx.dueReviews.remove(due.id));
    const lease = unguardedLease(store, agent, this.leaving.signal);
    await reviewStored(due, callContext(lease, due.call.id));
  }
}

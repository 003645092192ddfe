import type { Agent } from "../store/agents.ts";
import { enforceBudgets, remaining } from "../tree/budget.ts";
import { busyMsOf, isBusy } from "../tree/states.ts";
import type { CoreServices } from "./core-services.ts";
import { persist } from "./persist.ts";

/** A timer overflows at about 24 days. One that fires early is set again. */
const DELAY_MS_MAX = 24 * 60 * 60_000;

/** Shorter pauses count as work. */
const SLEEP_MS_MIN = 5000;

/** Budgets in minutes run out between steps too, so each busy agent that has one has a timer. */
export class Deadlines {
  private readonly timers = new Map<string, { minutes: number; cancel(): void }>();
  private readonly leaving = new AbortController();
  /** How far the time of day was ahead of the time awake, when last seen. */
  private aheadMs = 0;

  constructor(private readonly services: CoreServices) {}

  reconcile(agent: Agent): void {
    const minutes = isBusy(agent.state) && agent.latch === null ? agent.budget?.minutes : undefined;
    const timer = this.timers.get(agent.id);
    if (timer?.minutes === minutes) return;
    timer?.cancel();
    this.timers.delete(agent.id);
    if (minutes === undefined) return;
    this.discountSleep();
    const { clock } = this.services;
    const delayMs = Math.min(DELAY_MS_MAX, Math.ceil(remaining(agent, "minutes", clock.now()) * 60_000));
    this.timers.set(agent.id, { minutes, cancel: clock.after(delayMs, () => this.expire(agent.id)) });
  }

  cancelAll(): void {
    this.leaving.abort();
    for (const { cancel } of this.timers.values()) cancel();
    this.timers.clear();
  }

  /** Gives the agents that have a timer back the time that the machine has slept. */
  discountSleep(): void {
    const { clock, store, logFault } = this.services;
    const aheadMs = clock.now() - clock.awake();
    const sleptMs = Math.round(aheadMs - this.aheadMs);
    this.aheadMs = aheadMs;
    if (sleptMs < SLEEP_MS_MIN || this.timers.size === 0) return;
    const ids = [...this.timers.keys()];
    store
      .transact((tx) => {
        for (const agent of ids.flatMap((id) => tx.agents.find(id) ?? [])) {
          const busyMs = Math.max(0, busyMsOf(agent, tx.now()) - sleptMs);
          tx.agents.update(agent.id, { busyMs, busySince: agent.busySince && tx.now() });
        }
      })
      .catch((error) => logFault("discounting a sleep", error));
  }

  private expire(id: string): void {
    const { store, logFault } = this.services;
    this.discountSleep();
    this.timers.delete(id);
    persist(this.services, id, this.leaving.signal, (tx) => enforceBudgets(tx, tx.agents.get(id)))
      .then((spent) => spent || this.reconcile(store.read.agents.get(id)))
      .catch((error) => logFault(`enforcing the budget of ${id}`, error));
  }
}

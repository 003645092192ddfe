import { hasCode, Refusal } from "../../base/refusal.ts";
import type { Agent } from "../store/agents.ts";
import type { Store } from "../store/store.ts";
import type { Tx } from "../store/tables.ts";
import { mayAct } from "../tree/runs.ts";
import type { CoreServices } from "./core-services.ts";
import { OrderedChanges } from "./persist.ts";

/** The right to act for one agent, until it is stopped or interrupted, its run ends, or the holder gives up. */
export interface Lease {
  readonly agentId: string;
  readonly attempt: number;
  /** Aborts once the right is gone. That is news of a commit, so it ends work, and `transact` guards writes. */
  readonly signal: AbortSignal;
  /** Commits a change. Throws `run_revoked`, and changes nothing, once the right is gone. Waits out a full disk. */
  transact<Value>(change: (tx: Tx, agent: Agent) => Value): Promise<Value>;
  /**
   * As `transact`, but resolves once the change is applied, so that it shares a commit with the next. The holder must
   * `transact` again before any effect that rests on it. `ifLost` runs if it is refused, now or after a full disk.
   */
  transactAhead<Value>(change: (tx: Tx, agent: Agent) => Value, ifLost?: () => Promise<void>): Promise<Value>;
}

/** Whether `error` only means that the lease is gone, and so is no failure of the work. */
export function isRevoked(lease: Pick<Lease, "signal">, error: unknown): boolean {
  return lease.signal.aborted || hasCode(error, "run_revoked");
}

/** For work outside any run, such as a hook that decides nothing. No stop takes it away. */
export function unguardedLease(store: Store, { id, attempt }: Agent, signal: AbortSignal): Lease {
  const transact: Lease["transact"] = (change) => store.transact((tx) => change(tx, tx.agents.get(id)));
  return { agentId: id, attempt, signal, transact, transactAhead: transact };
}

function revoked(): Refusal {
  return new Refusal("run_revoked", "You were stopped during this call. End your turn.");
}

/** Every run holds a lease, and so does each call from a model outside the daemon. */
export class Leases {
  private readonly held = new Map<string, Map<Lease, () => void>>();

  constructor(private readonly services: CoreServices) {
    services.store.onCommit((agentIds) => {
      for (const id of agentIds) this.endStale(id);
    });
  }

  /** It also ends when `wanted` aborts, and when it is disposed of. */
  take({ id: agentId, attempt }: Pick<Agent, "id" | "attempt">, wanted: AbortSignal): Lease & Disposable {
    const controller = new AbortController();
    const { signal } = controller;
    const ofAgent = this.held.getOrInsertComputed(agentId, () => new Map());
    const end = () => {
      wanted.removeEventListener("abort", end);
      if (ofAgent.delete(lease) && ofAgent.size === 0) this.held.delete(agentId);
      if (!signal.aborted) controller.abort(revoked());
    };
    const changes = new OrderedChanges(this.services, agentId, signal);
    const whileHeld =
      <Value>(change: (tx: Tx, agent: Agent) => Value) =>
      (tx: Tx) => {
        const agent = tx.agents.get(agentId);
        if (signal.aborted || !mayAct(tx, agent, attempt)) throw revoked();
        return change(tx, agent);
      };
    const lease: Lease & Disposable = {
      agentId,
      attempt,
      signal,
      transact: (change) => changes.persist(whileHeld(change)),
      transactAhead: (change, ifLost) => changes.persistAhead(whileHeld(change), ifLost),
      [Symbol.dispose]: end,
    };
    ofAgent.set(lease, end);
    if (wanted.aborted) end();
    else wanted.addEventListener("abort", end);
    return lease;
  }

  private endStale(id: string): void {
    const { read } = this.services.store;
    for (const [{ attempt }, end] of this.held.get(id) ?? []) if (!mayAct(read, read.agents.get(id), attempt)) end();
  }
}

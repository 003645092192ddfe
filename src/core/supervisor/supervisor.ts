import { sleep } from "../../base/clock.ts";
import { hasCode } from "../../base/refusal.ts";
import { reapLeftovers } from "../../host/local/processes/leftovers.ts";
import type { Agent } from "../store/agents.ts";
import type { Tables } from "../store/tables.ts";
import { recover } from "../tree/recovery.ts";
import { isDueForCleanup, markCleanedUp, suspendRun } from "../tree/runs.ts";
import { isActive } from "../tree/states.ts";
import { CutOffReviews } from "./cut-off-reviews.ts";
import { Deadlines } from "./deadlines.ts";
import { drive } from "./drive.ts";
import type { Engine } from "./engine.ts";
import { isRevoked } from "./leases.ts";
import { persist } from "./persist.ts";
import { openRun } from "./run.ts";
import type { Services } from "./services.ts";

const HEARTBEAT_MS = 60_000;
const FAULT_PAUSE_MS = 5000;

/** By the engine's name, for each that is supervised. They are loaders, so that one that is never used costs nothing. */
export type EngineLoaders = Record<string, () => Promise<Engine>>;

/** The one thing being done for an agent: a run, or cleaning up after one. */
interface Task {
  /** Aborts when the daemon leaves. */
  controller: AbortController;
  done: Promise<void>;
}

/** Makes effects match rows. It does the same after a commit as at boot, so recovery has no code of its own here. */
export class Supervisor {
  private readonly tasks = new Map<string, Task>();
  /** The agents that would run if their trees had their secrets. */
  private readonly parked = new Set<string>();
  private readonly loaded = new Map<string, Promise<Engine>>();
  private readonly deadlines: Deadlines;
  private readonly cutOffReviews: CutOffReviews;
  private phase: "booting" | "running" | "suspended" = "booting";
  private cancelHeartbeat: (() => void) | undefined;

  constructor(
    private readonly services: Services,
    private readonly engines: EngineLoaders,
  ) {
    this.deadlines = new Deadlines(services);
    this.cutOffReviews = new CutOffReviews(services);
    services.store.onCommit((agentIds) => {
      this.deadlines.discountSleep();
      for (const id of agentIds) {
        this.reconcile(id);
        services.feed.touch(id);
      }
    });
  }

  /** Nothing runs, so the daemon may leave. */
  get isIdle(): boolean {
    return this.tasks.size === 0 && this.services.jobs.agentIds().length === 0 && this.cutOffReviews.isIdle;
  }

  /** Continues what the last daemon left. `env` is that of the client that caused this one to start. */
  async start(env: Record<string, string> = {}): Promise<void> {
    const { store, environments, workspaces, home, logFault } = this.services;
    if (store.read.agents.unfinished().length > 0 || store.read.jobs.services().length > 0) {
      await Promise.all([store.transact(recover), reapLeftovers(home)]);
    }
    environments.offer(env);
    await workspaces.recover();
    environments.onChange = () =>
      queueMicrotask(() => this.unpark().catch((error) => logFault("going on with a secret", error)));
    if (this.phase === "suspended") return;
    this.phase = "running";
    this.cutOffReviews.start();
    for (const { id } of store.read.agents.unfinished()) this.reconcile(id);
  }

  /** Sets every run aside for the next daemon, and ends every process. */
  async suspend(): Promise<void> {
    const { store, jobs } = this.services;
    this.phase = "suspended";
    this.deadlines.cancelAll();
    this.cancelHeartbeat?.();
    const ids = [...this.tasks.keys()];
    const marked = this.markAlive();
    for (const { controller } of this.tasks.values()) controller.abort();
    await Promise.all([
      ...[...this.tasks.values()].map(({ done }) => done),
      jobs.suspend(),
      this.cutOffReviews.suspend(),
      marked,
    ]);
    await store.transact((tx) => {
      for (const agent of ids.map((id) => tx.agents.get(id))) if (isActive(agent.state)) suspendRun(tx, agent);
    });
    await Promise.all([...this.loaded.values()].map(async (engine) => (await engine).close?.()));
  }

  private reconcile(id: string): void {
    if (this.phase !== "running") return;
    const agent = this.services.store.read.agents.get(id);
    void this.services.jobs.reconcile(id);
    this.deadlines.reconcile(agent);
    if (this.tasks.has(id)) return;
    if (this.parked.delete(id)) this.services.feed.show(id, null);
    if (isActive(agent.state)) this.launchOrPark(agent);
    else if (isDueForCleanup(agent)) this.begin(id, (signal) => this.cleanUp(id, signal));
  }

  private begin(id: string, work: (signal: AbortSignal) => Promise<void>): void {
    const { clock, feed, logFault } = this.services;
    const controller = new AbortController();
    const done = work(controller.signal)
      .catch((error) => {
        if (controller.signal.aborted) return;
        logFault(`supervising ${id}`, error);
        return sleep(clock, FAULT_PAUSE_MS, controller.signal);
      })
      .then(() => {
        this.tasks.delete(id);
        feed.show(id, null);
        feed.clearDraft(id);
        this.reconcile(id);
        feed.touch(id);
      })
      .catch((error) => logFault(`reconciling ${id}`, error));
    this.tasks.set(id, { controller, done });
    this.keepBeating();
  }

  private async run(agent: Agent, signal: AbortSignal): Promise<void> {
    using lease = this.services.leases.take(agent, signal);
    try {
      await drive(this.services, openRun(this.services, lease), () => this.engine(agent.engine));
    } catch (error) {
      if (!isRevoked(lease, error)) throw error;
    } finally {
      const { host, scope } = this.services.callContext(lease, "release");
      await host.release(scope.temp);
    }
  }

  /** Nothing of a run starts, not even its worktree's setup, without all the secrets that its tree had. */
  private launchOrPark(agent: Agent): void {
    const { environments, feed } = this.services;
    const missing = environments.missingSecretsOf(agent.rootId);
    if (missing.length === 0) {
      this.begin(agent.id, (signal) => this.run(agent, signal));
      return;
    }
    this.parked.add(agent.id);
    const step = `run any coppice command from a shell that has it, or see \`coppice secrets ${agent.rootId}\``;
    feed.show(agent.id, `waiting for ${missing.join(", ")}: ${step}`, "held");
  }

  private async unpark(): Promise<void> {
    if (this.phase !== "running") return;
    await this.services.workspaces.recover();
    this.cutOffReviews.start();
    for (const id of [...this.parked]) this.reconcile(id);
  }

  private async cleanUp(id: string, signal: AbortSignal): Promise<void> {
    const { store, jobs, workspaces, logFault } = this.services;
    const agent = await persist(this.services, id, signal, (tx) => tx.agents.get(id));
    if (!isDueForCleanup(agent)) return;
    // A service that ends meanwhile frees more, so then the clean-up starts over.
    const serving = store.read.jobs.of(id).length;
    const isCurrent = (tables: Tables) => tables.jobs.of(id).length === serving;
    try {
      await jobs.reconcile(id);
      if (!isCurrent(store.read)) return;
      if (agent.state === "closed") await this.services.interceptorOf(id)?.afterClose(signal);
      await workspaces.release(agent);
    } catch (error) {
      // What could not be freed stays where it is, and `prune` finds it. The agent must still come to rest.
      if (!hasCode(error, "secrets_lost")) logFault(`releasing ${id}`, error);
    }
    await persist(this.services, id, signal, (tx) => isCurrent(tx) && markCleanedUp(tx, agent));
  }

  private engine(name: string): Promise<Engine> {
    const load = this.engines[name];
    if (!load) throw new Error(`Nothing drives the ${name} engine.`);
    return this.loaded.getOrInsertComputed(name, load);
  }

  /** After a crash, the last heartbeat says how long ago the work was cut off. */
  private keepBeating(): void {
    this.cancelHeartbeat ??= this.services.clock.after(HEARTBEAT_MS, () => {
      this.cancelHeartbeat = undefined;
      if (this.isIdle) return;
      void this.markAlive();
      this.keepBeating();
    });
  }

  private markAlive(): Promise<void> {
    const { store, jobs, logFault } = this.services;
    const ids = [...this.tasks.keys(), ...jobs.agentIds()];
    return store
      .transact((tx) => {
        for (const rootId of new Set(ids.map((id) => tx.agents.get(id).rootId)))
          tx.trees.update(rootId, { aliveAt: tx.now() });
      })
      .catch((error) => logFault("recording a heartbeat", error));
  }
}

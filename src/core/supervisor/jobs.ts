import { sleep } from "../../base/clock.ts";
import { messageOf } from "../../base/refusal.ts";
import type { Background, ServiceObserver } from "../calls/tool.ts";
import type { Job } from "../store/jobs.ts";
import { finishJob } from "../tree/jobs.ts";
import { endService, idleDeadlineOf, SERVICE_IDLE_HOURS, tellParentOfEnd } from "../tree/services.ts";
import type { CoreServices } from "./core-services.ts";
import { persist } from "./persist.ts";

interface Running {
  job: Job;
  controller: AbortController;
  done: Promise<void>;
  /** The end of a service's output. */
  tail: string;
  visitedAt: number;
}

const TAIL_CHARS = 64_000;

/** The processes of background commands. Each lives as long as its row. */
export class JobProcesses {
  private readonly running = new Set<Running>();

  constructor(private readonly services: CoreServices) {}

  agentIds(): string[] {
    return [...this.running].map(({ job }) => job.agentId);
  }

  /** The row must be committed first. */
  start(job: Job, background: Background): void {
    if (!this.services.store.read.jobs.find(job.id)) return;
    const controller = new AbortController();
    const running: Running = { job, controller, done: Promise.resolve(), tail: "", visitedAt: 0 };
    const logFault = (error: unknown) => {
      // Once it is aborted, its end is owed to nobody, or is the next daemon's to tell.
      if (!controller.signal.aborted) this.services.logFault(`ending job ${job.id}`, error);
    };
    this.running.add(running);
    if (job.kind === "service") this.endWhenIdle(running).catch(logFault);
    running.done = this.see(running, background)
      .catch(logFault)
      .finally(() => {
        controller.abort();
        this.running.delete(running);
        this.services.feed.touch(job.agentId);
      });
  }

  tailOf(serviceId: string): string {
    return [...this.running].find(({ job }) => job.id === serviceId)?.tail.toWellFormed() ?? "";
  }

  /** Ends those of an agent's commands whose rows have gone. Resolves when their processes have. */
  async reconcile(agentId: string): Promise<void> {
    const unwanted = [...this.running].filter(
      ({ job }) => job.agentId === agentId && !this.services.store.read.jobs.find(job.id),
    );
    if (unwanted.length === 0) return;
    // If the removal is rolled back, the command must still be running.
    await this.services.store.durable().then(
      () => end(unwanted),
      () => this.reconcile(agentId),
    );
  }

  /** Ends every process and keeps the rows, so that the next daemon tells their agents. */
  suspend(): Promise<void> {
    return end([...this.running]);
  }

  private async see(running: Running, background: Background): Promise<void> {
    const { job } = running;
    const { signal } = running.controller;
    const ended = await background
      .run(signal, this.observerOf(running))
      .catch((error) => ({ text: `It did not finish: ${messageOf(error)}` }));
    if (!signal.aborted) await persist(this.services, job.agentId, signal, (tx) => finishJob(tx, job.id, ended));
  }

  private observerOf(running: Running): ServiceObserver {
    const { job, controller } = running;
    const decoder = new TextDecoder();
    const onError = (error: unknown) => {
      if (!controller.signal.aborted) this.services.logFault(`publishing the ports of ${job.id}`, error);
    };
    return {
      onError,
      onOutput(chunk) {
        running.tail = (running.tail + decoder.decode(chunk, { stream: true })).slice(-TAIL_CHARS);
      },
      onPorts: (ports) => {
        const urls = ports.map(({ url }) => url);
        persist(this.services, job.agentId, controller.signal, (tx) => tx.jobs.update(job, { urls })).catch(onError);
      },
      onVisit: () => {
        running.visitedAt = this.services.clock.now();
      },
    };
  }

  private async endWhenIdle(running: Running): Promise<void> {
    const { clock, store } = this.services;
    const { job } = running;
    const { signal } = running.controller;
    const leftMs = () => idleDeadlineOf(store.read, job, running.visitedAt) - clock.now();
    while (!signal.aborted && leftMs() > 0) await sleep(clock, leftMs(), signal);
    if (signal.aborted) return;
    await persist(this.services, job.agentId, signal, (tx) => {
      if (!tx.jobs.find(job.id)) return;
      const cause = `after ${SERVICE_IDLE_HOURS} hours without use`;
      endService(tx, job, cause);
      tellParentOfEnd(tx, job, `was ended ${cause}`);
    });
  }
}

async function end(all: Running[]): Promise<void> {
  for (const { controller } of all) controller.abort();
  await Promise.all(all.map(({ done }) => done));
}

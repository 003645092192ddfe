import { messageOf } from "../../base/refusal.ts";
import type { Background } from "../calls/tool.ts";
import type { Job } from "../store/jobs.ts";
import { finishJob } from "../tree/jobs.ts";
import type { CoreServices } from "./core-services.ts";
import { persist } from "./persist.ts";

interface Running {
  job: Job;
  controller: AbortController;
  done: Promise<void>;
}

/** The processes of background commands. Each lives as long as its row. */
export class Jobs {
  private readonly running = new Set<Running>();

  constructor(private readonly services: CoreServices) {}

  agentIds(): string[] {
    return [...this.running].map(({ job }) => job.agentId);
  }

  /** The row must be committed first. */
  start(job: Job, background: Background): void {
    if (!this.services.store.read.jobs.find(job.id)) return;
    const controller = new AbortController();
    const done = this.see(job, background, controller.signal)
      .catch((error) => {
        // Once it is aborted, its end is owed to nobody, or is the next daemon's to tell.
        if (!controller.signal.aborted) this.services.logFault(`ending job ${job.id}`, error);
      })
      .finally(() => {
        this.running.delete(running);
        this.services.feed.touch(job.agentId);
      });
    const running = { job, controller, done };
    this.running.add(running);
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

  private async see(job: Job, background: Background, signal: AbortSignal): Promise<void> {
    const ended = await background.run(signal).catch((error) => ({ text: `It could not be run: ${messageOf(error)}` }));
    if (!signal.aborted) await persist(this.services, job.agentId, signal, (tx) => finishJob(tx, job.id, ended));
  }
}

async function end(all: Running[]): Promise<void> {
  for (const { controller } of all) controller.abort();
  await Promise.all(all.map(({ done }) => done));
}

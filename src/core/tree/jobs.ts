import type { Tx } from "../store/tables.ts";
import { deliver } from "./mail.ts";

/** Tells an agent that its background command has ended, unless the agent no longer wants it. */
export function finishJob(tx: Tx, jobId: string, text: string): void {
  const job = tx.jobs.find(jobId);
  if (!job) return;
  tx.jobs.remove(job);
  deliver(tx, tx.agents.get(job.agentId), { kind: "job", jobId, text }, job.kind === "job" ? "waking" : "quiet");
}

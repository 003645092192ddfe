import type { Output } from "../../base/message.ts";
import type { Tx } from "../store/tables.ts";
import { deliver } from "./mail.ts";
import { removeJob } from "./services.ts";
import { withCommand } from "./tally.ts";

/** Tells an agent that its background command has ended, unless the agent no longer wants it. */
export function finishJob(tx: Tx, jobId: string, { text, exitCode = null }: Pick<Output, "text" | "exitCode">): void {
  const job = tx.jobs.find(jobId);
  if (!job) return;
  removeJob(tx, job);
  const { tally } = tx.agents.get(job.agentId);
  tx.agents.update(job.agentId, { tally: withCommand(tally, { command: job.command, exitCode, endedAt: tx.now() }) });
  deliver(tx, tx.agents.get(job.agentId), { kind: "job", jobId, text }, job.kind === "job" ? "waking" : "quiet");
}

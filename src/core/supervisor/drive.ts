import { hasCode, messageOf, Refusal } from "../../base/refusal.ts";
import { notify } from "../tree/mail.ts";
import type { WorkspaceFacts } from "../tree/outcomes.ts";
import { introduction } from "../tree/roster.ts";
import { endRun, launchRun, markRunning, type RunEnding, wouldSettle } from "../tree/runs.ts";
import type { Engine, Run } from "./engine.ts";
import { isRevoked } from "./leases.ts";
import type { Services } from "./services.ts";

/** Takes one run from launch to end. Throws `run_revoked`, or the signal's reason, if the run is taken away. */
export async function drive(services: Services, run: Run, engine: () => Promise<Engine>): Promise<void> {
  const launched = await run.transact((tx, agent) => {
    if (!agent.needsCleanup && !tx.transcripts.lastReply(agent.id))
      notify(tx, agent.id, introduction(tx, agent), { introduction: true });
    return launchRun(tx, agent);
  });
  if (!launched) return;

  let ending: RunEnding;
  let facts: WorkspaceFacts = {};
  try {
    await services.workspaces.prepare(run);
    if (run.read.calls.any(run.agentId)) await run.transact(markRunning);
    ending = await (await engine()).run(run);
    if (!run.signal.aborted && wouldSettle(run.read, run.agentId)) await run.interceptor()?.beforeOutcome(run, ending);
  } catch (error) {
    ending = { status: "failed", cause: causeOf(services, run, error), transient: hasCode(error, "compaction_failed") };
  }
  run.signal.throwIfAborted();
  // A check is a command, so it waits for the answer that it checks to be on disk.
  if (run.agent().checkCommand) await run.transact(() => undefined);
  try {
    if (ending.status === "failed" || wouldSettle(run.read, run.agentId))
      facts = await services.workspaces.inspect(run, ending);
  } catch (error) {
    // The answer stands even if the files cannot be looked at, but then nothing vouches for it.
    const cause = `Its work could not be saved or checked: ${causeOf(services, run, error)}`;
    ending = { ...ending, status: "failed", cause: ending.cause ?? cause };
  }
  await run.transact((tx, agent) => endRun(tx, agent, ending, facts));
}

function causeOf({ logFault }: Services, run: Run, error: unknown): string {
  if (isRevoked(run, error)) throw error;
  if (error instanceof Refusal) return error.message;
  logFault(`running ${run.agentId}`, error);
  return `Coppice hit a fault: ${messageOf(error)}. Its daemon.log has the details. Resume to try again.`;
}

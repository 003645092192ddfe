import type { Tx } from "../store/tables.ts";
import { quoteCommand } from "./envelope.ts";
import { finishJob } from "./jobs.ts";
import { loseServices } from "./services.ts";
import { busyMsOf, setState } from "./states.ts";
import { halt } from "./stop.ts";

/** Work cut off longer ago than this is not continued unasked: the world, and the user's wishes, have moved on. */
const CONTINUE_WITHIN_MS = 60 * 60_000;

/** Squares the rows with the fact that no process of the last daemon is running. */
export function recover(tx: Tx): void {
  const unfinished = tx.agents.unfinished();
  loseServices(tx);
  for (const [rootId, agents] of Map.groupBy(unfinished, (agent) => agent.rootId)) {
    const { aliveAt } = tx.trees.get(rootId);
    // The time that no daemon ran is nobody's.
    tx.events.add({ rootId, agentId: rootId, at: tx.now(), body: { type: "restart", aliveAt } });
    for (const agent of agents.filter((each) => each.busySince !== null)) {
      tx.agents.update(agent.id, { busyMs: busyMsOf(agent, aliveAt), busySince: tx.now() });
    }
    const jobs = agents.flatMap((agent) => tx.jobs.of(agent.id));
    const cutOff = jobs.length > 0 || agents.some(({ state }) => state === "starting" || state === "running");
    if (cutOff && tx.now() - aliveAt > CONTINUE_WITHIN_MS) {
      const cause = "Interrupted: the daemon stopped more than an hour before it started again.";
      halt(tx, tx.agents.get(rootId), { state: "interrupted", ending: { status: "stopped", cause }, hearing: "quiet" });
      continue;
    }
    for (const job of jobs) {
      finishJob(tx, job.id, {
        text: `The ${job.kind} ${quoteCommand(job.command)} was cut off when Coppice restarted. How far it got is unknown.`,
      });
    }
    for (const agent of agents) if (agent.state === "running") setState(tx, agent.id, "starting");
  }
}

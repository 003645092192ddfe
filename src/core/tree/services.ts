// A service outlasts its agent's runs, and keeps that agent's workspace in use until it ends.
import type { Job } from "../store/jobs.ts";
import type { Tables, Tx } from "../store/tables.ts";
import { label, quoteCommand } from "./envelope.ts";
import { notify } from "./mail.ts";
import { isBusy } from "./states.ts";

export const SERVICE_IDLE_HOURS = 4;

export function runningServicesOf(tables: Tables, agentId: string): Job[] {
  return tables.jobs.of(agentId).filter(({ kind }) => kind === "service");
}

/** Ends a background command, and tells no one. */
export function removeJob(tx: Tx, job: Job): void {
  tx.jobs.remove(job);
  if (job.kind === "service") tx.agents.update(job.agentId, { needsCleanup: true });
}

/** Ends a service, and tells its agent. `cause` completes "was ended ...". */
export function endService(tx: Tx, service: Job, cause: string): void {
  removeJob(tx, service);
  notify(tx, service.agentId, `Your service ${service.id} ${quoteCommand(service.command)} was ended ${cause}.`);
}

/**
 * The agent's last outcome gave its parent the service's link, which the parent would otherwise pass on to the user. An
 * agent that is at work says in its next outcome what still runs. `fate` completes "The service ...".
 */
export function tellParentOfEnd(tx: Tx, service: Job, fate: string): void {
  const agent = tx.agents.get(service.agentId);
  if (!agent.parentId || isBusy(agent.state)) return;
  notify(tx, agent.parentId, `The service ${quoteCommand(service.command)} of your child ${label(agent)} ${fate}.`);
}

/** Ends all of an agent's services, and forgets those that were lost. Returns those that were running. */
export function endServices(tx: Tx, agentId: string, cause: string): Job[] {
  const all = tx.jobs.servicesOf(agentId);
  for (const service of all) {
    if (service.isLost) tx.jobs.remove(service);
    else endService(tx, service, cause);
  }
  return all.filter(({ isLost }) => !isLost);
}

/** At boot: every service ended with the last daemon. */
export function loseServices(tx: Tx): void {
  for (const service of tx.jobs.services()) {
    const { id, agentId, command } = service;
    tx.jobs.update(service, { isLost: true, urls: [] });
    tx.agents.update(agentId, { needsCleanup: true });
    notify(
      tx,
      agentId,
      `Your service ${id} ${quoteCommand(command)} is gone, since Coppice restarted. Start it again if it is needed.`,
    );
    tellParentOfEnd(tx, service, "is gone, since Coppice restarted. If it is needed, ask the child to start it again");
  }
}

/** When the service is to be ended, unless its agent works or someone connects to it before then. */
export function idleDeadlineOf(tables: Tables, service: Job, visitedAt: number): number {
  const { state, updatedAt } = tables.agents.get(service.agentId);
  return Math.max(visitedAt, isBusy(state) ? tables.now() : updatedAt) + SERVICE_IDLE_HOURS * 60 * 60_000;
}

import { z } from "zod";
import type { Agent } from "../store/agents.ts";
import { type ServiceSummary, summaryOfService } from "../store/jobs.ts";
import type { Sender } from "../store/mail.ts";
import type { Tx } from "../store/tables.ts";
import { resolveOwn } from "../tree/addresses.ts";
import { describeOutcome, envelope, label } from "../tree/envelope.ts";
import { senderOf } from "../tree/mail.ts";
import { lastOutcome } from "../tree/outcomes.ts";
import { endService, removeJob, tellParentOfEnd } from "../tree/services.ts";
import * as rules from "../tree/stop.ts";
import * as field from "./fields.ts";
import { type Context, sharedOperation } from "./operation.ts";

const CLOSE_MS_MAX = 30_000;

const target = z.strictObject({ target: field.address });

export interface Stopped {
  id: string;
  /** Those that were cut off, the target first. */
  stopped: Sender[];
  /** Those that were already quiet. */
  quiet: Sender[];
  /** The services that were ended. */
  services: ServiceSummary[];
  /** What the target last said, if it was cut off. */
  said?: string;
}

function stoppedOf(tx: Tx, agent: Agent, { stopped, quiet, services }: rules.Halted): Stopped {
  const outcome = stopped[0]?.id === agent.id ? lastOutcome(tx, tx.agents.get(agent.id)) : null;
  const said = outcome?.text ? describeOutcome(outcome) : undefined;
  return {
    id: agent.id,
    stopped: stopped.map(senderOf),
    quiet: quiet.map(senderOf),
    services: services.map(summaryOfService),
    said,
  };
}

function listOf(heading: string, agents: Sender[]): string[] {
  return agents.length > 0 ? [`${heading}: ${agents.map(label).join(", ")}.`] : [];
}

function tellStopped({ id, stopped, quiet, services, said }: Stopped): string[] {
  const outcome = said ? [envelope("outcome", { from: id, status: "stopped" }, said)] : [];
  const ended = services.map((service) => ({ id: service.id, name: null, title: service.command }));
  return [
    ...listOf("Stopped", stopped),
    ...listOf("Already quiet", quiet),
    ...listOf("Services ended", ended),
    ...outcome,
  ];
}

export const stop = sharedOperation({
  summary: "Stop a child and all below it, or a background command. Deletes nothing.",
  input: target,
  run:
    ({ caller }, input) =>
    (tx: Tx): Stopped => {
      const job = tx.jobs.find(input.target);
      if (job && caller.kind === "agent" && job.agentId === caller.id) {
        removeJob(tx, job);
        return { id: caller.id, stopped: [{ id: job.id, name: null, title: job.command }], quiet: [], services: [] };
      }
      if (job?.kind === "service") {
        const { id } = resolveOwn(tx, caller, job.agentId);
        endService(tx, job, caller.kind === "user" ? "by the user" : "by your parent");
        if (caller.kind === "user") tellParentOfEnd(tx, job, "was ended by the user");
        return { id, stopped: [], quiet: [], services: [summaryOfService(job)] };
      }
      const agent = resolveOwn(tx, caller, input.target);
      return stoppedOf(tx, agent, rules.stop(tx, caller, agent));
    },
  tool: {
    name: "agent_stop",
    tell: (answer) => ({ text: tellStopped(answer).join("\n") || "It is closed already.", agentId: answer.id }),
  },
});

/** Those of the agents that are not released in time. They are released side by side, so each has the whole time. */
async function overran(
  { read, feed, clock, signal }: Context<unknown, "feed" | "clock">,
  agents: Sender[],
): Promise<Sender[]> {
  const pending = () => agents.filter(({ id }) => read.agents.get(id).needsCleanup);
  let late = false;
  const cancel = clock.after(CLOSE_MS_MAX, () => {
    late = true;
    for (const { id } of agents) feed.touch(id);
  });
  return feed.until(signal, undefined, () => (late || pending().length === 0 ? pending() : undefined)).finally(cancel);
}

export const close = sharedOperation({
  summary: "Stop a child and all below it, save their work, and free their processes and worktrees.",
  input: target,
  needs: ["feed", "clock"],
  async run(context, input) {
    const { caller, transact } = context;
    const closed = await transact((tx) => {
      const agent = resolveOwn(tx, caller, input.target);
      return stoppedOf(tx, agent, rules.close(tx, caller, agent));
    });
    return { ...closed, overran: await overran(context, [...closed.stopped, ...closed.quiet]) };
  },
  tool: {
    name: "agent_close",
    // It commits before its result, which waits for the release.
    unrepeatable: true,
    tell: (answer) => ({
      text: [
        `Closed ${answer.id}.`,
        ...tellStopped(answer),
        ...listOf("Still being freed after 30 s", answer.overran),
      ].join("\n"),
      agentId: answer.id,
    }),
  },
});

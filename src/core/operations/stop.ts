import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../store/agents.ts";
import type { Sender } from "../store/mail.ts";
import type { Tx } from "../store/tables.ts";
import { resolveOwn } from "../tree/addresses.ts";
import { allow } from "../tree/budget.ts";
import { describeOutcome, envelope, label } from "../tree/envelope.ts";
import { send, senderOf } from "../tree/mail.ts";
import { lastOutcome } from "../tree/outcomes.ts";
import * as rules from "../tree/stop.ts";
import * as field from "./fields.ts";
import { type Context, operation, sharedOperation } from "./operation.ts";
import { speakTo } from "./turn.ts";
import { viewOf } from "./views.ts";

const CLOSE_MS_MAX = 30_000;

const target = z.strictObject({ target: field.address });

export interface Stopped {
  id: string;
  /** Those that were cut off, the target first. */
  stopped: Sender[];
  /** Those that were already quiet. */
  quiet: Sender[];
  /** What the target last said, if it was cut off. */
  said?: string;
}

function stoppedOf(tx: Tx, agent: Agent, { stopped, quiet }: rules.Halted): Stopped {
  const outcome = stopped[0]?.id === agent.id ? lastOutcome(tx, tx.agents.get(agent.id)) : null;
  const said = outcome?.text ? describeOutcome(outcome) : undefined;
  return { id: agent.id, stopped: stopped.map(senderOf), quiet: quiet.map(senderOf), said };
}

function listOf(heading: string, agents: Sender[]): string[] {
  return agents.length > 0 ? [`${heading}: ${agents.map(label).join(", ")}.`] : [];
}

function tellStopped({ id, stopped, quiet, said }: Stopped): string[] {
  const outcome = said ? [envelope("outcome", { from: id, status: "stopped" }, said)] : [];
  return [...listOf("Stopped", stopped), ...listOf("Already quiet", quiet), ...outcome];
}

export const stop = sharedOperation({
  summary: "Stop a child and all below it, or a background command. Deletes nothing.",
  input: target,
  run:
    ({ caller }, input) =>
    (tx: Tx): Stopped => {
      const job = tx.jobs.find(input.target);
      if (job && caller.kind === "agent" && job.agentId === caller.id) {
        tx.jobs.remove(job);
        return { id: caller.id, stopped: [{ id: job.id, name: null, title: job.command }], quiet: [] };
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
async function overran({ store, feed, clock, signal }: Context, agents: Sender[]): Promise<Sender[]> {
  const pending = () => agents.filter(({ id }) => store.read.agents.get(id).untidy);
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
  async run(context, input) {
    const { caller, store, transact = (change) => store.transact(change) } = context;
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

export const resume = sharedOperation({
  summary: "Reopen a stopped, interrupted, failed or closed child, with its history and files.",
  input: z.strictObject({
    target: field.address,
    text: field.text.optional(),
    budget: field.budget.optional(),
    ...field.manner,
  }),
  run: (context, input) => (tx: Tx) => {
    const agent = resolveOwn(tx, context.caller, input.target);
    speakTo(context, tx, agent.rootId, input);
    if (input.budget) allow(tx, agent, input.budget);
    return {
      id: agent.id,
      root: agent.rootId,
      resumed: rules.resume(tx, context.caller, agent, input.text).map(senderOf),
    };
  },
  tool: {
    name: "agent_resume",
    omit: ["auto", "unattended"],
    tell: ({ id, resumed }) => ({ text: `${listOf("Resumed", resumed)} Its outcome comes as mail.`, agentId: id }),
  },
});

export const continueTree = operation({
  summary: "Take up the folder's latest tree: send its root a prompt, or with none, resume whatever was cut off.",
  input: z.strictObject({
    prompt: field.text.optional(),
    images: field.images.optional(),
    budget: field.budget.optional(),
    ...field.manner,
  }),
  run:
    (context, { prompt, images, budget, ...manner }) =>
    (tx: Tx) => {
      const { caller } = context;
      // A guest's conversation goes on in its own program.
      const tree = tx.trees.latest(caller.folder).find(({ id }) => !tx.guests.of(id));
      if (!tree)
        throw new Refusal("no_tree", `Nothing has run in ${caller.folder} yet. Start with \`coppice run "task"\`.`);
      const root = tx.agents.get(tree.id);
      speakTo(context, tx, root.id, manner);
      if (budget) allow(tx, root, budget);
      const holdsWork = rules.isResumable(root) || rules.heldWith(tx, root).some(rules.wasCutOff);
      if (root.state === "closed" || (!prompt && holdsWork) || tx.workflows.isPaused(root.id))
        rules.resume(tx, caller, root);
      if (prompt) send(tx, caller, tx.agents.get(root.id), prompt, images);
      return viewOf(context, tx.agents.get(root.id));
    },
});

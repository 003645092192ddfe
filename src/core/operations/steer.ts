// Writing to an agent, and changing how it runs.

import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import { modelForAgent } from "../agents/model.ts";
import type { Agent } from "../store/agents.ts";
import type { Tx } from "../store/tables.ts";
import { resolveAddress, resolveOwn, resolveRecipient } from "../tree/addresses.ts";
import { requirePrice } from "../tree/budget.ts";
import type { Caller } from "../tree/caller.ts";
import { label } from "../tree/envelope.ts";
import { once } from "../tree/keys.ts";
import { send as sendMail } from "../tree/mail.ts";
import { setPlanning } from "../tree/planning.ts";
import { applyStandingAnswers } from "../tree/requests.ts";
import { isActive, isBusy } from "../tree/states.ts";
import { interrupt as interruptRun } from "../tree/stop.ts";
import * as field from "./fields.ts";
import { operation, sharedOperation } from "./operation.ts";
import { speakTo, TO_SPEAK } from "./turn.ts";
import { viewOf } from "./views.ts";

/** A script reads no message, so one is of use only to wake it. A guest's conversation fetches its own. */
function requireReader(tx: Tx, caller: Caller, to: Agent): void {
  const { supervised, converses } = tx.traitsOf(to);
  if (converses || !supervised || !isBusy(to.state) || to.latch !== null) return;
  const isItsStep = caller.kind === "agent" && tx.agents.get(caller.id).parentId === to.id;
  const advice = isItsStep ? "It gets your answer when you end your turn." : "Write to one of its agents instead.";
  throw new Refusal("not_addressable", `${label(to)} is a script, and reads no messages. ${advice}`);
}

export const send = sharedOperation({
  summary: "Send an agent a message. It wakes if idle. A child that you write to owes you a new outcome.",
  input: z.strictObject({
    to: field.address.describe("An id, a name or parent"),
    text: field.text,
    key: field.word.optional(),
    interrupt: field.flag.describe("Cut its current step short"),
    images: field.images.optional(),
    ...field.approvalMode,
  }),
  needs: TO_SPEAK,
  run: (context, input) => (tx: Tx) =>
    once(tx, context.caller, input, () => {
      const { caller } = context;
      const to = resolveRecipient(tx, caller, input.to);
      if (caller.kind === "agent" && to.id === caller.id) {
        throw new Refusal("self_addressed", "That is your own address. Send to another agent.");
      }
      requireReader(tx, caller, to);
      speakTo(context, tx, to.rootId, input);
      const wakes = sendMail(tx, caller, to, input.text, input.images);
      if (input.interrupt && isActive(to.state) && tx.traitsOf(to).converses) interruptRun(tx, to);
      return { id: to.id, root: to.rootId, wakes };
    }),
  tool: {
    name: "agent_send",
    omit: ["images", "auto", "unattended"],
    tell: ({ id, wakes }) => ({
      text: wakes
        ? `Sent to ${id}.`
        : `Stored, but ${id} is stopped. It will read this only if its parent or the user wakes it.`,
      agentId: id,
    }),
  },
});

export const interrupt = operation({
  summary: "Cut one agent's current step short. Its children go on.",
  input: z.strictObject({ target: field.address }),
  needs: ["feed"],
  run:
    (context, { target }) =>
    (tx: Tx) => {
      const agent = resolveAddress(tx, context.caller, target);
      if (!tx.traitsOf(agent).converses)
        throw new Refusal(
          "not_addressable",
          `${label(agent)} has no step that Coppice can cut short. Stop it instead.`,
        );
      interruptRun(tx, agent);
      return viewOf(context, tx.agents.get(agent.id));
    },
});

export const hide = sharedOperation({
  summary: "Take a child off the lists. Stops nothing.",
  input: z.strictObject({ target: field.address, hidden: z.boolean().optional().describe("False brings it back") }),
  run:
    ({ caller }, { target, hidden = true }) =>
    (tx: Tx) => {
      const { id } = resolveOwn(tx, caller, target);
      tx.agents.update(id, { hidden });
      return { id, hidden };
    },
  tool: { name: "agent_hide", omit: ["hidden"], tell: ({ id }) => ({ text: `Hid ${id}.`, agentId: id }) },
});

export const configure = operation({
  summary:
    "Change an agent's model or effort, ask for a compaction before its next step, or set its tree's plan or auto mode.",
  input: z.strictObject({
    target: field.address,
    model: field.word.optional(),
    effort: field.effort.optional(),
    compact: field.flag,
    planning: field.flag,
    auto: field.approvalMode.auto,
  }),
  needs: ["feed", "environments"],
  async run(context, { target, model, effort, compact, planning, auto }) {
    const agent = resolveAddress(context.read, context.caller, target);
    if (!context.read.traitsOf(agent).keepsHistory && (model || effort || compact)) {
      throw new Refusal(
        "not_native",
        `${label(agent)} runs on the ${agent.engine} engine, which keeps its own model and history.`,
      );
    }
    const chosen = model && (await modelForAgent(context, agent, model));
    return (tx: Tx) => {
      if (chosen) requirePrice(tx, chosen, agent);
      if (chosen) tx.agents.update(agent.id, { model: chosen.name });
      if (effort) tx.agents.update(agent.id, { effort });
      if (compact) tx.agents.update(agent.id, { compactNext: true });
      if (planning !== undefined) setPlanning(tx, agent.rootId, planning);
      if (auto !== undefined) {
        tx.trees.update(agent.rootId, { auto });
        applyStandingAnswers(tx, agent.rootId);
      }
      return viewOf(context, tx.agents.get(agent.id));
    };
  },
});

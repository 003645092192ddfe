import { z } from "zod";
import type { Budget } from "../../base/profile.ts";
import { Refusal } from "../../base/refusal.ts";
import { modelForAgent } from "../agents/model.ts";
import type { Agent } from "../store/agents.ts";
import type { Tx } from "../store/tables.ts";
import { resolveOwn } from "../tree/addresses.ts";
import { wantAnswer } from "../tree/answers.ts";
import { renewBudget, requirePrice } from "../tree/budget.ts";
import { label } from "../tree/envelope.ts";
import { senderOf } from "../tree/mail.ts";
import { continueTree, resume as resumeAgent, rootToContinue } from "../tree/resume.ts";
import * as field from "./fields.ts";
import { operation, sharedOperation } from "./operation.ts";
import { goOn, type SpeakContext, TO_SPEAK } from "./turn.ts";
import { viewOf } from "./views.ts";

/** Refuses dollars for an agent whose own model has no price, which would fail it after one more step. */
async function requireBudgetable(context: SpeakContext, agent: Agent, budget: Budget) {
  const { read } = context;
  if (budget.usd === undefined || agent.usage.usd !== null || !read.traitsOf(agent).keepsHistory) return;
  // Its model, or the settings, may have changed since it spent that.
  requirePrice(read, await modelForAgent(context, agent), undefined, budget);
}

export const resume = sharedOperation({
  summary: "Reopen a stopped, interrupted, failed or closed child, with its history and files.",
  input: z.strictObject({
    target: field.address,
    text: field.text.optional(),
    budget: field.budget.optional(),
    ...field.approvalMode,
  }),
  needs: TO_SPEAK,
  async run(context, input) {
    const { read, caller } = context;
    if (input.budget) await requireBudgetable(context, resolveOwn(read, caller, input.target), input.budget);
    return (tx: Tx) => {
      const agent = resolveOwn(tx, caller, input.target);
      goOn(context, tx, agent.rootId, input, input.text);
      if (input.budget) renewBudget(tx, caller, agent, input.budget);
      return {
        id: agent.id,
        root: agent.rootId,
        resumed: resumeAgent(tx, caller, agent, { text: input.text }).map(senderOf),
      };
    };
  },
  tool: {
    name: "agent_resume",
    omit: ["auto", "unattended"],
    tell: ({ id, resumed }) => ({
      text: `Resumed: ${resumed.map(label).join(", ")}. Its outcome comes as mail.`,
      agentId: id,
    }),
  },
});

export const continueLatest = operation({
  summary: "Take up the folder's latest tree: send its root a prompt, or with none, resume whatever was cut off.",
  input: z.strictObject({
    prompt: field.text.optional(),
    images: field.images.optional(),
    schema: field.answerSchema,
    budget: field.budget.optional(),
    ...field.approvalMode,
  }),
  needs: [...TO_SPEAK, "feed"],
  async run(context, { prompt, images, schema, budget, ...approvalMode }) {
    if (schema && !prompt)
      throw new Refusal("usage", "A schema is for the answer to a prompt. Give one, or leave the schema out.");
    if (budget) await requireBudgetable(context, rootToContinue(context.read, context.caller.folder), budget);
    return (tx: Tx) => {
      const root = rootToContinue(tx, context.caller.folder);
      goOn(context, tx, root.id, approvalMode, prompt);
      if (budget) renewBudget(tx, context.caller, root, budget);
      continueTree(tx, root, prompt, images);
      if (schema) wantAnswer(tx, root, schema);
      return viewOf(context, tx.agents.get(root.id));
    };
  },
});

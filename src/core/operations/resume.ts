import { z } from "zod";
import type { Tx } from "../store/tables.ts";
import { resolveOwn } from "../tree/addresses.ts";
import { renewBudget } from "../tree/budget.ts";
import { label } from "../tree/envelope.ts";
import { senderOf } from "../tree/mail.ts";
import { continueTree, resume as resumeAgent, rootToContinue } from "../tree/resume.ts";
import * as field from "./fields.ts";
import { operation, sharedOperation } from "./operation.ts";
import { speakTo, TO_SPEAK } from "./turn.ts";
import { viewOf } from "./views.ts";

export const resume = sharedOperation({
  summary: "Reopen a stopped, interrupted, failed or closed child, with its history and files.",
  input: z.strictObject({
    target: field.address,
    text: field.text.optional(),
    budget: field.budget.optional(),
    ...field.approvalMode,
  }),
  needs: TO_SPEAK,
  run: (context, input) => (tx: Tx) => {
    const agent = resolveOwn(tx, context.caller, input.target);
    speakTo(context, tx, agent.rootId, input);
    if (input.budget) renewBudget(tx, context.caller, agent, input.budget);
    return {
      id: agent.id,
      root: agent.rootId,
      resumed: resumeAgent(tx, context.caller, agent, { text: input.text }).map(senderOf),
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
    budget: field.budget.optional(),
    ...field.approvalMode,
  }),
  needs: [...TO_SPEAK, "feed"],
  run:
    (context, { prompt, images, budget, ...approvalMode }) =>
    (tx: Tx) => {
      const root = rootToContinue(tx, context.caller.folder);
      speakTo(context, tx, root.id, approvalMode);
      if (budget) renewBudget(tx, context.caller, root, budget);
      continueTree(tx, root, prompt, images);
      return viewOf(context, tx.agents.get(root.id));
    },
});

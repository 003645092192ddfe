import { z } from "zod";
import { ID } from "../../base/id.ts";
import { Refusal } from "../../base/refusal.ts";
import { findType } from "../../config/types.ts";
import { prepareAgent, TO_MAKE_AGENTS } from "../agents/prepare.ts";
import type { Tx } from "../store/tables.ts";
import { wantAnswer } from "../tree/answers.ts";
import { prepareOnce } from "../tree/keys.ts";
import { titleOf } from "../tree/titles.ts";
import * as field from "./fields.ts";
import { lookupOf, operation } from "./operation.ts";
import { viewOf } from "./views.ts";

export const start = operation({
  summary: "Start a new tree: a root agent with a prompt.",
  input: z.strictObject({
    prompt: field.text,
    images: field.images.optional(),
    folder: field.folder,
    id: z.string().regex(ID).optional().describe("For a client that must name the tree before it has a prompt"),
    name: field.word.optional(),
    title: field.word.optional().describe("By default, the start of the prompt"),
    type: field.word.optional(),
    model: field.word.optional(),
    host: field.word.optional().describe("A host from the settings, on which the root gets a worktree"),
    effort: field.effort.optional(),
    budget: field.budget.optional(),
    planning: field.flag.describe("Begin in plan mode, where nothing can be edited"),
    schema: field.answerSchema,
    key: field.word.optional().describe("Makes a retry safe"),
    ...field.approvalMode,
  }),
  needs: [...TO_MAKE_AGENTS, "feed"],
  run: (context, input) =>
    prepareOnce(context.read, context.caller, input, async () => {
      const lookup = lookupOf(context, input.folder);
      const type = findType(lookup, input.type ?? "general");
      const make = await prepareAgent(context, lookup, {
        ...input,
        type,
        title: input.title ?? titleOf(input.prompt),
        brief: input.prompt,
      });
      return (tx: Tx) => {
        if (input.id && tx.agents.find(input.id))
          throw new Refusal("name_taken", `An agent has the id ${input.id} already. Start a new conversation.`);
        const { agent, notes } = make(tx);
        if (input.schema) wantAnswer(tx, agent, input.schema);
        return { agent: viewOf(context, agent), notices: notes };
      };
    }),
});

import { z } from "zod";
import { GENERAL } from "../../../config/built-in-types.ts";
import type { ConfigLookup } from "../../../config/lookup.ts";
import type { AgentRequest, Made, MakeContext } from "../../../core/agents/prepare.ts";
import { prepareAgent, TO_MAKE_AGENTS } from "../../../core/agents/prepare.ts";
import * as field from "../../../core/operations/fields.ts";
import { agentOperation, lookupOf, operation } from "../../../core/operations/operation.ts";
import { viewOf } from "../../../core/operations/views.ts";
import type { Commit } from "../../../core/store/store.ts";
import type { Tx } from "../../../core/store/tables.ts";
import { prepareOnce } from "../../../core/tree/keys.ts";
import { WORKFLOW } from "../definition.ts";
import type { Plan } from "../rules.ts";
import { addWorkflow } from "../rules.ts";
import { reopening } from "./control.ts";
import type { ScriptSource } from "./plan.ts";
import { plan, requireScript } from "./plan.ts";

type WorkflowInput = ScriptSource &
  Omit<Plan, "script"> &
  Pick<AgentRequest, "model" | "budget" | "isolation" | "auto" | "unattended">;

/** Makes an agent whose engine is the script. */
async function prepareWorkflow(
  context: MakeContext,
  lookup: ConfigLookup,
  input: WorkflowInput,
): Promise<Commit<Made>> {
  const { name: _, ...options } = input;
  const script = await requireScript(lookup, input);
  const make = await prepareAgent(context, lookup, {
    ...options,
    type: { ...GENERAL, name: "workflow" },
    engine: WORKFLOW.name,
    title: script.name,
    // The first line of its transcript, for people.
    brief: script.description || script.name,
  });
  return (tx) => {
    const made = make(tx);
    addWorkflow(tx, made.agent, { ...input, script });
    return made;
  };
}

export const startWorkflow = operation({
  summary: "Start a new tree whose root is a workflow. Its steps work in the folder itself.",
  input: z.strictObject({
    ...plan,
    folder: field.folder,
    model: field.word.optional().describe("For the steps that name none"),
    key: field.word.optional().describe("Makes a retry safe"),
    ...field.approvalMode,
  }),
  needs: [...TO_MAKE_AGENTS, "feed"],
  run: (context, input) =>
    prepareOnce(context.read, context.caller, input, async () => {
      const make = await prepareWorkflow(context, lookupOf(context, input.folder), input);
      return (tx: Tx) => {
        const { agent, notes } = make(tx);
        return { agent: viewOf(context, agent), notices: notes };
      };
    }),
});

const toolInput = z.strictObject({
  script: plan.script,
  name: plan.name,
  args: plan.args,
  resume: field.address.optional().describe("Its id: redo only failed or changed steps"),
  isolation: z.enum(["worktree", "none"]).optional(),
  budget: plan.budget,
});

export const workflowTool = agentOperation({
  summary: `Run a JavaScript script that drives many agents. Returns at once; only its return value comes back, as mail.
export const meta = {name: "x", description: "..."}
const found = await agent(prompt, {schema}) // its text, or an object matching the JSON Schema; null if it failed
return pipeline(found.items, item => agent(...), (previous, item) => agent(...))
Also parallel([() => agent(...)]), phase(title), log(text), args. No imports, files, clock or randomness.
Steps share the workflow's files. Other options: agentType, label, key, check (a command), isolation: "worktree" (then merge(key)).`,
  input: toolInput,
  needs: TO_MAKE_AGENTS,
  async run(context, { resume: target, ...input }): Promise<Commit<{ id: string; notes?: string[] }>> {
    if (target) return reopening(context, { ...input, target });
    const lookup = context.environments.lookupOf(context.read.agents.get(context.caller.id).rootId);
    const make = await prepareWorkflow(context, lookup, input);
    return (tx) => {
      const { agent, notes } = make(tx);
      return { id: agent.id, notes };
    };
  },
  tool: {
    name: "workflow",
    concurrent: true,
    access: (_, { script, name }) => [{ kind: "use", tool: "workflow", subject: script ? "*" : (name ?? "*") }],
    tell: ({ id, notes = [] }) => ({ text: [`Started ${id}.`, ...notes].join(" "), agentId: id }),
  },
});

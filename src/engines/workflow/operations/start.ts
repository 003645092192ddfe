import { z } from "zod";
import { GENERAL } from "../../../config/built-in-types.ts";
import { loadSettings } from "../../../config/settings.ts";
import { chooseModel, inheritedFrom, profileOf } from "../../../core/agents/profile.ts";
import * as field from "../../../core/operations/fields.ts";
import {
  type AgentCaller,
  agentOperation,
  type Context,
  lookupOf,
  operation,
} from "../../../core/operations/operation.ts";
import { plantTree } from "../../../core/operations/start.ts";
import { viewOf } from "../../../core/operations/views.ts";
import type { Tx } from "../../../core/store/tables.ts";
import { isUnderUsdBudget, unknownPrice } from "../../../core/tree/budget.ts";
import { once } from "../../../core/tree/keys.ts";
import { send } from "../../../core/tree/mail.ts";
import { admit, spawn } from "../../../core/tree/spawn.ts";
import { defaultModel } from "../../../models/resolve.ts";
import { chooseEngine } from "../../acp/definition.ts";
import { addWorkflow } from "../rules.ts";
import type { Script } from "../tables.ts";
import { reopening } from "./control.ts";
import { plan, requireScript } from "./plan.ts";

const seedOf = ({ name }: Script) => ({ title: name, type: "workflow", engine: "workflow" }) as const;

/** The first line of its transcript, for people. */
const briefOf = ({ name, description }: Script) => description || name;

export const startWorkflow = operation({
  summary: "Start a new tree whose root is a workflow. Its steps work in the folder itself.",
  input: z.strictObject({
    ...plan,
    folder: field.path.optional().describe("By default, the client's"),
    model: field.word.optional().describe("For the steps that name none"),
    key: field.word.optional().describe("Makes a retry safe"),
    ...field.manner,
  }),
  async run(context, input) {
    const lookup = lookupOf(context, input.folder);
    const script = await requireScript(lookup, input);
    const settings = loadSettings(lookup);
    const fallback = settings.model ?? input.model ?? (await defaultModel({ ...settings, env: lookup.env }));
    const { model } = await chooseModel(lookup, settings, { asked: input.model, fallback });
    if (input.budget?.usd && !model.priced) throw unknownPrice(model.name);
    const seed = {
      ...seedOf(script),
      model: model.name,
      effort: settings.effort ?? null,
      budget: input.budget,
      profile: profileOf(GENERAL, inheritedFrom(settings)),
    };
    return (tx: Tx) =>
      once(tx, context.caller, input, () => {
        const root = plantTree(context, tx, { ...input, lookup, settings }, seed);
        addWorkflow(tx, tx.agents.get(root.id), { ...input, script });
        send(tx, context.caller, root, briefOf(script));
        return { agent: viewOf(context, tx.agents.get(root.id)), notices: settings.notices };
      });
  },
});

const toolInput = z.strictObject({
  script: plan.script,
  name: plan.name,
  args: plan.args,
  resume: field.address.optional().describe("Its id: redo only failed or changed steps"),
  isolation: z.enum(["worktree", "none"]).optional(),
  budget: plan.budget,
});

async function startChild(context: Context<AgentCaller>, input: z.output<typeof toolInput>) {
  const { store, caller, environments, workspaces } = context;
  const parent = store.read.agents.get(caller.id);
  admit(store.read, parent, undefined);
  const lookup = environments.lookupOf(parent.rootId);
  const script = await requireScript(lookup, input);
  const settings = loadSettings(lookup);
  const steps = await chooseEngine(store.read, { parent, type: GENERAL, model: undefined, lookup, settings });
  const chosen = steps.engine === "native" ? (await chooseModel(lookup, settings, steps.model)).model : undefined;
  const model = chosen?.name ?? steps.model.fallback;
  if (chosen?.priced === false && (input.budget?.usd || isUnderUsdBudget(store.read, parent)))
    throw unknownPrice(model);
  const id = store.read.agents.newId();
  const profileNow = () => profileOf(GENERAL, store.read.profiles.get(store.read.agents.get(parent.id).profile));
  const { workspace, note } = await workspaces.place(parent, { id, profile: profileNow(), isolation: input.isolation });
  return (tx: Tx) => {
    const seed = { ...seedOf(script), id, model, effort: parent.effort, workspace, budget: input.budget };
    addWorkflow(tx, spawn(tx, parent.id, { ...seed, profile: profileNow() }, briefOf(script)), { ...input, script });
    return { id, note };
  };
}

export const workflowTool = agentOperation({
  summary: `Run a JavaScript script that drives many agents. Returns at once; only its return value comes back, as mail.
export const meta = {name: "x", description: "..."}
const found = await agent(prompt, {schema}) // its text, or an object matching the JSON Schema; null if it failed
return pipeline(found.items, item => agent(...), (previous, item) => agent(...))
Also parallel([() => agent(...)]), phase(title), log(text), args. No imports, files, clock or randomness.
Steps share the workflow's files. Other options: agentType, label, key, check (a command), isolation: "worktree" (then merge(key)).`,
  input: toolInput,
  run: (context, { resume: target, ...input }): Promise<(tx: Tx) => { id: string; note?: string }> =>
    target ? reopening(context, { ...input, target }) : startChild(context, input),
  tool: {
    name: "workflow",
    concurrent: true,
    access: (_, { script, name }) => [{ kind: "use", tool: "workflow", subject: script ? "*" : (name ?? "*") }],
    tell: ({ id, note }) => ({ text: [`Started ${id}.`, note].filter(Boolean).join(" "), agentId: id }),
  },
});

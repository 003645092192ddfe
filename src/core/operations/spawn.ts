import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import { loadSettings } from "../../config/settings.ts";
import { findType } from "../../config/types.ts";
import { chooseEngine } from "../../engines/acp/definition.ts";
import type { Access } from "../../permissions/access.ts";
import { chooseModel, profileOf } from "../agents/profile.ts";
import type { Agent } from "../store/agents.ts";
import type { Tx } from "../store/tables.ts";
import { isUnderUsdBudget, unknownPrice } from "../tree/budget.ts";
import { earlierAnswer, once } from "../tree/keys.ts";
import { admit, spawn as spawnChild } from "../tree/spawn.ts";
import * as field from "./fields.ts";
import { agentOperation } from "./operation.ts";

export interface Spawned {
  id: string;
  notes: string[];
}

export const spawn = agentOperation({
  summary: "Start a child agent and return at once. Its outcome comes later, as mail.",
  input: z.strictObject({
    task: field.text.describe("The whole brief"),
    title: field.text.optional().describe("A few words, for people"),
    type: field.word.optional(),
    name: field.word.optional().describe("An address for it"),
    key: field.word.optional().describe("Makes a retry safe"),
    model: field.word.optional().describe("provider/model; default: yours"),
    effort: field.effort.optional(),
    isolation: z.enum(["worktree", "none"]).optional().describe("none: edit your files directly"),
    directory: field.path.optional().describe("An existing folder to work in"),
    paths: z.array(field.path).max(1000).optional().describe("All that it may edit"),
    fork: field.flag.describe("Start it with your history"),
    check: z.string().min(1).max(10_000).optional().describe("A command that must pass on its finished work"),
    budget: field.budget.optional(),
  }),
  async run({ store, caller, environments, workspaces }, input) {
    const earlier = earlierAnswer<Spawned>(store.read, caller, input);
    if (earlier) return earlier;
    const parent = store.read.agents.get(caller.id);
    admit(store.read, parent, input.name);
    const lookup = environments.lookupOf(parent.rootId);
    const settings = loadSettings(lookup);
    const asked = findType(lookup, typeNameOf(parent, input));
    const {
      type,
      engine,
      model: wanted,
    } = await chooseEngine(store.read, { parent, type: asked, model: input.model, lookup, settings });
    if (input.fork && (engine !== "native" || parent.engine !== "native")) {
      throw new Refusal(
        "cannot_fork",
        "Only Coppice's own agents can share a history. Leave out fork, and write a whole brief.",
      );
    }
    const chosen = engine === "native" ? await chooseModel(lookup, settings, wanted) : undefined;
    if (chosen?.model.priced === false && (input.budget?.usd || isUnderUsdBudget(store.read, parent))) {
      throw unknownPrice(chosen.model.name);
    }
    const id = store.read.agents.newId();
    const profile = profileOf(type, store.read.profiles.get(parent.profile));
    const { workspace, note } = await workspaces.place(parent, {
      ...input,
      id,
      profile,
      isolation: input.isolation ?? type.isolation,
    });
    const seed = {
      id,
      title: oneLine(input.title ?? input.name ?? input.task, 60),
      name: input.name && oneLine(input.name, 200),
      type: type.name,
      engine,
      model: chosen?.model.name ?? wanted.asked ?? wanted.pinned ?? wanted.fallback,
      effort: input.effort ?? type.effort ?? parent.effort,
      workspace,
      check: input.check,
      budget: input.budget,
    };
    // A fork is told what its parent was told. Its type adds to that only by way of the brief.
    const task = input.fork
      ? [FORKED, type.name !== parent.type && type.prompt, input.task].filter(Boolean).join("\n\n")
      : input.task;
    return (tx: Tx): Spawned =>
      once(tx, caller, input, () => {
        // The parent's authority as it is at this commit, not as it was before the awaits above.
        const inherited = tx.profiles.get(tx.agents.get(parent.id).profile);
        spawnChild(tx, parent.id, { ...seed, profile: profileOf(type, inherited) }, task, input);
        return { id, notes: [chosen?.note, note].filter((each) => each !== undefined) };
      });
  },
  tool: {
    name: "agent",
    concurrent: true,
    access({ store, caller, environments, workspaces }, { type, fork, check, directory }) {
      const parent = store.read.agents.get(caller.id);
      const asked = findType(environments.lookupOf(parent.rootId), typeNameOf(parent, { type, fork }));
      const accesses: Access[] = [{ kind: "use", tool: "agent", subject: asked.name }];
      if (check) accesses.push({ kind: "command", command: check });
      if (directory) {
        const profile = profileOf(asked, store.read.profiles.get(parent.profile));
        accesses.push(workspaces.accessTo(directory, parent, profile));
      }
      return accesses;
    },
    tell: ({ id, notes }) => ({ text: [`Started ${id}.`, ...notes].join(" "), agentId: id }),
  },
});

function typeNameOf(parent: Agent, { type, fork }: { type?: string; fork?: boolean }): string {
  return type ?? (fork && parent.engine === "native" ? parent.type : "general");
}

const FORKED =
  "You are a fork: a child that has its parent's history. Do only the task below, then end with your answer.";

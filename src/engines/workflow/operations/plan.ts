// The inputs that say which script to run, and how.

import { resolve } from "node:path";
import { z } from "zod";
import { Refusal } from "../../../base/refusal.ts";
import type { ConfigLookup } from "../../../config/lookup.ts";
import * as field from "../../../core/operations/fields.ts";
import type { Agent } from "../../../core/store/agents.ts";
import { label } from "../../../core/tree/envelope.ts";
import { WORKFLOW } from "../definition.ts";
import type { Script } from "../tables.ts";

const CONCURRENCY_MAX = 64;

export const source = {
  script: field.text.optional(),
  name: field.word.optional().describe("A saved one"),
  file: field.path.optional().describe("A resume reads it again"),
};

export const plan = {
  ...source,
  args: z.unknown().optional(),
  concurrency: z.int().min(1).max(CONCURRENCY_MAX).optional().describe("Steps at once; by default 8"),
  budget: field.budget.optional(),
};

export interface ScriptSource {
  script?: string;
  name?: string;
  file?: string;
}

/** Undefined if none is given. A script's own text wins over a name, which models often send with it. */
export async function scriptFrom(
  lookup: ConfigLookup,
  { script, name, file }: ScriptSource,
): Promise<Script | undefined> {
  if (script) return (await import("../script/parse.ts")).parseScript(script);
  const { savedScript, scriptAt } = await import("../script/saved.ts");
  if (file) return scriptAt(resolve(lookup.folder, file));
  return name ? savedScript(lookup, name) : undefined;
}

export async function requireScript(lookup: ConfigLookup, given: ScriptSource): Promise<Script> {
  const script = await scriptFrom(lookup, given);
  if (!script) throw new Refusal("bad_input", "Give a script, or the name of a saved workflow.");
  return script;
}

export function asWorkflow(agent: Agent): Agent {
  if (agent.engine === WORKFLOW.name) return agent;
  throw new Refusal("not_a_workflow", `${label(agent)} is not a workflow, so it has no journal. Give a workflow's id.`);
}

// A script's steps as tool calls, so that each is judged and performed as a model's call would be.

import { resolve } from "node:path";
import { z } from "zod";
import { LOCAL_HOST } from "../../config/hosts.ts";
import { findType } from "../../config/types.ts";
import type { AgentTool } from "../../core/calls/tool.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { findModel } from "../../models/resolve.ts";
import type { Merged } from "../../workspaces/operations/merged.ts";
import { listed } from "../../workspaces/operations/merged.ts";
import type { Settlement } from "./journal.ts";
import { requireScript } from "./operations/plan.ts";
import { termsOf } from "./outcomes.ts";
import type { AgentStepRequest } from "./requests.ts";

/** Scripts written for Claude Code name its families and ids, whichever provider their user has. */
const CLAUDE_MODEL = /^(opus|sonnet|haiku|fable|claude-)[^/]*$/i;

async function isMissing(run: Run, model: string | undefined): Promise<boolean> {
  if (!model || !CLAUDE_MODEL.test(model)) return false;
  const { rootId, model: own } = run.agent();
  const root = run.read.agents.get(rootId);
  // That program knows none of Coppice's names.
  if (run.read.traitsOf(root).programForChildren?.(run.read, root)) return true;
  return !(await findModel(model, own, run.settings));
}

/** The input of the `agent` call that starts a step, and what the workflow should log about it. */
export async function spawnInputFor(run: Run, request: AgentStepRequest, title: string) {
  const { prompt, schema, agentType = "general", model, effort, directory, paths, folders, check, host } = request;
  const lacksModel = await isMissing(run, model);
  // Unlike a model's children, steps see each other's edits unless the script or their type says otherwise.
  const usualIsolation = () => {
    if (directory) return undefined;
    const type = findType(run.lookup, agentType);
    const own = run.agent().workspace.host ?? LOCAL_HOST;
    const movesAway = (host ?? type.host ?? own).toLowerCase() !== own;
    return type.isolation ?? (movesAway ? undefined : "none");
  };
  const input = {
    ...{ effort, directory, paths, folders, check, host },
    title: title || undefined,
    task: `${prompt}\n\n${termsOf(schema)}`,
    type: agentType,
    model: lacksModel ? undefined : model,
    isolation: request.isolation ?? usualIsolation(),
  };
  return { input, notes: lacksModel ? [`The model ${model} is not set up, so its steps used the workflow's.`] : [] };
}

export function settlementOfMerge({ status, conflicts, message }: Merged): Settlement {
  // A merge that a crash made us repeat finds nothing left to do, and must give the same value.
  if (status === "merged" || status === "nothing") return { status: "done", value: { merged: true } };
  const reason = status === "conflict" ? `It conflicts in ${listed(conflicts)}.` : message;
  return { status: "failed", value: { merged: false, reason, conflicts }, cause: reason };
}

/** Reads the script of a nested workflow. Only scripts have this tool. */
export function scriptLoader(run: Run): AgentTool<{ name?: string; file?: string }> {
  return {
    name: "workflow",
    description: "Load a script.",
    input: z.object({ name: z.string().optional(), file: z.string().optional() }),
    repeatable: true,
    writes: () => false,
    access({ name = "*", file }, { scope }) {
      if (!file) return [{ kind: "use", tool: "workflow", subject: name }];
      return [
        { kind: "use", tool: "workflow", subject: "*" },
        { kind: "read", path: resolve(scope.directory, file) },
      ];
    },
    preview: ({ name = "", file }, { scope }) => (file ? resolve(scope.directory, file) : name),
    async run({ name, file }, { scope }) {
      const script = await requireScript(run.lookup, { name, file: file && resolve(scope.directory, file) });
      return { text: `Loaded ${script.name}.`, answer: { name: script.name, path: script.path, body: script.body } };
    },
  };
}

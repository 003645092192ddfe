// A script's steps as operations, with its workflow as their caller.
import { resolve } from "node:path";
import { findType } from "../../config/types.ts";
import { authorize } from "../../core/calls/authorize.ts";
import type { CallContext, Run } from "../../core/engine.ts";
import { type AgentCaller, type Context, perform, type ToolOperation } from "../../core/operations/operation.ts";
import { spawn } from "../../core/operations/spawn.ts";
import type { Services } from "../../core/supervisor/services.ts";
import { findModel } from "../../models/resolve.ts";
import type { Access } from "../../permissions/access.ts";
import { merge } from "../../workspaces/operations/index.ts";
import { listed } from "../../workspaces/operations/merged.ts";
import type { EngineDeps } from "./effects.ts";
import { requireScript } from "./operations/plan.ts";
import { termsOf } from "./outcomes.ts";

/** Scripts written for Claude Code name its families and ids, whichever provider their user has. */
const CLAUDE_MODEL = /^(opus|sonnet|haiku|fable|claude-)[^/]*$/i;

async function isMissing(run: Run, model: string | undefined): Promise<boolean> {
  if (!model || !CLAUDE_MODEL.test(model)) return false;
  const { rootId, model: own } = run.agent();
  // The steps of a guest without a model run on its host, which knows none of Coppice's names.
  if (run.read.agents.get(rootId).model === "" && run.read.guests.of(rootId)) return true;
  return !(await findModel(model, own, { ...run.settings, env: run.lookup.env }));
}

export function meansOf(services: Services): EngineDeps {
  /** Gives the context in which to run an operation, once it has been allowed. */
  async function judged<Input, Answer>(
    { tool }: ToolOperation<Input, Answer, AgentCaller>,
    call: CallContext,
    input: Input,
  ): Promise<Context<AgentCaller>> {
    const context = { ...services, signal: call.signal, caller: { kind: "agent", id: call.agentId } } as const;
    await authorize(tool.name, tool.access?.(context, input) ?? [], call, () => JSON.stringify(input, null, 2));
    return context;
  }

  return {
    clock: services.clock,
    logFault: services.logFault,
    async spawn(run, call, { prompt, schema, agentType = "general", model, ...request }, title) {
      const { effort, directory, paths, check } = request;
      const lacksModel = await isMissing(run, model);
      const input = {
        ...{ title, effort, directory, paths, check },
        task: `${prompt}\n\n${termsOf(schema)}`,
        type: agentType,
        model: lacksModel ? undefined : model,
        // Unlike a model's children, steps see each other's edits unless the script or their type says otherwise.
        isolation: request.isolation ?? (directory ? undefined : (findType(run.lookup, agentType).isolation ?? "none")),
      };
      const returned = await spawn.run(await judged(spawn, call, input), input);
      const remarks = lacksModel ? [`The model ${model} is not set up, so its steps used the workflow's.`] : [];
      return (tx) => {
        const { id, notes } = typeof returned === "function" ? returned(tx) : returned;
        return { id, notes: [...remarks, ...notes] };
      };
    },
    async merge(call, target) {
      const { status, conflicts, message } = await perform(merge, await judged(merge, call, { target }), { target });
      // A merge that a crash made us repeat finds nothing left to do, and must give the same value.
      if (status === "merged" || status === "nothing") return { merged: true };
      const reason = status === "conflict" ? `It conflicts in ${listed(conflicts)}.` : message;
      return { merged: false, reason, conflicts };
    },
    async load(run, call, { name, scriptPath }) {
      const file = scriptPath && resolve(call.scope.directory, scriptPath);
      const accesses: Access[] = [{ kind: "use", tool: "workflow", subject: file ? "*" : (name ?? "*") }];
      if (file) accesses.push({ kind: "read", path: file });
      await authorize("workflow", accesses, call, () => file ?? name ?? "");
      return requireScript(run.lookup, { name, file });
    },
  };
}

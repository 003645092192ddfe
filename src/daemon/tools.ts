import { z } from "zod";
import type { AgentTool, CallContext } from "../core/engine.ts";
import type { AgentCaller, Context, ToolOperation } from "../core/operations/operation.ts";
import { roster } from "../core/operations/queries.ts";
import { question } from "../core/operations/requests.ts";
import { spawn } from "../core/operations/spawn.ts";
import { hide, send } from "../core/operations/steer.ts";
import { close, resume, stop } from "../core/operations/stop.ts";
import type { Commit } from "../core/store/store.ts";
import type { Tx } from "../core/store/tables.ts";
import type { Services } from "../core/supervisor/services.ts";
import { workflowTools } from "../engines/workflow/operations/index.ts";
import { bash } from "../tools/bash.ts";
import { edit } from "../tools/edit.ts";
import { glob } from "../tools/glob.ts";
import { grep } from "../tools/grep.ts";
import { read } from "../tools/read.ts";
import { recall } from "../tools/recall.ts";
import { report } from "../tools/report.ts";
import { skill } from "../tools/skill.ts";
import { todo } from "../tools/todo.ts";
import { webfetch } from "../tools/webfetch.ts";
import { write } from "../tools/write.ts";
import { workspaceTools } from "../workspaces/operations/index.ts";

/** An operation as a model calls it: the caller is the agent that made the call, whatever the input says. */
export function asTool<Input, Answer>(
  services: Services,
  operation: ToolOperation<Input, Answer, AgentCaller>,
): AgentTool<Input> {
  const { input, summary, tool } = operation;
  const contextOf = ({ agentId, signal, transact }: CallContext): Context<AgentCaller> => ({
    ...services,
    signal,
    transact,
    caller: { kind: "agent", id: agentId },
  });
  return {
    name: tool.name,
    description: summary,
    input: tool.omit ? without(input, tool.omit) : input,
    repeatable: !tool.unrepeatable,
    writes: () => !tool.concurrent,
    access: (given, call) => tool.access?.(contextOf(call), given) ?? [],
    async run(given, call) {
      const returned = await operation.run(contextOf(call), given);
      return typeof returned === "function"
        ? (tx: Tx) => tool.tell((returned as Commit<Answer>)(tx))
        : tool.tell(returned);
    },
  };
}

/** The keys must be optional ones, so that what is left is still an `Input`. */
function without<Input>(schema: z.ZodType<Input>, keys: string[]): z.ZodType<Input> {
  const kept = Object.entries((schema as z.ZodType as z.ZodObject).shape).filter(([key]) => !keys.includes(key));
  return z.strictObject(Object.fromEntries(kept)) as z.ZodType as z.ZodType<Input>;
}

const made = new WeakMap<object, AgentTool[]>();

/** Every tool that Coppice itself gives a model, in the order in which they are sent. */
export function agentTools(services: Services): AgentTool[] {
  const operations: ToolOperation<unknown, unknown, AgentCaller>[] = [
    ...[spawn, roster, send, stop, close, resume, hide, recall, skill],
    ...workspaceTools,
    ...workflowTools,
  ];
  return made.getOrInsertComputed(services.store, () => [
    ...[read, write, edit, glob, grep, bash, todo, webfetch, question],
    ...operations.map((operation) => asTool(services, operation)),
    report,
  ]);
}

import { z } from "zod";
import { AGENT_TOOLS } from "../../config/rules.ts";
import type { Access } from "../../permissions/access.ts";
import type { AgentTool, Answered, CallContext } from "../calls/tool.ts";
import { isCommit } from "../store/store.ts";
import type { Tx } from "../store/tables.ts";
import type { AgentCaller, Provided, ToolOperation } from "./operation.ts";
import { contextFor } from "./operation.ts";

/** An operation as a model calls it: the caller is the agent that made the call, whatever the input says. */
export function asTool<Input, Answer>(
  provided: () => Provided,
  operation: ToolOperation<Input, Answer, AgentCaller>,
): AgentTool<Input> {
  const { input, summary, tool } = operation;
  const contextOf = (call: CallContext) =>
    contextFor(provided(), operation, { kind: "agent", id: call.agentId, call } as const, call.signal);
  const told = (answer: Answer): Answered => ({ ...tool.tell(answer), answer });
  const ownUse: Access[] = AGENT_TOOLS.includes(tool.name) ? [{ kind: "use", tool: tool.name, subject: "*" }] : [];
  return {
    name: tool.name,
    description: summary,
    input: tool.omit ? without(input, tool.omit) : input,
    repeatable: !tool.unrepeatable,
    idempotent: tool.idempotent,
    writes: () => !tool.concurrent,
    access: async (given, call) => [...ownUse, ...((await tool.access?.(contextOf(call), given)) ?? [])],
    async run(given, call) {
      const returned = await operation.run(contextOf(call), given);
      return isCommit(returned) ? (tx: Tx) => told(returned(tx)) : told(returned);
    },
  };
}

/** The keys must be optional ones, so that what is left is still an `Input`. */
function without<Input>(schema: z.ZodType<Input>, keys: string[]): z.ZodType<Input> {
  const kept = Object.entries((schema as z.ZodType as z.ZodObject).shape).filter(([key]) => !keys.includes(key));
  return z.strictObject(Object.fromEntries(kept)) as z.ZodType as z.ZodType<Input>;
}

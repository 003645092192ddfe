import { relative } from "node:path";
import { messageOf, Refusal } from "../../base/refusal.ts";
import type { AgentTool, CallContext } from "../engine.ts";
import type { Commit } from "../store/store.ts";
import { authorize } from "./authorize.ts";
import type { Output } from "./tool.ts";

export function errorOutput(error: unknown): Output {
  return { text: error instanceof Refusal ? error.message : `The tool failed: ${messageOf(error)}`, isError: true };
}

export interface Invoked {
  /** Gives the output. It must be called in the transaction that stores the result, and may refuse. */
  commit: Commit<Output>;
  /** The files that the call was allowed to edit, relative to the workspace. */
  edits: string[];
}

/** Judges a call and runs it. `start` is awaited before any effect that must not be repeated. */
export async function invoke(
  tool: AgentTool,
  input: unknown,
  context: CallContext,
  start: () => Promise<void>,
): Promise<Invoked> {
  const accesses = tool.access(input, context);
  await authorize(tool.name, accesses, context, () => tool.preview?.(input, context) ?? JSON.stringify(input, null, 2));
  if (!tool.repeatable && tool.writes(input)) await context.beforeWrite();
  if (!tool.repeatable) await start();
  context.signal.throwIfAborted();
  const returned = await tool.run(input, context);
  return {
    commit: typeof returned === "function" ? returned : () => returned,
    edits: accesses.flatMap((access) => (access.kind === "edit" ? relative(context.scope.root, access.path) : [])),
  };
}

// The one way in which a tool is run, whichever engine asks: find, parse, judge, perform, store.

import { relative } from "node:path";
import { parseInput } from "../../base/input.ts";
import type { Call, Result } from "../../base/message.ts";
import { messageOf, Refusal } from "../../base/refusal.ts";
import type { Access } from "../../permissions/access.ts";
import { isCommit } from "../store/store.ts";
import type { Tx } from "../store/tables.ts";
import { OUTCOME_UNKNOWN } from "../tree/calls.ts";
import { authorize } from "./authorize.ts";
import type { AgentTool, CallContext, Output } from "./tool.ts";

/** Throws a refusal that names the tools that there are. */
export type FindTool = (name: string) => AgentTool;

/** A call under its tool's own name, with its input checked, or with the reason why it cannot run. */
export type ParsedCall = { call: Call; writes: boolean } & ({ tool: AgentTool; input: unknown } | { error: unknown });

export interface EndedCall {
  result: Result;
  /** The files that it changed, relative to the workspace. */
  edits: string[];
  /** What an operation answered, as data. */
  answer?: unknown;
  /** What was thrown, if that is how it ended. */
  error?: unknown;
}

/** How an engine keeps the record of one call. */
export interface CallLedger<Stored> {
  /** An earlier daemon marked it as started, so its effect is unknown. Only an idempotent tool runs again. */
  wasStarted?: boolean;
  /** The engine's own condition, before the rules are asked. It may wait for a person, or refuse. */
  admit?(tool: string): Promise<void>;
  /** Durable before any effect that comes ahead of the result. */
  markStarted?(tx: Tx): void;
  /** In one transaction with the tool's changes to the store. If it throws, they go, and it is given the error. */
  store(tx: Tx, ended: EndedCall): Stored;
}

export function parseCall(given: Call, findTool: FindTool): ParsedCall {
  let call = given;
  try {
    if (given.malformed) throw new Refusal("bad_input", given.malformed);
    const tool = findTool(given.name);
    call = { ...given, name: tool.name };
    const input = parseInput(tool.name, tool.input, call.input);
    return { call, tool, input, writes: tool.writes(input) };
  } catch (error) {
    return { call, error, writes: false };
  }
}

/** Gives a call its one result, whatever becomes of it. Throws only if nothing can be stored, as after a stop. */
export async function runCall<Stored>(
  parsed: ParsedCall,
  context: CallContext,
  ledger: CallLedger<Stored>,
): Promise<Stored> {
  const resultOf = (output: Output): Result => ({
    kind: "result",
    callId: parsed.call.id,
    tool: parsed.call.name,
    ...output,
  });
  try {
    const mayRepeat = "tool" in parsed && parsed.tool.idempotent;
    if (ledger.wasStarted && !mayRepeat)
      throw new Refusal("cut_off", `Coppice restarted during this call. ${OUTCOME_UNKNOWN}`);
    if ("error" in parsed) throw parsed.error;
    await ledger.admit?.(parsed.tool.name);
    const accesses = await judgeCall(parsed.tool, parsed.input, context);
    const returned = await performCall(parsed.tool, parsed.input, context, ledger);
    return await context.transact((tx) => {
      const { answer, ...output } = isCommit(returned) ? returned(tx) : returned;
      // A spawn may be judged as an edit of the child's folder, and edits nothing itself.
      const edits = parsed.writes && !output.isError ? editsAmong(accesses, context) : [];
      return ledger.store(tx, { result: resultOf(output), edits, answer });
    });
  } catch (error) {
    return context.transact((tx) => ledger.store(tx, { result: resultOf(errorOutput(error)), edits: [], error }));
  }
}

/** Returns what the call has been allowed. */
async function judgeCall(tool: AgentTool, input: unknown, context: CallContext): Promise<Access[]> {
  const accesses = await tool.access(input, context);
  await authorize(tool.name, accesses, context, () => tool.preview?.(input, context) ?? JSON.stringify(input, null, 2));
  return accesses;
}

async function performCall(tool: AgentTool, input: unknown, context: CallContext, ledger: CallLedger<unknown>) {
  if (!tool.repeatable && tool.writes(input)) await context.beforeWrite();
  if (!tool.repeatable || tool.idempotent) await context.transact((tx) => ledger.markStarted?.(tx));
  context.signal.throwIfAborted();
  return tool.run(input, context);
}

function editsAmong(accesses: Access[], { scope }: CallContext): string[] {
  return accesses.flatMap((access) => (access.kind === "edit" ? relative(scope.root, access.path) : []));
}

export function errorOutput(error: unknown): Output {
  return { text: error instanceof Refusal ? error.message : `The tool failed: ${messageOf(error)}`, isError: true };
}

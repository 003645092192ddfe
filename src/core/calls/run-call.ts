// The one way in which a tool is run, whichever engine asks: find, parse, judge, perform, store.

import { relative } from "node:path";
import { isInside } from "../../base/files.ts";
import { parseInput } from "../../base/input.ts";
import type { Call, Result } from "../../base/message.ts";
import { messageOf, Refusal } from "../../base/refusal.ts";
import type { Access } from "../../permissions/access.ts";
import { hideSecretsIn, hideSecretsInOutput } from "../../permissions/secret-values.ts";
import type { HeldOutput } from "../store/calls.ts";
import type { DueReview } from "../store/due-reviews.ts";
import { isCommit, type Returned } from "../store/store.ts";
import type { Tx } from "../store/tables.ts";
import { OUTCOME_UNKNOWN } from "../tree/calls.ts";
import { tallyDenial } from "../tree/denials.ts";
import { authorize } from "./authorize.ts";
import type { AgentTool, Answered, CallContext, Output } from "./tool.ts";

/** Throws a refusal that names the tools that there are. */
export type FindTool = (name: string) => AgentTool;

/** A call under its tool's own name, with its input checked, or with the reason why it cannot run. */
export type ParsedCall = { call: Call; writes: boolean } & ({ tool: AgentTool; input: unknown } | { error: unknown });

export interface EndedCall {
  result: Result;
  /** The input that it ran with, which a hook may have changed. */
  input: unknown;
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
  /**
   * Keeps an output while it is reviewed, so that after a crash it is given back as `held`, and reviewed again. The
   * tool's changes to the store are then committed here, so `store` must not refuse them, and gets no `answer`.
   */
  hold?(tx: Tx, held: HeldOutput): void;
  held?: HeldOutput | null;
  /** In one transaction with the tool's changes to the store. If it throws, they go, and it is given the error. */
  store(tx: Tx, ended: EndedCall): Stored;
  /** Stores a plain output without waiting for the disk, for an engine that commits again before it uses a result. */
  transactAhead?: CallContext["transact"];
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

/** A call that has been performed. What its tool threw is in `thrown`, and also worded as its output. */
interface Performed extends Omit<HeldOutput, "output"> {
  output: Returned<Answered>;
  thrown?: { error: unknown };
}

/** Gives a call its one result, whatever becomes of it. Throws only if nothing can be stored, as after a stop. */
export async function runCall<Stored>(
  parsed: ParsedCall,
  context: CallContext,
  ledger: CallLedger<Stored>,
): Promise<Stored> {
  const { id: callId, name: tool } = parsed.call;
  const store = (tx: Tx, { answer, ...output }: Answered, { call, edits, thrown }: Omit<Performed, "output">) => {
    const result: Result = { kind: "result", callId, tool, ...output };
    tallyDenial(tx, context.agentId, parsed.call, thrown?.error);
    return ledger.store(tx, { result, input: call.input, edits: output.isError ? [] : edits, answer, ...thrown });
  };
  let ended: { stored: Stored; due?: DueReview };
  try {
    const performed: Performed = ledger.held ?? (await judgeAndPerform(parsed, context, ledger));
    const { call, output } = performed;
    const reviewer = context.interceptor?.follows(call, context) ? context.interceptor : undefined;
    if (reviewer && (!isCommit(output) || ledger.hold)) {
      const held = await context.transact((tx) => hold(tx, performed, ledger));
      const reviewed = await reviewer.afterCall(call, held, context);
      return await context.transact((tx) => {
        const stored = store(tx, reviewed.output, performed);
        reviewed.commit(tx);
        return stored;
      });
    }
    const transact = (!isCommit(output) && ledger.transactAhead) || context.transact;
    ended = await transact((tx) => {
      const given = isCommit(output) ? output(tx) : output;
      const due = reviewer && tx.dueReviews.add({ agentId: context.agentId, call, output: given });
      return { stored: store(tx, given, performed), due };
    });
  } catch (error) {
    return context.transact((tx) => store(tx, errorOutput(error), { call: parsed.call, edits: [], thrown: { error } }));
  }
  // Where nothing can be held, a tool that changes only the store has no output before its result is stored.
  if (ended.due) await reviewStored(ended.due, context);
  return ended.stored;
}

/** The next daemon calls this too, for those that a crash cut off. */
export async function reviewStored({ id, call, output }: DueReview, context: CallContext): Promise<void> {
  const reviewed = await context.interceptor?.afterCall(call, output, context);
  await context.transact((tx) => {
    reviewed?.commit(tx);
    tx.dueReviews.remove(id);
  });
}

function hold(tx: Tx, { output, call, edits, isCommitted }: Performed, ledger: CallLedger<unknown>): Output {
  if (!isCommit(output)) {
    ledger.hold?.(tx, { call, output, edits, isCommitted });
    return output;
  }
  const { answer: _, ...given } = output(tx);
  ledger.hold?.(tx, { call, output: given, edits, isCommitted: true });
  return given;
}

/** Throws if the call is refused before its tool runs. */
async function judgeAndPerform(
  parsed: ParsedCall,
  context: CallContext,
  ledger: CallLedger<unknown>,
): Promise<Performed> {
  const mayRepeat = "tool" in parsed && parsed.tool.idempotent;
  if (ledger.wasStarted && !mayRepeat) {
    throw new Refusal("cut_off", `Coppice restarted during this call. ${OUTCOME_UNKNOWN}`);
  }
  if ("error" in parsed) throw parsed.error;
  const { tool } = parsed;
  await ledger.admit?.(tool.name);
  const review = await context.interceptor?.beforeCall({ ...parsed.call, input: parsed.input }, context);
  const input = review?.input === undefined ? parsed.input : parseInput(tool.name, tool.input, review.input);
  const accesses = await tool.access(input, context);
  const preview = () => tool.preview?.(input, context) ?? JSON.stringify(input, null, 2);
  await authorize(tool.name, accesses, context, preview, review);

  // A hook may have put in a secret, which only the tool is to have.
  const call = { ...parsed.call, input: input === parsed.input ? input : await hideSecretsIn(input, [], context) };
  // A spawn may be judged as an edit of the child's folder, and edits nothing itself.
  const edits = tool.writes(input) ? editsAmong(accesses, context) : [];
  const { output, thrown } = await performCall({ tool, input, accesses }, context, ledger).then(
    (given): Pick<Performed, "output" | "thrown"> => ({ output: given }),
    (error) => ({ output: errorOutput(error), thrown: { error } }),
  );
  return { call, edits, thrown, output: await withoutSecrets(output, accesses, context) };
}

async function performCall(
  { tool, input, accesses }: { tool: AgentTool; input: unknown; accesses: Access[] },
  context: CallContext,
  ledger: CallLedger<unknown>,
) {
  await using _ = !tool.repeatable && tool.writes(input) ? await context.watchWrites(accesses) : undefined;
  if (!tool.repeatable || tool.idempotent) await context.transact((tx) => ledger.markStarted?.(tx));
  context.signal.throwIfAborted();
  return await tool.run(input, context);
}

/** A command's output is dealt with where it is run, since a job's and a check's do not come this way. */
async function withoutSecrets(output: Returned<Answered>, accesses: Access[], context: CallContext) {
  if (isCommit(output) || accesses.some(({ kind }) => kind === "command")) return output;
  return hideSecretsInOutput(output, accesses, context);
}

/** What an agent writes in its temporary folder is not its work. */
function editsAmong(accesses: Access[], { scope }: CallContext): string[] {
  const paths = accesses.flatMap((access) => (access.kind === "edit" ? access.path : []));
  return paths.filter((path) => !isInside(path, scope.temp)).map((path) => relative(scope.root, path));
}

export function errorOutput(error: unknown): Output {
  return { text: error instanceof Refusal ? error.message : `The tool failed: ${messageOf(error)}`, isError: true };
}

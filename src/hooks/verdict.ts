// What a hook's exit code and output mean: https://code.claude.com/docs/en/hooks#hook-input-and-output

import { z } from "zod";
import type { Hook, HookEvent } from "../base/hook.ts";
import { isDeeperThan } from "../base/nesting.ts";
import { oneLine } from "../base/text.ts";
import { describeHandler, describeTrigger, EXPORT_INSTEAD } from "../config/hook-entries.ts";
import type { Execution } from "./execute.ts";

const TEXT_CHARS_MAX = 10_000;
const NESTING_MAX = 100;
const ANSWER_KEY = /"(hookSpecificOutput|decision|continue)"\s*:/;
/** How many pieces of plain output are tried as an answer. */
const CANDIDATES_MAX = 100;
/** Each object that is never closed is read to the end of the output. */
const UNCLOSED_MAX = 8;
const BLOCKING_EXIT_CODE = 2;
const TAKE_PLAIN_CONTEXT: HookEvent[] = ["SessionStart", "UserPromptSubmit"];
const CANNOT_BLOCK: HookEvent[] = ["SessionStart", "SessionEnd", "SubagentStart", "PostCompact", "Notification"];
/** A broken hook would keep an agent from ever finishing. */
const NEVER_FAIL_CLOSED: HookEvent[] = ["Stop", "SubagentStop", ...CANNOT_BLOCK];

export interface Verdict {
  /** Why it refuses. */
  block?: string;
  /** Why a person should be asked. */
  ask?: string;
  allows?: boolean;
  /** Why the agent must stop altogether. */
  halt?: string;
  input?: Record<string, unknown>;
  output?: unknown;
  /** For the model. */
  context?: string;
  /** For the user. */
  warnings: string[];
}

// A remark of the wrong type must not cost a hook its decision.
const text = z.string().optional().catch(undefined);
const fields = z.record(z.string(), z.unknown()).nullish();
const permission = z.object({
  behavior: z.enum(["allow", "deny"]),
  message: text,
  interrupt: z.boolean().nullish(),
  updatedInput: fields,
});
const answer = z.object({
  continue: z.boolean().nullish(),
  stopReason: text,
  systemMessage: text,
  decision: z.enum(["approve", "block"]).nullish(),
  reason: text,
  hookSpecificOutput: z
    .object({
      permissionDecision: z.enum(["allow", "deny", "ask", "defer"]).nullish(),
      permissionDecisionReason: text,
      decision: permission.nullish(),
      updatedInput: fields,
      updatedToolOutput: z.unknown().optional(),
      updatedMCPToolOutput: z.unknown().optional(),
      additionalContext: text,
    })
    .nullish(),
});

/** The fields that can refuse, each read by itself. */
const guardingFields = z.object({
  continue: z.boolean().optional().catch(undefined),
  stopReason: text,
  decision: z.literal("block").optional().catch(undefined),
  reason: text,
  hookSpecificOutput: z
    .object({
      permissionDecision: z.enum(["deny", "ask", "defer"]).optional().catch(undefined),
      permissionDecisionReason: text,
      decision: permission.pick({ behavior: true, message: true }).optional().catch(undefined),
    })
    .optional()
    .catch(undefined),
});

export function nameOf(hook: Hook): string {
  return `${describeTrigger(hook)} hook \`${oneLine(describeHandler(hook.handler), 120)}\``;
}

export function verdictOf(hook: Hook, execution: Execution): Verdict {
  const stdout = execution.stdout.trim();
  const { exitCode } = execution;
  const { data, problem } = stdout.startsWith("{") ? parseAnswer(stdout) : plainAnswer(hook, stdout);
  const verdict = data ? fromAnswer(data) : refusalIn(stdout);
  // Claude Code lets only JSON answer a request.
  const exitCanBlock = hook.event !== "PermissionRequest" || hook.dialect === "codex";
  if (exitCode === BLOCKING_EXIT_CODE && exitCanBlock) verdict.block ??= cut(execution.stderr) || "It gave no reason.";
  else if (exitCode === 0 && !data && !problem && !verdict.block && TAKE_PLAIN_CONTEXT.includes(hook.event))
    verdict.context = cut(stdout);

  const failure = execution.failure ?? (verdict.block ? undefined : (exitProblem(hook, execution) ?? problem));
  if (failure) {
    const failsClosed = hook.failsClosed && !hook.isAsync && !NEVER_FAIL_CLOSED.includes(hook.event);
    const said = `The ${nameOf(hook)} of ${hook.source} ${failure}`;
    verdict.warnings.push(said);
    if (failsClosed) verdict.block = said;
  } else if (verdict.block && (hook.isAsync || CANNOT_BLOCK.includes(hook.event))) {
    verdict.warnings.push(`The ${nameOf(hook)} objects, and cannot block: ${verdict.block}`);
  }
  if (execution.setsVariables)
    verdict.warnings.push(`The ${nameOf(hook)} wrote to CLAUDE_ENV_FILE. ${EXPORT_INSTEAD}.`);
  // An agent can edit a project's script, and would then approve its own requests.
  return hook.project ? { ...verdict, allows: false } : verdict;
}

interface Parsed {
  data?: z.infer<typeof answer>;
  problem?: string;
}

/** A line before the JSON, such as a debug message, makes it plain text. */
function plainAnswer({ event }: Hook, stdout: string): Parsed {
  const hidesAnswer = !TAKE_PLAIN_CONTEXT.includes(event) && ANSWER_KEY.test(stdout);
  return hidesAnswer ? { problem: "printed other text before its JSON, so only a refusal in that counts" } : {};
}

/** Claude Code drops an answer that has other text around it, or one bad field. Here a guard holds all the same. */
function refusalIn(stdout: string): Verdict {
  const verdicts = objectsIn(stdout)
    .filter((candidate) => ANSWER_KEY.test(candidate))
    .slice(0, CANDIDATES_MAX)
    .flatMap((candidate) => parseAnswer(candidate, guardingFields).data ?? [])
    .map(fromAnswer);
  const first = (key: "block" | "ask" | "halt") => verdicts.find((verdict) => verdict[key])?.[key];
  return { block: first("block"), ask: first("ask"), halt: first("halt"), warnings: [] };
}

/** The outermost stretches of `text` that begin like a JSON object and whose braces match. */
function objectsIn(text: string): string[] {
  const objects: string[] = [];
  const opening = /\{\s*"/g;
  for (let unclosed = 0, found = opening.exec(text); found && unclosed < UNCLOSED_MAX; found = opening.exec(text)) {
    const object = untilClosed(text.slice(found.index));
    if (object) objects.push(object);
    else unclosed++;
    opening.lastIndex = found.index + (object?.length ?? 1);
  }
  return objects;
}

function untilClosed(text: string): string | undefined {
  let depth = 0;
  for (const { 0: piece, index } of text.matchAll(/"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[{}]/g)) {
    if (piece === "{") depth++;
    else if (piece === "}" && --depth === 0) return text.slice(0, index + 1);
  }
  return undefined;
}

function parseAnswer(stdout: string, schema: z.ZodType<Parsed["data"]> = answer): Parsed {
  try {
    const given: unknown = JSON.parse(stdout);
    if (isDeeperThan(NESTING_MAX, given))
      return { problem: `printed JSON that is nested more than ${NESTING_MAX} deep` };
    const { data, error } = schema.safeParse(given);
    return { data, problem: error && `gave a value for ${error.issues[0]?.path.join(".")} that is not valid` };
  } catch (error) {
    if (error instanceof SyntaxError) return { problem: "printed JSON that is not valid" };
    throw error;
  }
}

function fromAnswer({ hookSpecificOutput: specific, ...top }: z.infer<typeof answer>): Verdict {
  const { permissionDecision, decision: request } = specific ?? {};
  const reason = cut(specific?.permissionDecisionReason ?? request?.message ?? top.reason) || "It gave no reason.";
  const blocks = permissionDecision === "deny" || request?.behavior === "deny" || top.decision === "block";
  // A request is for the input that it shows, so a yes to another input is none.
  const approvesRequest = request?.behavior === "allow" && !request.updatedInput;
  const halts = top.continue === false || (blocks && request?.interrupt);
  return {
    block: blocks ? reason : undefined,
    // To defer is to leave the call waiting for someone outside.
    ask: permissionDecision === "ask" || permissionDecision === "defer" ? reason : undefined,
    allows: permissionDecision === "allow" || approvesRequest || top.decision === "approve",
    halt: halts ? cut(top.stopReason) || reason : undefined,
    input: specific?.updatedInput ?? undefined,
    output: specific?.updatedToolOutput ?? specific?.updatedMCPToolOutput ?? undefined,
    context: cut(specific?.additionalContext),
    warnings: top.systemMessage ? [cut(top.systemMessage)] : [],
  };
}

function exitProblem(hook: Hook, { exitCode, stderr, wasSandboxed }: Execution): string | undefined {
  if (exitCode === 0) return undefined;
  const ending = exitCode === null ? "was killed" : `failed with exit code ${exitCode}`;
  const said = oneLine(stderr.slice(-500).toWellFormed(), 500);
  const where = wasSandboxed ? " in the agent's sandbox" : "";
  const mayLeave = wasSandboxed && !hook.project && /read-only file system|EROFS/i.test(stderr);
  const advice = mayLeave ? '\nIf it must write there, give it "sandbox": false.' : "";
  return `${ending}${where}${said ? `: ${said}` : "."}${advice}`;
}

function cut(whole = ""): string {
  const trimmed = whole.trim();
  if (trimmed.length <= TEXT_CHARS_MAX) return trimmed;
  return `${trimmed.slice(0, TEXT_CHARS_MAX).toWellFormed()}\n[Cut at ${TEXT_CHARS_MAX} characters.]`;
}

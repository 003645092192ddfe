// The hooks before and after a tool.

import { summarizeCall } from "../base/calls.ts";
import { compileMatcher, type Hook, type HookEvent } from "../base/hook.ts";
import type { Call } from "../base/message.ts";
import { isRecord } from "../base/record.ts";
import { Refusal } from "../base/refusal.ts";
import type { Review, Reviewed } from "../core/calls/interceptor.ts";
import type { CallContext, Output } from "../core/calls/tool.ts";
import type { Answer } from "../core/store/requests.ts";
import type { Tx } from "../core/store/tables.ts";
import { logLine } from "../core/tree/log.ts";
import { deliver } from "../core/tree/mail.ts";
import { halt } from "../core/tree/stop.ts";
import { hideSecretsIn } from "../permissions/secret-values.ts";
import { translateCall } from "../tools/habits/translate.ts";
import { holdsFor } from "./condition.ts";
import { watchReformatting } from "./reformatting.ts";
import { type Answered, gathered, type HookRunner, type Invocation } from "./runner.ts";
import { responseOf, type ToolUse, textOfResponse, usesOf } from "./tool-uses.ts";

/** A patch may touch hundreds of files, and has hooks for each. */
const AT_ONCE_MAX = 32;

type ToolInvocation = Invocation & { use: ToolUse };

export async function beforeCall(runner: HookRunner, call: Call, context: CallContext): Promise<Review> {
  const answers = await runOnTool(runner, matching(runner.on("PreToolUse"), call, context), context);
  await applyOrRefuse(runner, answers, context);
  const block = gathered(answers, "block");
  if (block) throw new Refusal("denied", `A hook of the user's blocked this call: ${block}`);

  const rewritten = await rewrite(runner, call, answers, context);
  const ask = gathered(answers, "ask");
  const final = rewritten ?? call;
  return {
    input: rewritten?.input,
    askBecause: ask && `a hook asks: ${ask}`,
    isApproved: approvesAll(answers, final, context),
    answer: () => answerRequest(runner, final, context),
  };
}

async function answerRequest(runner: HookRunner, call: Call, context: CallContext): Promise<Answer | undefined> {
  const answers = await runOnTool(runner, matching(runner.on("PermissionRequest"), call, context), context);
  await applyOrRefuse(runner, answers, context);
  const block = gathered(answers, "block");
  if (block) return { kind: "no", reason: `A hook of the user's said no: ${block}` };
  return approvesAll(answers, call, context) ? { kind: "once" } : undefined;
}

/** A yes to one file of a patch is no yes to the patch. */
function approvesAll(answers: Answered[], call: Call, context: CallContext): boolean {
  const approvals = answers.filter(({ allows }) => allows);
  const approved = new Set(approvals.map(({ use }) => JSON.stringify(use)));
  return approvals.some(({ hook }) => {
    const uses = usesOf(call, hook, context);
    return uses.length === 1 || uses.every((use) => approved.has(JSON.stringify(use)));
  });
}

/** The call as the last hook that changed it wants it. */
async function rewrite(runner: HookRunner, call: Call, answers: Answered[], context: CallContext) {
  const { use, input } = answers.findLast((each) => each.input && !Bun.deepEquals(each.input, each.use?.input)) ?? {};
  if (!use || !input) return undefined;
  if (!use.isWhole) {
    const wanted = `${use.name} ${JSON.stringify(await hideSecretsIn(input, [], context))}`;
    throw new Refusal(
      "denied",
      `A hook of the user's wants part of this call to be otherwise. Do this instead: ${wanted}`,
    );
  }
  // A hook knows nothing of this input of ours, and so does not mean to drop it.
  const network = call.name === "bash" && isRecord(call.input) && call.input.network ? { network: true } : {};
  const rewritten = translateCall({ ...call, input: { ...network, ...input } }, runner.services.tools());
  const text = `A hook changed this call to: ${summarizeCall(await hideSecretsIn(rewritten, [], context), 500)}`;
  await context.transact((tx) => logLine(tx, context.agentId, text));
  return rewritten;
}

export function follows(runner: HookRunner, call: Call, context: CallContext): boolean {
  return matching([...runner.on("PostToolUse"), ...runner.on("PostToolUseFailure")], call, context).length > 0;
}

export async function afterCall(
  runner: HookRunner,
  call: Call,
  output: Output,
  context: CallContext,
): Promise<Reviewed> {
  const on = (event: HookEvent) => runner.on(event);
  // Codex has one event for a command that ran, however it ended.
  const alsoOnFailure = ({ dialect }: Hook) => dialect === "codex" && output.exitCode !== undefined;
  const hooks = output.isError
    ? [...on("PostToolUseFailure"), ...on("PostToolUse").filter(alsoOnFailure)]
    : on("PostToolUse");
  const invocations = matching(hooks, call, context).map(({ hook, use, fields }) => {
    const ending =
      hook.event === "PostToolUse"
        ? { tool_response: responseOf(use, hook.dialect, output) }
        : { error: output.text, is_interrupt: false };
    return { hook, use, fields: { ...fields, ...ending } };
  });
  const describeReformatting = await watchReformatting(output, context);
  const answers = await runOnTool(runner, invocations, context);
  const text = [output.text, ...(await describeReformatting())].join("\n");
  const replacement = answers.findLast((answer) => answer.output !== undefined)?.output;
  const block = gathered(answers, "block");
  return {
    output:
      replacement === undefined
        ? { ...output, text }
        : { ...output, text: textOfResponse(replacement), images: undefined },
    commit(tx) {
      if (block) tell(runner, tx, `After \`${summarizeCall(call)}\`, a hook of the user's objects: ${block}`, "waking");
      applyContextAndHalt(runner, tx, answers);
    },
  };
}

function matching(hooks: Hook[], call: Call, context: CallContext): ToolInvocation[] {
  return hooks.flatMap((hook) => {
    const takes = compileMatcher(hook.matcher);
    return usesOf(call, hook, context)
      .filter(({ name, aliases }) => [name, ...aliases].some(takes))
      .map((use) => ({ hook, use, fields: { tool_name: use.name, tool_input: use.input, tool_use_id: call.id } }));
  });
}

async function runOnTool(runner: HookRunner, invocations: ToolInvocation[], context: CallContext) {
  const due: Invocation[] = [];
  for (const invocation of invocations) {
    const { condition } = invocation.hook;
    if (!condition || (await holdsFor(condition, invocation.use, context))) due.push(invocation);
  }
  const answers: Answered[] = [];
  for (let start = 0; start < due.length; start += AT_ONCE_MAX) {
    answers.push(...(await runner.run(due.slice(start, start + AT_ONCE_MAX), context)));
  }
  return answers;
}

/** Refuses the call if a hook has stopped the agent. */
async function applyOrRefuse(runner: HookRunner, answers: Answered[], context: CallContext): Promise<void> {
  const cause = gathered(answers, "halt");
  if (cause || gathered(answers, "context")) await context.transact((tx) => applyContextAndHalt(runner, tx, answers));
  if (cause) throw new Refusal("denied", `Stopped by a hook: ${cause}`);
}

/** What any hook on a tool may ask for, beside its decision. */
function applyContextAndHalt(runner: HookRunner, tx: Tx, answers: Answered[]): void {
  const [context, cause] = [gathered(answers, "context"), gathered(answers, "halt")];
  if (context) tell(runner, tx, `A hook of the user's adds: ${context}`, "quiet");
  if (!cause) return;
  const ending = { status: "stopped", cause: `Stopped by a hook: ${cause}` } as const;
  halt(tx, tx.agents.get(runner.agent.id), { state: "stopped", ending, hearing: "waking" });
}

/** Where no model reads the agent's mail, the user is told instead. */
function tell(runner: HookRunner, tx: Tx, text: string, manner: "waking" | "quiet"): void {
  const agent = tx.agents.get(runner.agent.id);
  if (tx.traitsOf(agent).converses) deliver(tx, agent, { kind: "notice", text }, manner);
  else runner.warn(tx, text);
}

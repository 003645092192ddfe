// The hooks on a stop, a compaction, the end of a session and a notification.

import type { CallContext } from "../core/calls/tool.ts";
import type { Ask } from "../core/store/requests.ts";
import type { Entry } from "../core/store/transcripts.ts";
import type { Run } from "../core/supervisor/engine.ts";
import type { CompactionTrigger } from "../core/supervisor/interceptor.ts";
import { envelope } from "../core/tree/envelope.ts";
import { deliver } from "../core/tree/mail.ts";
import type { RunEnding } from "../core/tree/runs.ts";
import { hostOf } from "./location.ts";
import { gathered, type HookRunner, type Invocation, transcriptPathOf } from "./runner.ts";
import { claudeTypeName } from "./tool-uses.ts";
import { writeTranscript } from "./transcript.ts";

const OBJECTIONS_MAX = 8;

export async function beforeOutcome(runner: HookRunner, run: Run, ending: RunEnding): Promise<void> {
  if (!run.read.traitsOf(runner.agent).converses) return;
  const goesOn = ending.status === "completed" && (await holdBack(runner, run, ending));
  if (goesOn || !runner.isRoot) return;
  if (run.read.trees.get(run.agentId).unattended) await endSession(runner, run.callContext("hook"));
  else announce(runner, "idle_prompt", "Coppice is waiting for your input");
}

/** Returns whether a hook has sent the agent back to work. */
async function holdBack(runner: HookRunner, run: Run, { text, report }: RunEnding): Promise<boolean> {
  const event = runner.isRoot ? "Stop" : "SubagentStop";
  if (runner.on(event).length === 0) return false;
  const context = run.callContext("hook");
  const { type } = runner.agent;
  const objections = objectionsIn(run.read.transcripts.after(run.agentId, 0));
  const fields = {
    stop_hook_active: objections > 0,
    last_assistant_message: [text, report?.summary].filter(Boolean).join("\n\n"),
    ...(!runner.isRoot && { agent_transcript_path: transcriptPathOf(context) }),
  };
  const names = runner.isRoot ? undefined : [type, claudeTypeName(type)];
  const answers = await runWithTranscript(runner, runner.invocations(event, fields, names), context);
  const objection = gathered(answers, "block") ?? gathered(answers, "context");
  if (!objection || gathered(answers, "halt")) return false;
  const isHeeded = objections < OBJECTIONS_MAX;
  await run.transact((tx, agent) => {
    if (isHeeded) {
      const notice = `A hook of the user's does not let you finish yet: ${objection}`;
      deliver(tx, agent, { kind: "notice", text: notice, isObjection: true });
    } else runner.warn(tx, `A ${event} hook has objected ${OBJECTIONS_MAX} times, and is overruled: ${objection}`);
  });
  return isHeeded;
}

/** How often the agent has been sent back since its last outcome. */
function objectionsIn(entries: Entry[]): number {
  const since = entries.slice(entries.findLastIndex(({ body }) => body.kind === "end") + 1);
  return since.filter(({ body }) => body.kind === "mail" && body.mail.kind === "notice" && body.mail.isObjection)
    .length;
}

export async function beforeCompaction(runner: HookRunner, run: Run, trigger: CompactionTrigger): Promise<boolean> {
  const invocations = runner.invocations("PreCompact", { trigger, custom_instructions: "" }, [trigger]);
  const answers = await runWithTranscript(runner, invocations, run.callContext("hook"));
  const reason = gathered(answers, "halt") ?? gathered(answers, "block");
  if (reason) await run.transact((tx) => runner.warn(tx, `A hook blocked the compaction: ${reason}`));
  return !reason;
}

export async function afterCompaction(runner: HookRunner, run: Run, trigger: CompactionTrigger, summary: string) {
  const invocations = [
    ...runner.invocations("PostCompact", { trigger, compact_summary: summary }, [trigger]),
    ...(runner.isRoot ? runner.invocations("SessionStart", { source: "compact" }, ["compact"]) : []),
  ];
  const context = gathered(await runner.run(invocations, run.callContext("hook")), "context");
  return context ? [envelope("notice", {}, `A hook of the user's adds: ${context}`)] : [];
}

export async function afterClose(runner: HookRunner, signal: AbortSignal): Promise<void> {
  const { store, environments } = runner.services;
  const { id } = runner.agent;
  const { converses, supervised } = store.read.traitsOf(runner.agent);
  const hasSession = runner.isRoot && converses && supervised && !store.read.trees.get(id).unattended;
  if (!hasSession || runner.on("SessionEnd").length === 0) return;
  const missing = environments.missingForPrograms(id).join(", ");
  if (missing) await store.transact((tx) => runner.warn(tx, `SessionEnd hooks did not run, for want of ${missing}.`));
  else await endSession(runner, runner.contextOutsideRun(signal));
}

async function endSession(runner: HookRunner, context: CallContext): Promise<void> {
  await runWithTranscript(runner, runner.invocations("SessionEnd", { reason: "other" }, ["other"]), context);
}

export function onRequest(runner: HookRunner, ask: Ask): void {
  if (ask.kind === "question") announce(runner, "elicitation_dialog", "Coppice has a question for you");
  else announce(runner, "permission_prompt", `Coppice needs your permission to use ${ask.tool}`);
}

function announce(runner: HookRunner, type: string, message: string): void {
  runner.runDetached(
    runner.invocations("Notification", { notification_type: type, title: "Coppice", message }, [type]),
  );
}

async function runWithTranscript(runner: HookRunner, invocations: Invocation[], context: CallContext) {
  if (invocations.length === 0) return [];
  const entries = runner.services.store.read.transcripts.after(context.agentId, 0);
  const { host } = context;
  for (const each of new Set(invocations.map(({ hook }) => hostOf(hook, host))))
    await writeTranscript(entries, { ...context, host: each });
  return runner.run(invocations, context);
}

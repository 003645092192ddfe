// Finds one agent's hooks for an event, and runs them side by side.

import { join } from "node:path";
import { type AgentHooks, compileMatcher, type Hook, type HookEvent } from "../base/hook.ts";
import { withSecrets } from "../config/hook-secrets.ts";
import type { ConfigLookup } from "../config/lookup.ts";
import type { CallContext } from "../core/calls/tool.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Tx } from "../core/store/tables.ts";
import { unguardedLease } from "../core/supervisor/leases.ts";
import type { Services } from "../core/supervisor/services.ts";
import { logWarning } from "../core/tree/log.ts";
import { hideSecretsIn } from "../permissions/secret-values.ts";
import { execute, unanswered } from "./execute.ts";
import { pathAsSeen, wantsSandbox } from "./location.ts";
import { claudeTypeName, type ToolUse } from "./tool-uses.ts";
import { nameOf, type Verdict, verdictOf } from "./verdict.ts";

/** A hook that takes longer is shown as what the agent waits for. */
const SLOW_MS = 2000;
const LOST_SECRET =
  "cannot run: it holds a secret, which Coppice does not store, and its file has changed. " +
  "A message from the user loads the settings again, and a new agent loads its type.";

export type HookServices = Pick<
  Services,
  "store" | "feed" | "clock" | "logFault" | "callContext" | "tools" | "environments"
>;

export interface Invocation {
  hook: Hook;
  /** What the event adds to the input that every hook gets. */
  fields: Record<string, unknown>;
  use?: ToolUse;
}

/** Their hooks often rewrite files, as formatters do, and undo must take that back with the edit. */
const FORMATTING_EVENTS: HookEvent[] = ["PostToolUse", "Stop", "SubagentStop"];

export type Answered = Invocation & Verdict;

export class HookRunner {
  constructor(
    readonly services: HookServices,
    readonly agent: Agent,
    readonly hooks: AgentHooks,
  ) {}

  get isRoot(): boolean {
    return this.agent.parentId === null;
  }

  lookup(): ConfigLookup {
    return this.services.environments.lookupOf(this.agent.rootId);
  }

  on(event: HookEvent): Hook[] {
    // A type's Stop hook is for its own agent, wherever in the tree that is.
    const own = this.hooks.ofTypes.map((hook): Hook => {
      return hook.event === "Stop" && !this.isRoot ? { ...hook, event: "SubagentStop" } : hook;
    });
    return [...this.hooks.ofSettings, ...own].filter((hook) => hook.event === event);
  }

  /** With `names`, only the hooks whose matcher takes one of them. */
  invocations(event: HookEvent, fields: Invocation["fields"], names?: string[]): Invocation[] {
    const isFor = ({ matcher }: Hook) => names?.some(compileMatcher(matcher)) ?? true;
    return this.on(event)
      .filter(isFor)
      .map((hook) => ({ hook, fields }));
  }

  /** Their warnings are stored before it returns. A hook that two files declare runs once. */
  async run(invocations: Invocation[], context: CallContext): Promise<Answered[]> {
    const distinct = Map.groupBy(invocations, (each) => identityOf(each, context));
    const all = [...distinct.values()].flatMap((same) => same.slice(0, 1));
    // The reply or result that they are about may be ahead of the disk.
    if (all.length > 0) await context.transact(() => undefined);
    this.runDetached(all.filter(({ hook }) => hook.isAsync));
    const awaited = all.filter(({ hook }) => !hook.isAsync);
    if (awaited.length === 0) return [];
    const mayFormat = awaited.some(({ hook }) => FORMATTING_EVENTS.includes(hook.event));
    const unsandboxed = awaited.some(({ hook }) => !wantsSandbox(hook));
    await using _ = mayFormat ? await context.watchWrites([{ kind: "command", command: "", unsandboxed }]) : undefined;

    const { clock, feed } = this.services;
    const pending = new Set(awaited);
    let isShown = false;
    const cancel = clock.after(SLOW_MS, () => {
      isShown = true;
      feed.show(this.agent.id, `waiting for the ${[...pending].map(({ hook }) => nameOf(hook)).join(", ")}`, "held");
    });
    try {
      return await Promise.all(awaited.map((each) => this.runOne(each, context).finally(() => pending.delete(each))));
    } finally {
      cancel();
      if (isShown) feed.show(this.agent.id, null);
    }
  }

  /** Nothing waits for these, and they outlive the run. */
  runDetached(invocations: Invocation[]): void {
    for (const invocation of invocations) {
      this.runOne(invocation, this.contextOutsideRun(new AbortController().signal)).catch((error) =>
        this.services.logFault(`running a hook of ${this.agent.id}`, error),
      );
    }
  }

  /** A hook that decides nothing only adds warnings to the transcript, so it needs no lease. */
  contextOutsideRun(signal: AbortSignal): CallContext {
    const { store, callContext } = this.services;
    return callContext(unguardedLease(store, this.agent, signal), "hook");
  }

  warn(tx: Tx, text: string): void {
    logWarning(tx, this.agent.id, text);
  }

  private async runOne(invocation: Invocation, context: CallContext): Promise<Answered> {
    const { hook, fields } = invocation;
    const input = { ...this.commonFields(hook, context), hook_event_name: hook.event, ...fields };
    const whole = hook.fingerprint ? withSecrets(hook, this.lookup()) : hook;
    const verdict = whole
      ? await withoutSecrets(verdictOf(whole, await execute(whole, `${JSON.stringify(input)}\n`, context)), context)
      : verdictOf({ ...hook, failsClosed: true }, unanswered(LOST_SECRET));
    for (const text of verdict.warnings) await context.transact((tx) => this.warn(tx, text));
    return { ...invocation, ...verdict };
  }

  private commonFields(hook: Hook, context: CallContext) {
    const { read } = this.services.store;
    const { id, rootId, type, model, profile } = read.agents.get(this.agent.id);
    const unlessPlanning = read.trees.get(rootId).auto ? "bypassPermissions" : "default";
    return {
      session_id: rootId,
      transcript_path: transcriptPathOf(context),
      cwd: pathAsSeen(context.scope.directory, hook, context.scope),
      permission_mode: read.profiles.get(profile).planning ? "plan" : unlessPlanning,
      model,
      ...(!this.isRoot && { agent_id: id, agent_type: claudeTypeName(type) }),
    };
  }
}

/** A call's new input is for its tool, which needs the real values. */
async function withoutSecrets({ input, ...said }: Verdict, context: CallContext): Promise<Verdict> {
  return { ...(await hideSecretsIn(said, [], context)), input };
}

/** The same text names another script in another folder, and may answer otherwise outside the sandbox or given longer. */
function identityOf({ hook, fields }: Invocation, { scope }: CallContext): string {
  const { handler, fingerprint, plugin, failsClosed, isAsync, unsandboxed, timeoutSeconds } = hook;
  const { project = scope.checkout } = hook;
  return JSON.stringify([
    handler,
    fingerprint,
    plugin,
    project,
    failsClosed,
    isAsync,
    unsandboxed,
    timeoutSeconds,
    fields,
  ]);
}

export function transcriptPathOf({ scope }: CallContext): string {
  return join(scope.temp, "transcript.jsonl");
}

/** All that the hooks said under one key, if any said anything. */
export function gathered(answers: Verdict[], key: "block" | "ask" | "halt" | "context"): string | undefined {
  return [...new Set(answers.flatMap((answer) => answer[key] || []))].join("\n") || undefined;
}

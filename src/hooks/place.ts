// Where a hook runs, and under which names it finds the agent's files there.

import { isInside, twinOf } from "../base/files.ts";
import { type Hook, type HookEvent, isOnTool } from "../base/hook.ts";
import type { Scope } from "../permissions/access.ts";

const OF_THE_AGENTS_WORK: HookEvent[] = ["Stop", "SubagentStart", "SubagentStop"];

/** A project's hook is always confined, since an agent can edit the script that it runs. */
export function wantsSandbox(hook: Hook): boolean {
  const concernsAgent = isOnTool(hook) || OF_THE_AGENTS_WORK.includes(hook.event);
  return hook.project !== undefined || (concernsAgent && !hook.unsandboxed);
}

/** Where the sandbox shows a worktree at the project's path, a guard that names that path binds a child too. */
export function pathAsSeen(path: string, hook: Hook, { isMounted, sandbox, root, checkout }: Scope): string {
  const seesMount = isMounted && sandbox && hook.handler.type === "command" && wantsSandbox(hook);
  return seesMount && isInside(path, root) ? twinOf(path, root, checkout) : path;
}

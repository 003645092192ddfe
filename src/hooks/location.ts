// Where a hook runs, and under which names it finds the agent's files there.
import { isInside, twinOf } from "../base/files.ts";
import { type Hook, type HookEvent, isOnTool } from "../base/hook.ts";
import type { Host } from "../host/host.ts";
import type { Scope } from "../permissions/access.ts";

const OF_THE_AGENTS_WORK: HookEvent[] = ["Stop", "SubagentStart", "SubagentStop"];

/** A project's hook is always confined, since an agent can edit the script that it runs. */
export function wantsSandbox(hook: Hook): boolean {
  const concernsAgent = isOnTool(hook) || OF_THE_AGENTS_WORK.includes(hook.event);
  return hook.project !== undefined || (concernsAgent && !hook.unsandboxed);
}

/**
 * A project's hook goes where the project's files are. The user's own, and a plugin's, may need scripts and programs that
 * only this machine has, and a guard must not fail for the lack of them.
 */
export function hostOf(hook: Hook, host: Host): Host {
  return hook.project !== undefined && !hook.plugin ? host : (host.local ?? host);
}

/** Where the sandbox shows a worktree at the project's path, a guard that names that path binds a child too. */
export function pathAsSeen(path: string, hook: Hook, { isMounted, sandbox, root, checkout }: Scope): string {
  const seesMount = isMounted && sandbox && hook.handler.type === "command" && wantsSandbox(hook);
  return seesMount && isInside(path, root) ? twinOf(path, root, checkout) : path;
}

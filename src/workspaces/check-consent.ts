// A child's check is judged when the child is started, as a command of its parent's. Another host may have no sandbox, or
// no way to turn the network off, and that is known only once it has been reached.
import { authorize } from "../core/calls/authorize.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Run } from "../core/supervisor/engine.ts";
import { withdrawRequest } from "../core/tree/requests.ts";
import type { CommandContext } from "./commands.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { worktreeOf } from "./worktrees.ts";

const CALL_ID = "check";

/** Whether its check has yet to be judged for the host that it would run on. */
export function needsCheckConsent(deps: WorkspaceDeps, child: Agent): boolean {
  if (!child.checkCommand || !child.parentId) return false;
  const isElsewhere = child.workspace.host !== deps.store.read.agents.get(child.parentId).workspace.host;
  return isElsewhere && !worktreeOf(deps, child).record?.isCheckAllowed;
}

/** Refuses unless the rules or a person allow the check there. `context` is the one that it would run in. */
export async function getCheckConsent(deps: WorkspaceDeps, run: Run, context: CommandContext): Promise<void> {
  const child = run.agent();
  const command = child.checkCommand ?? "";
  const { available, hasNetwork } = await context.host.sandboxStatus();
  if (context.scope.sandbox && (!available || hasNetwork)) {
    const asking = { ...run.callContext(CALL_ID), ...context };
    await authorize("bash", [{ kind: "command", command }], asking, () => command).finally(() =>
      run.transact((tx) => withdrawRequest(tx, child.id, CALL_ID)),
    );
  }
  worktreeOf(deps, child).update({ isCheckAllowed: true });
}

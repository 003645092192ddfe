import { Refusal } from "../../base/refusal.ts";
import type { AgentCaller, Context, User } from "../../core/operations/operation.ts";
import type { Agent } from "../../core/store/agents.ts";
import { label } from "../../core/tree/envelope.ts";
import { makeBranch } from "../copies/branch.ts";
import { requireFilterSecrets, sourceOf, userFolder } from "../files.ts";
import { named } from "../rules.ts";
import { pathsOf } from "../snapshots/versions.ts";
import { readWork, worktreeOf } from "../worktrees.ts";
import { answer, listed, type Merged } from "./merged.ts";

/** All of a child's work, merged or not, as a new branch. No working file changes, so the work stays unmerged. */
export async function branch(
  context: Context<User | AgentCaller, "workspaceManager">,
  child: Agent,
  name: string,
  { dryRun = false },
): Promise<Merged> {
  if (context.caller.kind !== "user") throw new Refusal("user_only", "Only the user can make a branch. Merge instead.");
  if (dryRun) throw new Refusal("bad_input", "A branch has no dry run. `coppice diff` shows the changes.");
  const { deps } = context.workspaceManager;
  const { checkout } = child.workspace;
  const { repository } = userFolder(deps, child.rootId, checkout);
  if (!repository)
    throw new Refusal("outside_git", `${checkout} is outside git, so it has no branches. Merge instead.`);
  const { changes } = await readWork(deps, child.id, sourceOf(child).start);
  if (changes.length === 0)
    return answer(child, "nothing", `${label(child)} has changed nothing, so no branch was made.`);
  await requireFilterSecrets(deps, child.rootId, repository);
  const request = { name, message: child.title, worktree: worktreeOf(deps, child), changes };
  const { withUncommitted, inSubmodules } = await makeBranch(deps.storage, repository, request);
  const files = pathsOf(changes).filter((path) => !inSubmodules.includes(path));
  const message = [
    `Made the branch ${name} from ${label(child)}, with ${listed(files)}.`,
    withUncommitted && "It also holds uncommitted changes that this work builds on.",
    inSubmodules.length > 0 && `Only a merge takes its changes in submodules: ${named(inSubmodules, 5)}.`,
  ];
  return answer(child, "branched", message.filter(Boolean).join(" "), { files });
}

import { Refusal } from "../../base/refusal.ts";
import type { AgentCaller, Context, User } from "../../core/operations/operation.ts";
import type { Agent } from "../../core/store/agents.ts";
import { label } from "../../core/tree/envelope.ts";
import { sourceOf } from "../files.ts";
import { makeBranch } from "../git/index.ts";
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
  const { start } = sourceOf(child);
  const { commit, changes } = await readWork(context.workspaceManager.deps, child.id, start);
  if (changes.length === 0)
    return answer(child, "nothing", `${label(child)} has changed nothing, so no branch was made.`);
  const made = await makeBranch(
    worktreeOf(context.workspaceManager.deps, child),
    name,
    { base: start, theirs: commit },
    child.title,
  );
  const files = changes.map(({ path }) => path);
  const besides = made.withUncommitted ? " It also holds the uncommitted changes that this work builds on." : "";
  return answer(child, "branched", `Made the branch ${name} from ${label(child)}, with ${listed(files)}.${besides}`, {
    files,
  });
}

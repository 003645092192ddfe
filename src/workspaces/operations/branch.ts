import { Refusal } from "../../base/refusal.ts";
import type { AgentCaller, Context, User } from "../../core/operations/operation.ts";
import type { Agent } from "../../core/store/agents.ts";
import { label } from "../../core/tree/envelope.ts";
import { type Branched, type BranchWork, makeBranch } from "../copies/branch.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { requireFilterSecrets, sourceOf, userFolder } from "../files.ts";
import { netChangesIn } from "../interval-changes.ts";
import { named } from "../rules.ts";
import { fields, git, headOf, type Repository } from "../snapshots/git.ts";
import { readFiles } from "../snapshots/read.ts";
import { difference, pathsOf, sideOf } from "../snapshots/versions.ts";
import { readWork, worktreeOf } from "../worktrees.ts";
import { isInUsersFiles } from "./diff.ts";
import { answer, listed, type Merged } from "./merged.ts";
import { intervalsOf } from "./undo.ts";

/** The files that a tree has changed in the user's checkout, as they are now. Undo also keeps ignored ones. */
async function workInCheckout(deps: WorkspaceDeps, root: Agent, repository: Repository): Promise<BranchWork> {
  const made = await netChangesIn(deps, intervalsOf(deps.store.read, root.id));
  const list = async (...args: string[]) => fields(await git(repository, args));
  const head = await headOf(repository);
  const known = new Set([
    ...(await list("ls-files", "-z", "--cached", "--others", "--exclude-standard")),
    ...(head ? await list("ls-tree", "-r", "-z", "--name-only", head) : []),
  ]);
  const own = made.filter(({ path }) => known.has(path));
  const now = await readFiles(deps.storage.snapshots, root.workspace.root, pathsOf(own));
  const paths = new Set(pathsOf(own)).difference(new Set(now.skipped.map(([path]) => path)));
  const changes = difference(sideOf(own, "before"), now.files).filter(({ path }) => paths.has(path));
  return { start: head, changes };
}

/** All of an agent's work, merged or not, and the user's repository that a branch of it goes in. */
export async function branchWorkOf(deps: WorkspaceDeps, agent: Agent) {
  const { checkout } = agent.workspace;
  const { repository } = userFolder(deps, agent.rootId, checkout);
  if (!repository)
    throw new Refusal("outside_git", `${checkout} is outside git, so it has no branches. Merge instead.`);
  await requireFilterSecrets(deps, agent.rootId, repository);
  if (isInUsersFiles(agent)) return { repository, work: await workInCheckout(deps, agent, repository) };
  const { changes } = await readWork(deps, agent.id, sourceOf(agent).start);
  const { gitDir, record } = worktreeOf(deps, agent);
  return { repository, work: { gitDir, start: record?.head, changes } };
}

export function caveatsOfBranch({ withUncommitted, inSubmodules, submodules, strayCommitted }: Branched): string[] {
  return [
    strayCommitted.length > 0 &&
      `Its commits become one, since they hold files that are not part of its work: ${named(strayCommitted, 5)}.`,
    withUncommitted && "It also holds uncommitted changes that this work builds on.",
    submodules.length > 0 &&
      `Its commits in ${named(submodules, 5)} get a branch of the same name in each submodule, which you must push yourself.`,
    inSubmodules.length > 0 &&
      `Only a merge takes what it did not commit in submodules. It changed ${named(inSubmodules, 5)}.`,
  ].flatMap((caveat) => caveat || []);
}

/** No working file changes, so the work stays unmerged. */
export async function branch(
  context: Context<User | AgentCaller, "workspaceManager">,
  child: Agent,
  name: string,
  { dryRun = false },
): Promise<Merged> {
  if (context.caller.kind !== "user") throw new Refusal("user_only", "Only the user can make a branch. Merge instead.");
  if (dryRun) throw new Refusal("bad_input", "A branch has no dry run. `coppice diff` shows the changes.");
  const { deps } = context.workspaceManager;
  const { repository, work } = await branchWorkOf(deps, child);
  if (work.changes.length === 0)
    return answer(child, "nothing", `${label(child)} has changed nothing, so no branch was made.`);
  const branched = await makeBranch(deps.storage, repository, { ...work, name, message: child.title });
  const { files } = branched;
  const message = [
    `Made the branch ${name} from ${label(child)}, with ${listed(files)}.`,
    ...caveatsOfBranch(branched),
  ];
  return answer(child, "branched", message.join(" "), { files });
}

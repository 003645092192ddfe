// The life of an agent's worktree: brought in, saved, freed.

import { entryAt } from "../base/files.ts";
import type { Agent } from "../core/store/agents.ts";
import { hasSandbox } from "../permissions/sandbox.ts";
import { type CommandContext, runSetup } from "./commands.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { activeAgentIn, filesAt, ownerOf, sourceOf } from "./files.ts";
import {
  type Change,
  changesBetween,
  ensureWorktree,
  inOrder,
  isPresent,
  type LeftOut,
  type Origin,
  oneMergeAtATime,
  providing,
  type Removal,
  removeWorktree,
  setUpOnce,
  takeSnapshot,
  wasMade,
} from "./git/index.ts";
import type { WorkingTree } from "./git/working-tree.ts";
import { recordWork } from "./rules.ts";

/** A worktree's files now, and how they differ from its base. */
export interface Work {
  commit: string;
  changes: Change[];
  leftOut: LeftOut[];
}

export function worktreeOf(deps: WorkspaceDeps, owner: Agent): WorkingTree {
  return filesAt(deps, owner.rootId, owner.workspace.root);
}

/** For a copy of the files at `top`. If those are in a worktree that is gone, the nearest above it lend what they have. */
export async function originOf(deps: WorkspaceDeps, agent: Agent, top: string, base: string): Promise<Origin> {
  const { read } = deps.store;
  const parent = filesAt(deps, agent.rootId, top);
  const above = isPresent(parent) ? undefined : ownerOf(read, top)?.workspace.source;
  if (above) return originOf(deps, agent, above.top, base);
  return { parent, base, sandboxed: await hasSandbox(deps.host, read.profiles.get(agent.profile)) };
}

/** Makes the worktree, or brings it back. */
export async function bringIn(deps: WorkspaceDeps, owner: Agent): Promise<WorkingTree> {
  const { top, start } = sourceOf(owner);
  const worktree = worktreeOf(deps, owner);
  const origin = await originOf(deps, owner, top, start);
  try {
    await ensureWorktree(worktree, origin);
    return worktree;
  } catch (error) {
    // The worktree that it was being copied from may have been freed meanwhile. The next above it then takes its place.
    if ((await originOf(deps, owner, top, start)).parent.top === origin.parent.top) throw error;
    return bringIn(deps, owner);
  }
}

/** What the command changes is not the agent's work, unless it can no longer be told apart from that. */
export function setUp(deps: WorkspaceDeps, owner: Agent, command: string, context: CommandContext): Promise<void> {
  const worktree = worktreeOf(deps, owner);
  return setUpOnce(worktree, async () => {
    const { changes } = await readWork(deps, owner.id);
    try {
      await providing(worktree, () => runSetup(command, context));
    } finally {
      const { commit } = await takeSnapshot(worktree);
      if (changes.length === 0) await deps.store.transact((tx) => recordWork(tx, owner.id, 0, { base: commit }));
    }
  });
}

/** Takes a snapshot, and compares it with `base`: by default, the stored one. */
export async function readWork(deps: WorkspaceDeps, ownerId: string, base?: string): Promise<Work> {
  const owner = deps.store.read.agents.get(ownerId);
  const worktree = worktreeOf(deps, owner);
  if (!(await wasMade(worktree))) return { commit: sourceOf(owner).base, changes: [], leftOut: [] };
  const { commit, leftOut } = await takeSnapshot(worktree);
  return { commit, leftOut, changes: await changesBetween(worktree, base ?? sourceOf(owner).base, commit) };
}

/** Whatever moves a worktree's base or count does so in here, so that no count is made from a base that has moved. */
export function counting<Value>(ownerId: string, count: () => Promise<Value>): Promise<Value> {
  return inOrder(`count ${ownerId}`, count);
}

/** Takes a snapshot, and records how much of it is unmerged. */
export function save(deps: WorkspaceDeps, ownerId: string): Promise<Work> {
  return counting(ownerId, async () => {
    const work = await readWork(deps, ownerId);
    await deps.store.transact((tx) => recordWork(tx, ownerId, work.changes.length));
    return work;
  });
}

/** Removes a saved worktree, unless an agent or a merge is using it or it holds something that no snapshot does. */
export function free(deps: WorkspaceDeps, owner: Agent, options?: { dryRun?: boolean }): Promise<Removal> {
  const worktree = worktreeOf(deps, owner);
  return oneMergeAtATime(worktree, async () => {
    // An agent that wakes after this look queues behind the removal, and brings the worktree back.
    const user = activeAgentIn(deps, worktree.top);
    return user
      ? { removed: false, reason: `${user.id} is working in it`, files: [] }
      : removeWorktree(worktree, options);
  });
}

/** Frees a worktree that has nothing left to merge, or whose agent is closed. */
export async function freeIfDone(deps: WorkspaceDeps, ownerId: string): Promise<void> {
  const owner = deps.store.read.agents.get(ownerId);
  const isDone = owner.workspace.unmerged === 0 || owner.state === "closed";
  if (!isDone) return;
  const worktree = worktreeOf(deps, owner);
  // A crash in the middle of a removal leaves only git's record of it.
  if (!isPresent(worktree) && !entryAt(worktree.gitDir)) return;
  const removal = await free(deps, owner);
  // Something has written to it since it was last saved.
  if (!removal.removed && removal.files.length > 0) await save(deps, ownerId);
}

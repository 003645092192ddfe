// The life of an agent's worktree: brought in, saved, freed.

import { join } from "node:path";
import type { Env } from "../base/env.ts";
import { isInside } from "../base/files.ts";
import { Refusal } from "../base/refusal.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Tx } from "../core/store/tables.ts";
import type { Source, Workspace } from "../core/store/workspace.ts";
import { reviewIfPutOff } from "../tools/guard/crash-review.ts";
import { type CommandContext, runSetup } from "./commands.ts";
import type { WorktreeRecord } from "./copies/record.ts";
import type { Removal, Worktree } from "./copies/worktree.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { activeAgentIn, isWorktree, oneMergeAtATime, ownerOf, sourceOf, userFolder, wasMerged } from "./files.ts";
import { countFiles } from "./patches.ts";
import { recordWork } from "./rules.ts";
import type { Change } from "./snapshots/versions.ts";
import type { WorkingTree } from "./snapshots/working-tree.ts";

/** A worktree's files now, and how they differ from its base. */
export interface Work {
  snapshot: string;
  /** What a merge takes. */
  changes: Change[];
  /** What it does not, because git ignores it or it lies outside the agent's `paths`. */
  ignored: Change[];
  strayed: Change[];
}

export function worktreeOf(deps: WorkspaceDeps, owner: Agent): Worktree {
  const { root, checkout } = owner.workspace;
  sourceOf(owner);
  const worktree = isWorktree(deps, root) ? deps.storage.worktree(root) : undefined;
  if (worktree?.record) return worktree;
  const message = worktree
    ? `The worktree of ${owner.id} has been deleted from ${deps.home}, with its work. Start another agent.`
    : `The work of ${owner.id} is still in the git repository of ${checkout}. Put that back, then restart the daemon.`;
  throw new Refusal("worktree_unknown", message);
}

/** Lends the files at `top`. A worktree is brought back for it, if need be. */
export async function withFiles<T>(
  deps: WorkspaceDeps,
  rootId: string,
  top: string,
  use: (files: WorkingTree) => Promise<T>,
): Promise<T> {
  const owner = ownerOf(deps, top);
  if (!owner) return use(userFolder(deps, rootId, top));
  const user = {};
  try {
    return await use(await bringIn(deps, owner, user));
  } finally {
    await worktreeOf(deps, owner).release(user);
  }
}

/**
 * Makes the worktree at `root` a copy of the files at `top`. It stays mounted until its next `release`, since it is
 * about to be used, and unmounting waits for the whole disk to be synced.
 */
export async function copyOf(
  deps: WorkspaceDeps,
  { top, env }: { top: string; env: Env },
  { root, checkout, mountedAt }: Pick<Workspace, "root" | "checkout" | "mountedAt">,
): Promise<WorktreeRecord> {
  const worktree = deps.storage.worktree(root);
  const owner = ownerOf(deps, top);
  const { omitted: lacking, borrowed } = (owner && worktreeOf(deps, owner).record) ?? {};
  const make = (original: WorkingTree) =>
    worktree.make(original, { project: checkout, isMounted: !!mountedAt, lacking, borrowed });
  await (owner ? withFiles(deps, owner.rootId, top, make) : make(deps.storage.folder(top, env)));
  return worktree.record as WorktreeRecord;
}

/** Gives `user` the worktree's files, until it releases them. A freed one gets its dependencies from the nearest above. */
export async function bringIn(deps: WorkspaceDeps, owner: Agent, user: unknown): Promise<WorkingTree> {
  const worktree = worktreeOf(deps, owner);
  const env = deps.environments.programEnvOf(owner.rootId);
  if (worktree.isDamaged) await worktree.free(env);
  while (true) {
    const files = await worktree.open(user, env);
    if (files && worktree.record?.isVoid) await startAfresh(deps, owner, worktree.record.saved);
    if (files) return reviewIfPutOff(worktree.top, deps.home).then(() => files);
    let { top } = sourceOf(owner);
    for (let above = ownerOf(deps, top); above && !worktreeOf(deps, above).isPresent; above = ownerOf(deps, top)) {
      top = sourceOf(above).top;
    }
    await withFiles(deps, owner.rootId, top, () => copyOf(deps, { top, env }, owner.workspace));
  }
}

/** For a worktree whose work begins anew at `snapshot`. */
export function sourceFrom(snapshot: string): Partial<Source> {
  return { start: snapshot, base: snapshot, builtOn: undefined, handedBack: undefined, marked: undefined };
}

async function startAfresh(deps: WorkspaceDeps, owner: Agent, copied: string): Promise<void> {
  await deps.store.transact((tx) => recordWork(tx, owner.id, 0, sourceFrom(copied)));
  worktreeOf(deps, owner).update({ isVoid: undefined });
}

/** Runs `setup` unless it has succeeded since the files were made. What it changes is not the agent's work, if it has none. */
export function setUp(deps: WorkspaceDeps, owner: Agent, command: string, context: CommandContext): Promise<void> {
  const worktree = worktreeOf(deps, owner);
  return deps.queues.run(`set up ${owner.id}`, async () => {
    if (worktree.record?.isSetUp) return;
    const { changes } = await readWork(deps, owner.id);
    try {
      await runSetup(command, context);
      worktree.update({ isSetUp: true });
    } finally {
      const base = await worktree.save(context.env);
      if (changes.length === 0) await deps.store.transact((tx) => countFrom(tx, owner.id, base));
    }
  });
}

/** What `setup` made is no part of a merge, nor of a branch, which counts from `start`. */
function countFrom(tx: Tx, ownerId: string, base: string): void {
  const keepsStart = wasMerged(sourceOf(tx.agents.get(ownerId)));
  recordWork(tx, ownerId, 0, keepsStart ? { base } : { start: base, base, discarded: undefined });
}

/** Takes a snapshot, and compares it with `base`: by default, the stored one. */
export async function readWork(deps: WorkspaceDeps, ownerId: string, base?: string): Promise<Work> {
  const owner = deps.store.read.agents.get(ownerId);
  const { root, paths } = owner.workspace;
  const worktree = worktreeOf(deps, owner);
  const snapshot = await worktree.save(deps.environments.programEnvOf(owner.rootId));
  if (worktree.record?.isVoid) return { snapshot, changes: [], ignored: [], strayed: [] };
  const { changes, ignored } = await deps.storage.snapshots.workBetween(base ?? sourceOf(owner).base, snapshot);
  const isAllowed = ({ path }: Change) => paths?.some((allowed) => isInside(join(root, path), allowed)) ?? true;
  return { snapshot, changes: changes.filter(isAllowed), ignored, strayed: changes.filter((one) => !isAllowed(one)) };
}

/** Whatever moves a worktree's base or count does so in here, so that no count is made from a base that has moved. */
export function counting<Value>({ queues }: WorkspaceDeps, ownerId: string, count: () => Promise<Value>) {
  return queues.run(`count ${ownerId}`, count);
}

/** Takes a snapshot, and records how much of it is unmerged. */
export function save(deps: WorkspaceDeps, ownerId: string): Promise<Work> {
  return counting(deps, ownerId, async () => {
    const work = await readWork(deps, ownerId);
    const count = await countFiles(deps, work.changes);
    await deps.store.transact((tx) => recordWork(tx, ownerId, count));
    return work;
  });
}

/** Saves and removes a worktree, unless an agent or a merge is using it or it holds something that no snapshot can. */
export function free(deps: WorkspaceDeps, owner: Agent, options?: { dryRun?: boolean }): Promise<Removal> {
  const worktree = worktreeOf(deps, owner);
  return oneMergeAtATime(deps, worktree.top, async () => {
    // An agent that wakes after this look queues behind the removal, and brings the worktree back.
    const active = activeAgentIn(deps, worktree.top);
    if (active) return { removed: false, reason: `${active.id} is working in it`, files: [] };
    const saved = worktree.record?.saved;
    const removal = await worktree.free(deps.environments.programEnvOf(owner.rootId), options);
    // Something has written to it since it was last counted.
    if (worktree.record?.saved !== saved) await save(deps, owner.id);
    return removal;
  });
}

/** Frees a worktree that has nothing left to merge, or whose agent is closed, unless a person has opened it. */
export async function freeIfDone(deps: WorkspaceDeps, ownerId: string): Promise<void> {
  const owner = deps.store.read.agents.get(ownerId);
  const isDone = owner.workspace.unmerged === 0 || owner.state === "closed";
  const { madeAt, openedAt } = worktreeOf(deps, owner).record ?? {};
  if (isDone && madeAt !== undefined && openedAt === undefined) await free(deps, owner);
}

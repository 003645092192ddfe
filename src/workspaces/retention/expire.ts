// Which undo points and finished worktrees are given up, by age and by size. Unmerged work never is.

import { hasCode } from "../../base/refusal.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Tables } from "../../core/store/tables.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { oneMergeAtATime, ownerOf } from "../files.ts";
import { recordWork, userFilesOf } from "../rules.ts";
import { bytesReached, bytesStored } from "../snapshots/compact.ts";
import { pendingWritesIn, type UndoInterval, undoIntervalsIn } from "../tables.ts";
import { free, save, sourceFrom, worktreeOf } from "../worktrees.ts";

export const DAY_MS = 24 * 60 * 60_000;

export interface Retention {
  ageMsMax: number;
  /** For all that may expire. Unmerged work and each project's latest turn do not count. */
  bytesMax: number;
}

export const RETENTION: Retention = { ageMsMax: 30 * DAY_MS, bytesMax: 5 * 2 ** 30 };

/** Something whose snapshots may be given up. */
interface Expirable {
  usedAt: number;
  snapshots: string[];
  /** Size alone does not make it expire. */
  isSpared?: boolean;
  expire(): Promise<void>;
}

/** Resolves with the bytes that snapshots which nothing names may take. */
export async function expire(deps: WorkspaceDeps, { ageMsMax, bytesMax }: Retention = RETENTION): Promise<number> {
  const cutoff = deps.clock.now() - ageMsMax;
  for (const owner of ownersIn(deps)) await freeIfUnusedSince(deps, owner, cutoff);
  // Turns first, since one that merged a child keeps that child's snapshots.
  for (const list of [turnsIn, finishedWorktreesIn]) {
    for (const old of list(deps).filter(({ usedAt }) => usedAt < cutoff)) await old.expire();
  }
  // Then all fits, and nothing need be measured.
  if ((await bytesStored(deps.storage.snapshots.objects)) <= bytesMax) return bytesMax;
  for (let left = expirableBySize(deps); left.length > 0; ) {
    const bytes = await bytesHeldOnlyBy(deps, left);
    if (bytes <= bytesMax) return bytesMax - bytes;
    // Measuring is slow, so they go a tenth at a time.
    const oldest = left.slice(0, Math.ceil(left.length / 10));
    for (const each of oldest) await each.expire();
    left = left.slice(oldest.length);
  }
  return bytesMax;
}

/** Every snapshot that a row or a worktree names, as often as it is named. */
export function snapshotsNamed(deps: WorkspaceDeps): string[] {
  const { read } = deps.store;
  const written = pendingWritesIn(read)
    .unfinished()
    .flatMap(({ ours, result, purpose }) => {
      if (purpose.kind === "merge") return [ours, result, ...purpose.taken.flatMap(({ from, to }) => [from, to])];
      return purpose.kind === "handBack" ? [ours, result, purpose.base] : [ours, result];
    });
  return [
    ...written,
    ...allIntervals(read).flatMap(snapshotsOfInterval),
    ...ownersIn(deps).flatMap(basesOf),
    ...deps.storage.list().flatMap(({ record }) => record?.saved ?? []),
  ];
}

export function allIntervals(read: Tables): UndoInterval[] {
  const tops = new Set(read.trees.latest(undefined).map(({ id }) => userFilesOf(read, id)));
  return [...tops].flatMap((top) => undoIntervalsIn(read).in(top));
}

function ownersIn(deps: WorkspaceDeps): Agent[] {
  return deps.storage.list().flatMap(({ top }) => ownerOf(deps, top) ?? []);
}

function basesOf({ workspace: { source } }: Agent): string[] {
  if (!source) return [];
  const { start, base, discarded, builtOn = [] } = source;
  return [start, base, ...(discarded ? [discarded.from] : []), ...builtOn.map(({ snapshot }) => snapshot)];
}

function snapshotsOfInterval({ before, after, taken }: UndoInterval): string[] {
  return [before, after ?? before, ...taken.flatMap(({ from, to }) => [from, to])];
}

function expirableBySize(deps: WorkspaceDeps): Expirable[] {
  const all = [...turnsIn(deps), ...finishedWorktreesIn(deps)];
  return all.filter(({ isSpared }) => !isSpared).sort((a, b) => a.usedAt - b.usedAt);
}

async function bytesHeldOnlyBy(deps: WorkspaceDeps, some: Expirable[]): Promise<number> {
  const { objects } = deps.storage.snapshots;
  const named = Map.groupBy(snapshotsNamed(deps), (id) => id);
  for (const id of some.flatMap(({ snapshots }) => snapshots)) named.get(id)?.pop();
  const byOthers = [...named].filter(([, uses]) => uses.length > 0).map(([id]) => id);
  return (await bytesReached(objects, [...named.keys()])) - (await bytesReached(objects, byOthers));
}

/** A turn goes whole, since half of one cannot be undone. */
function turnsIn(deps: WorkspaceDeps): Expirable[] {
  const { store } = deps;
  const all = allIntervals(store.read);
  const latest = new Map(all.map((interval) => [interval.top, interval]));
  const turns = [...Map.groupBy(all, ({ rootId, turn }) => `${rootId} ${turn}`).values()];
  return turns.flatMap((intervals): Expirable | [] => {
    const last = intervals.at(-1) as UndoInterval;
    const { rootId, top, turn } = last;
    const isUnderWay = turn === store.read.trees.get(rootId).spokenAt && store.read.agents.get(rootId).owes;
    if (isUnderWay || intervals.some(({ after }) => after === null)) return [];
    return {
      usedAt: turn,
      snapshots: intervals.flatMap(snapshotsOfInterval),
      isSpared: latest.get(top) === last,
      expire: () =>
        oneMergeAtATime(deps, top, () =>
          store.transact((tx) => {
            for (const { id } of intervals) undoIntervalsIn(tx).remove(id);
          }),
        ),
    };
  });
}

function finishedWorktreesIn(deps: WorkspaceDeps): Expirable[] {
  const merged = new Set(allIntervals(deps.store.read).flatMap(({ taken }) => taken.map(({ agentId }) => agentId)));
  return ownersIn(deps).flatMap((owner): Expirable | [] => {
    const worktree = worktreeOf(deps, owner);
    // Undoing a merge makes its work unmerged again.
    if (!worktree.record || worktree.record.isVoid || merged.has(owner.id) || !isFinished(deps, owner)) return [];
    return {
      usedAt: owner.updatedAt,
      snapshots: [...basesOf(owner), worktree.record.saved],
      async expire() {
        const empty = deps.storage.snapshots.writeFiles(new Map()).id;
        if (!(await worktree.makeVoid(empty, () => isFinished(deps, owner)))) return;
        await deps.store.transact((tx) => recordWork(tx, owner.id, 0, sourceFrom(empty)));
      },
    };
  });
}

/** It is freed, and neither it nor any agent below it is at work or has work to merge. */
function isFinished(deps: WorkspaceDeps, owner: Agent): boolean {
  const agents = deps.store.read.agents.subtree(owner.id);
  const hasWork = ({ workspace, needsCleanup, owes }: Agent) => workspace.unmerged > 0 || needsCleanup || owes;
  return agents.length > 0 && !worktreeOf(deps, owner).isPresent && !agents.some(hasWork);
}

/** Its work, merged or not, stays in its snapshot. */
async function freeIfUnusedSince(deps: WorkspaceDeps, owner: Agent, cutoff: number): Promise<void> {
  const worktree = worktreeOf(deps, owner);
  if (!worktree.isPresent || Math.max(owner.updatedAt, worktree.record?.openedAt ?? 0) >= cutoff) return;
  try {
    await save(deps, owner.id);
    await free(deps, owner);
  } catch (error) {
    // One that cannot be read stays, and `prune` says why.
    if (!hasCode(error, "cannot_save", "git_failed", "no_overlay")) throw error;
  }
}

// Writing a planned merge so that a crash in the middle loses nothing.

import type { Store } from "../core/store/store.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { ownerOf } from "./files.ts";
import { countFiles } from "./patches.ts";
import { basesAfter, recordWork, recordWritten } from "./rules.ts";
import { type Applied, applyWrite } from "./snapshots/merge.ts";
import type { PendingWrite } from "./tables.ts";
import { pendingWritesIn } from "./tables.ts";
import { counting, readWork, save, withFiles } from "./worktrees.ts";

/** The caller is inside `oneMergeAtATime` for the files at `top`. Once `by` has stored the plan, no stop holds it up. */
export async function write(
  deps: WorkspaceDeps,
  by: Pick<Store, "transact">,
  planned: Omit<PendingWrite, "id">,
): Promise<Applied> {
  const pending = { ...planned, id: crypto.randomUUID() };
  await by.transact((tx) => pendingWritesIn(tx).add(pending));
  return finish(deps, pending);
}

/** Safe to repeat until it has once come to its end. One that fails is dropped: the snapshots hold both sides. */
export async function finish(deps: WorkspaceDeps, pending: PendingWrite): Promise<Applied> {
  const { store } = deps;
  try {
    const applied = await withFiles(deps, pending.rootId, pending.top, (files) => applyWrite(files, pending));
    const owner = ownerOf(deps, pending.top);
    if (owner) await save(deps, owner.id);
    if (applied.kind === "applied") await record(deps, pending);
    return applied;
  } finally {
    await store.transact((tx) => pendingWritesIn(tx).remove(pending.id));
  }
}

async function record(deps: WorkspaceDeps, pending: PendingWrite): Promise<void> {
  const { store } = deps;
  const moveBase = ([id, base]: [string, string]) =>
    counting(deps, id, async () => {
      const { changes } = await readWork(deps, id, base);
      const count = await countFiles(deps, changes);
      await store.transact((tx) => recordWork(tx, id, count, { base }));
    });
  await Promise.all([...basesAfter(store.read, pending)].map(moveBase));
  await store.transact((tx) => {
    recordWritten(tx, pending);
    pendingWritesIn(tx).remove(pending.id);
  });
}

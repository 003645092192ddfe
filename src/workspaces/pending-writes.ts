// Writing a planned merge so that a crash in the middle loses nothing.

import type { CoreServices } from "../core/supervisor/services.ts";
import { filesAt, ownerOf } from "./files.ts";
import { type Applied, applyMerge } from "./git/index.ts";
import { basesAfter, recordWork, recordWritten } from "./rules.ts";
import type { PendingWrite } from "./tables.ts";
import { bringIn, counting, readWork, save } from "./worktrees.ts";

/** The caller is inside `oneMergeAtATime` for the files at `top`. */
export async function write(services: CoreServices, planned: Omit<PendingWrite, "id">): Promise<Applied> {
  const pending = { ...planned, id: crypto.randomUUID() };
  await services.store.transact((tx) => tx.intents.add(pending));
  return finish(services, pending);
}

/** Safe to repeat until it has once come to its end. An intent that fails is dropped: the snapshots hold both sides. */
export async function finish(services: CoreServices, pending: PendingWrite): Promise<Applied> {
  const { store } = services;
  try {
    const owner = ownerOf(store.read, pending.top);
    const files = owner ? await bringIn(services, owner) : filesAt(services, pending.rootId, pending.top);
    const applied = await applyMerge(files, pending);
    if (owner) await save(services, owner.id);
    if (applied.kind === "applied") await record(services, pending);
    return applied;
  } finally {
    await store.transact((tx) => tx.intents.remove(pending.id));
  }
}

async function record(services: CoreServices, pending: PendingWrite): Promise<void> {
  const { store } = services;
  for (const [id, base] of basesAfter(store.read, pending)) {
    await counting(id, async () => {
      const { changes } = await readWork(services, id, base);
      await store.transact((tx) => recordWork(tx, id, changes.length, { base }));
    });
  }
  await store.transact((tx) => {
    recordWritten(tx, pending);
    tx.intents.remove(pending.id);
  });
}

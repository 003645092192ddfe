// Writing a planned merge so that a crash in the middle loses nothing.
import type { Intent } from "../../store/workspaces.ts";
import { basesAfter, recordWork, recordWritten } from "../../tree/merges.ts";
import { type Applied, applyMerge } from "../../workspaces/index.ts";
import type { Basics } from "../services.ts";
import { filesAt, ownerOf } from "./files.ts";
import { bringIn, counting, readWork, save } from "./worktrees.ts";

/** The caller is inside `oneMergeAtATime` for the files at `top`. */
export async function write(basics: Basics, planned: Omit<Intent, "id">): Promise<Applied> {
  const intent = { ...planned, id: crypto.randomUUID() };
  await basics.store.transact((tx) => tx.intents.add(intent));
  return finish(basics, intent);
}

/** Safe to repeat until it has once come to its end. An intent that fails is dropped: the snapshots hold both sides. */
export async function finish(basics: Basics, intent: Intent): Promise<Applied> {
  const { store } = basics;
  try {
    const owner = ownerOf(store.read, intent.top);
    const files = owner ? await bringIn(basics, owner) : filesAt(basics, intent.rootId, intent.top);
    const applied = await applyMerge(files, intent);
    if (owner) await save(basics, owner.id);
    if (applied.kind === "applied") await record(basics, intent);
    return applied;
  } finally {
    await store.transact((tx) => tx.intents.remove(intent.id));
  }
}

async function record(basics: Basics, intent: Intent): Promise<void> {
  const { store } = basics;
  for (const [id, base] of basesAfter(store.read, intent)) {
    await counting(id, async () => {
      const { changes } = await readWork(basics, id, base);
      await store.transact((tx) => recordWork(tx, id, changes.length, { base }));
    });
  }
  await store.transact((tx) => {
    recordWritten(tx, intent);
    tx.intents.remove(intent.id);
  });
}

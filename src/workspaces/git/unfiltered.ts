// A snapshot holds a file as git's filters give it, and some lose content: nbstripout drops a notebook's outputs.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { entryAt } from "../../base/files.ts";
import type { Change } from "./diff.ts";
import { git, joinFields, withIndex, writeTree } from "./git.ts";
import { extendRef, objectOf, writeObject } from "./objects.ts";
import { UNTRACKED_BYTES_MAX } from "./snapshot.ts";
import type { WorkingTree } from "./working-tree.ts";

/** Saves the files that `changes` will replace, where their bytes are not those in the snapshot. */
export async function saveUnfiltered(workspace: WorkingTree, changes: Change[]): Promise<void> {
  const entries: string[] = [];
  for (const { path, kind, replaced } of changes) {
    const stat = kind === "added" ? undefined : entryAt(join(workspace.top, path));
    if (!stat?.isFile() || stat.size > UNTRACKED_BYTES_MAX) continue;
    const bytes = await readFile(join(workspace.top, path));
    if (objectOf("blob", bytes, replaced.length).id === replaced) continue;
    entries.push(`100644 ${writeObject(workspace, "blob", bytes, replaced.length)}\t${path}`);
  }
  if (entries.length === 0) return;
  const tree = await withIndex(workspace, async (index) => {
    await git(workspace, ["update-index", "-z", "--index-info"], { index, input: joinFields(entries) });
    return writeTree(workspace, index, []);
  });
  await extendRef(workspace, "unfiltered", { tree }, []);
}

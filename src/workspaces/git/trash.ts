// Deleting thousands of files can take seconds, and no merge or outcome should wait for that.
import { mkdirSync, renameSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { entryAt } from "../../base/files.ts";
import { hasCode } from "../../base/refusal.ts";
import type { WorkingTree } from "./working-tree.ts";

function trashOf({ commonDir }: WorkingTree): string {
  return join(commonDir, "coppice", ".trash");
}

/** A process of its own, so that it goes on after the daemon has left. */
function startDeleting(path: string) {
  return Bun.spawn(["rm", "-rf", "--", path], { cwd: "/", detached: true, stdio: ["ignore", "ignore", "ignore"] });
}

/** Takes a worktree's folder away at once. False if it is not on the repository's file system, and so is still there. */
export function throwAway(worktree: WorkingTree): boolean {
  const path = join(trashOf(worktree), crypto.randomUUID());
  mkdirSync(trashOf(worktree), { recursive: true });
  try {
    renameSync(worktree.top, path);
  } catch (error) {
    if (hasCode(error, "EXDEV")) return false;
    throw error;
  }
  startDeleting(path).unref();
  return true;
}

/** Finishes the deletions that are under way, or that a shutdown of the machine cut off. */
export async function emptyTrash(workspace: WorkingTree): Promise<void> {
  const trash = trashOf(workspace);
  if (!entryAt(trash)) return;
  await Promise.all((await readdir(trash)).map((name) => startDeleting(join(trash, name)).exited));
}

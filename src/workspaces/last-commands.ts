// Whether files changed after an agent's commands. It is read from their times when the run ends, so no step pays for it.
import { join } from "node:path";
import type { CommandRun } from "../base/commands-run.ts";
import { entryAt } from "../base/files.ts";
import { hasCode } from "../base/refusal.ts";
import type { Agent } from "../core/store/agents.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { holdsUserHome, isWorktree } from "./files.ts";
import { below, foldersAbove } from "./snapshots/disk.ts";
import { type FileEntry, oncePerFolder } from "./snapshots/listing.ts";
import { isOfGit } from "./snapshots/snapshots.ts";
import type { WorkingTree } from "./snapshots/working-tree.ts";
import { withFiles } from "./worktrees.ts";

/** Call it before the agent's check, whose writes are not the agent's. */
export async function lastCommandsOf(deps: WorkspaceDeps, agent: Agent): Promise<CommandRun[] | undefined> {
  const { workspace, rootId, parentId, tally } = agent;
  const runs = tally.lastCommands;
  if (!runs?.some((run) => !run.filesChangedAfter)) return runs;
  // The user's own folder is not scanned for a root's sake, nor where it is no project.
  const isScanned = parentId !== null && !holdsUserHome(workspace.root, deps.environments.programEnvOf(rootId));
  if (!isWorktree(deps, workspace.root) && !isScanned) return runs;
  try {
    const changedAt = await withFiles(deps, rootId, workspace.root, (files) =>
      lastChange(files, workspace.source?.base),
    );
    return runs.map((run) => ({ ...run, filesChangedAfter: run.filesChangedAfter || changedAt > run.endedAt }));
  } catch (error) {
    if (hasCode(error, "cannot_save", "folder_gone")) return runs;
    throw error;
  }
}

/** When a file that git does not ignore last changed. A deletion since `base` has the time of the folder that it left. */
async function lastChange(files: WorkingTree, base: string | undefined): Promise<number> {
  const { id, listing, ignored } = await files.snapshot();
  const { changes } = await files.snapshots.workBetween(base ?? id, id);
  const deleted = changes
    .filter(({ after }) => !after)
    .map(({ path }) => {
      const folders = [".", ...foldersAbove(path)].map((folder) => entryAt(join(files.top, folder)));
      return folders.findLast((folder) => folder?.isDirectory())?.mtimeMs ?? 0;
    });
  return Math.floor(deleted.reduce((latest, time) => Math.max(latest, time), lastWrite(listing, ignored)));
}

function lastWrite(listing: FileEntry, ignored: string[]): number {
  const [leftOut, holders] = [new Set(ignored), new Set(ignored.flatMap(foldersAbove))];
  const visit = (folder: FileEntry, path: string): number =>
    latestIn(folder, (child) => {
      const inner = below(path, child.name);
      if (leftOut.has(inner)) return 0;
      return holders.has(inner) ? visit(child, inner) : lastWriteAt(child);
    });
  return visit(listing, "");
}

function lastWriteAt(entry: FileEntry): number {
  return entry.children ? lastWriteBelow(entry) : entry.ctimeMs;
}

const lastWriteBelow = oncePerFolder((folder) => latestIn(folder, lastWriteAt));

function latestIn({ children = [] }: FileEntry, timeOf: (child: FileEntry) => number): number {
  const counted = children.filter(({ name, skipped }) => !skipped && !isOfGit(name));
  return counted.reduce((latest, child) => Math.max(latest, timeOf(child)), 0);
}

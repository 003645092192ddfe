// What a turn changed in the user's files, read from the snapshots of its intervals.
import type { WorkspaceDeps } from "./deps.ts";
import { type Change, difference, pathsOf, sideOf } from "./snapshots/versions.ts";
import type { UndoInterval } from "./tables.ts";
import { withinBounds } from "./write-bounds.ts";

/** Commits stay, so the `.git` of a nested repository counts only if it was made or deleted as a whole. */
export async function changesIn(
  { storage }: WorkspaceDeps,
  { before, after, bounds, excluded }: UndoInterval,
): Promise<Change[]> {
  const changes = await storage.snapshots.changesBetween(before, after ?? before);
  const madeOrDeleted = new Set(pathsOf(changes.filter((change) => !change.before || !change.after)));
  const others = new Set(excluded);
  const isWithinBounds = withinBounds(bounds);
  return changes.filter(({ path }) => {
    const gitDir = /^.*?\/\.git(?=\/)/.exec(path)?.[0];
    return isWithinBounds(path) && !others.has(path) && (!gitDir || madeOrDeleted.has(`${gitDir}/HEAD`));
  });
}

/** Each file from before `intervals` first changed it to after they last did. They come latest first. */
export async function netChangesIn(deps: WorkspaceDeps, intervals: UndoInterval[]): Promise<Change[]> {
  const byPath = new Map<string, Change>();
  for (const interval of intervals) {
    for (const change of await changesIn(deps, interval)) {
      byPath.set(change.path, { ...(byPath.get(change.path) ?? change), before: change.before });
    }
  }
  const net = [...byPath.values()];
  return difference(sideOf(net, "before"), sideOf(net, "after"));
}

import { join } from "node:path";
import type { Env } from "../../base/env.ts";
import { entryAt, isInside, textAt } from "../../base/files.ts";
import { relocate } from "./mirror.ts";
import type { WorkingTree } from "./working-tree.ts";

const SEARCH_PATHS = ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH"];

/**
 * The environment for commands in `worktree`, given one that was set up for `root`, the workspace of the tree's root.
 * Without it, a venv that the user had activated would run the root's code. Work it out once for each run.
 */
export function environmentFor(worktree: Pick<WorkingTree, "top">, root: Pick<WorkingTree, "top">, env: Env): Env {
  const twinOf = (path: string) => {
    const twin = relocate(path, root.top, worktree.top);
    return twin !== path && entryAt(twin) ? twin : path;
  };
  const moved = { ...env };
  // A venv outside the project is not mirrored, so the worktree's sources are put ahead of those that it names.
  const outside = env.VIRTUAL_ENV ?? env.CONDA_PREFIX;
  const sources = outside && !isInside(outside, root.top) ? editableSources(outside, root.top) : [];
  if (sources.length > 0) moved.PYTHONPATH = [env.PYTHONPATH, ...sources].filter(Boolean).join(":");
  for (const name of SEARCH_PATHS) {
    const value = moved[name];
    if (value) moved[name] = value.split(":").map(twinOf).join(":");
  }
  return moved;
}

/** The folders in `top` that a venv's `.pth` files add to Python's path. */
function editableSources(venv: string, top: string): string[] {
  if (!entryAt(join(venv, "lib"))) return [];
  const files = new Bun.Glob("lib/*/site-packages/*.pth").scanSync({ cwd: venv, absolute: true });
  return [...files].flatMap((file) => textAt(file)?.split("\n") ?? []).filter((line) => isInside(line, top));
}

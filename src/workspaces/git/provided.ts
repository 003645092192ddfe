// The record of what was copied into a worktree beside its snapshot, which tells a mere copy from the agent's work.
import { basename, dirname, join } from "node:path";
import { entryAt, textAt } from "../../base/files.ts";
import { listFiles, stampOf, writeWhole } from "./files.ts";
import { cachePath, temporaryPath, type WorkingTree } from "./working-tree.ts";

interface Provided {
  stamps: [path: string, stamp: string][];
  submodules: string[];
}

function readProvided(worktree: WorkingTree): Provided {
  const text = textAt(cachePath(worktree, "provided.json"));
  return text ? JSON.parse(text) : { stamps: [], submodules: [] };
}

export function recordProvided(worktree: WorkingTree, folder: string, files: string[], submodules: string[]): void {
  if (files.length === 0 && submodules.length === 0) return;
  const provided = readProvided(worktree);
  for (const path of files) provided.stamps.push([path, stampOf(join(folder, path))]);
  provided.submodules.push(...submodules);
  writeWhole(cachePath(worktree, "provided.json"), JSON.stringify(provided), temporaryPath(worktree));
}

/** A test for whether a file is still the copy that was put there. */
export function untouchedIn(worktree: WorkingTree): (path: string) => boolean {
  const stamps = new Map(readProvided(worktree).stamps);
  return (path) => stamps.get(path) === stampOf(join(worktree.top, path));
}

/** Folders and files that tools make again by themselves, and that nobody writes by hand. */
const DISPOSABLE =
  /(^|\/)(node_modules|__pycache__|\.(pytest|mypy|ruff)_cache|\.(tox|nox|turbo|next|nuxt|svelte-kit|gradle|parcel-cache|nyc_output|hypothesis|eslintcache|coverage|DS_Store)|[^/]+\.(pyc|egg-info|tsbuildinfo))$/;

/** What the edit tool leaves behind when it is killed. */
export const DRAFT = /(^|\/)\.coppice-[0-9a-f-]{36}\.tmp$/;

/** What makes up a venv. Someone's own files may lie beside these, after `python -m venv .`. */
export const VENV_PARTS = ["pyvenv.cfg", "bin", "lib", "lib64", "include", "share", "etc", ".gitignore"];

export function isDisposable(top: string, path: string): boolean {
  if (DISPOSABLE.test(path) || DRAFT.test(path) || entryAt(join(top, path, "CACHEDIR.TAG"))) return true;
  return VENV_PARTS.includes(basename(path)) && entryAt(join(top, dirname(path), "pyvenv.cfg")) !== undefined;
}

/** The submodules in which the agent wrote a file. */
export async function editedSubmodules(worktree: WorkingTree): Promise<string[]> {
  const edited: string[] = [];
  for (const submodule of readProvided(worktree).submodules) {
    const files = await listFiles(worktree.top, submodule, (path) => isDisposable(worktree.top, path));
    if (!files.every(untouchedIn(worktree))) edited.push(submodule);
  }
  return edited;
}

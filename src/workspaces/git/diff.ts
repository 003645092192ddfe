import { fields, git, repositoryOf } from "./git.ts";
import type { WorkingTree } from "./working-tree.ts";

/** One file that differs between two snapshots. A rename is a deletion and an addition. */
export interface Change {
  /** From the top of the workspace. */
  path: string;
  kind: "added" | "modified" | "deleted";
  /** Git's mode and object id afterwards. Zeros for a deletion. */
  mode: string;
  object: string;
  /** The object id before. */
  replaced: string;
  /** It is or was a submodule, whose files are in no snapshot. */
  submodule: boolean;
}

export async function changesBetween(workspace: WorkingTree, from: string, to: string): Promise<Change[]> {
  if (from === to) return [];
  const output = await git(repositoryOf(workspace), ["diff-tree", "-r", "-z", "--ignore-submodules=none", from, to]);
  return [...output.matchAll(/:(\d+) (\d+) (\w+) (\w+) (\w)\0([^\0]+)\0/g)].map(
    ([, before, mode = "", replaced = "", object = "", status, path = ""]) => ({
      path,
      kind: status === "A" ? "added" : status === "D" ? "deleted" : "modified",
      mode,
      object,
      replaced,
      submodule: before === "160000" || mode === "160000",
    }),
  );
}

/** A unified diff, with renames found and binary files only named. It is not yet safe for a terminal. */
export function diffBetween(workspace: WorkingTree, from: string, to: string): Promise<string> {
  return git(repositoryOf(workspace), ["diff-tree", "-r", "-p", "-M", "--no-ext-diff", "--no-textconv", from, to]);
}

const MARKER = "^(<{7,}|>{7,}) refs/coppice/";

/** The files changed between two snapshots that still hold the conflict markers of a hand-back. */
export async function markersLeft(workspace: WorkingTree, from: string, to: string): Promise<string[]> {
  const repository = repositoryOf(workspace);
  const touched = fields(await git(repository, ["diff-tree", "-r", "-z", "--name-only", `-G${MARKER}`, from, to]));
  if (touched.length === 0) return [];
  const args = ["grep", "-lzE", "--no-color", MARKER, to, "--", ...touched.map((path) => `:(literal)${path}`)];
  return fields(await git(repository, args, { answers: [1] })).map((found) => found.slice(to.length + 1));
}

// A rebase or a cherry-pick that has stopped leaves its plan in the git folder, and whoever continues it runs that plan.
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import { entryAt } from "../../base/files.ts";
import { setAside } from "./set-aside.ts";

const PLAN_BYTES_MAX = 16 << 20;
/** A merge strategy with a slash in its name is a path to a program. */
const NAMES_A_PATH = /^.*\/.*\n?/gm;
/** The files of a plan, each with the lines that would start a program. */
const PLAN_FILES: [name: string, startsProgram: RegExp][] = [
  ["rebase-merge/git-rebase-todo", /^[ \t]*(x|exec)[ \t].*\n?/gm],
  ["rebase-merge/strategy", NAMES_A_PATH],
  ["sequencer/opts", NAMES_A_PATH],
];

export interface PlanFile {
  path: string;
  /** Absent for what git would not have written, such as a link. */
  text?: string;
  startsProgram: RegExp;
}

export function planFilesIn(gitFolder: string): PlanFile[] {
  return PLAN_FILES.flatMap(([name, startsProgram]) => {
    const path = `${gitFolder}/${name}`;
    const folder = entryAt(dirname(path));
    if (folder?.isSymbolicLink()) return { path: dirname(path), startsProgram };
    const entry = folder && entryAt(path);
    if (!entry) return [];
    const isPlain = entry.isFile() && entry.size <= PLAN_BYTES_MAX;
    return { path, text: isPlain ? readFileSync(path, "latin1") : undefined, startsProgram };
  });
}

/** Takes out the programs that it did not have `before`, which were the user's own. Returns them in words. */
export function disarmPlan({ path, text, startsProgram }: PlanFile, before: PlanFile[], root: string): string[] {
  const name = relative(root, path);
  if (text === undefined) return entryAt(path) ? [`${name} (now ${relative(root, setAside(path))})`] : [];
  const known = new Set(before.find((file) => file.path === path)?.text?.match(startsProgram));
  const added = new Set(text.match(startsProgram)).difference(known);
  if (added.size === 0) return [];
  const mended = text.replace(startsProgram, (line) => (added.has(line) ? "" : line));
  writeFileSync(path, mended, "latin1");
  return [...added].map((line) => `\`${line.trim()}\` in ${name}`);
}

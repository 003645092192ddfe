// Saved workflows: the project's, the user's, then those that ship with Coppice.
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, extname, join } from "node:path";
import { suggest } from "../../../base/near.ts";
import { hasCode, messageOf, Refusal } from "../../../base/refusal.ts";
import { packageRoot } from "../../../base/root.ts";
import { foldName, oneLine } from "../../../base/text.ts";
import { byName } from "../../../config/catalogue.ts";
import { cachedByStat, findFiles, readText } from "../../../config/files.ts";
import { type ConfigLookup, projectFolders, projectOf, userPaths } from "../../../config/lookup.ts";
import type { Script } from "../tables.ts";
import { parseScript } from "./parse.ts";

export interface SavedWorkflow {
  /** Its file's name. The name in its `meta` finds it too. */
  name: string;
  description: string;
  path: string;
  /** Why it cannot run. */
  problem?: string;
}

const loadScript = cachedByStat((path, stats): Script | Refusal => {
  const { text, problem } = readText(path, stats);
  try {
    return problem ? new Refusal("bad_script", `${path}: ${problem}.`) : parseScript(text, path);
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
});

/** Undefined if there is no such file. */
export function readScript(path: string): Script | undefined {
  const script = loadScript(path);
  if (script instanceof Refusal) throw script;
  return script;
}

export function scriptAt(path: string): Script {
  const script = readScript(path);
  if (!script) throw new Refusal("bad_script", `There is no file ${path}. Give a script's path, or a saved name.`);
  return script;
}

/** Of two with one name, the nearer wins. */
export function savedWorkflows(lookup: ConfigLookup): SavedWorkflow[] {
  const folders = [
    ...projectFolders(lookup).flatMap((folder) =>
      [".coppice", ".claude"].map((tool) => join(folder, tool, "workflows")),
    ),
    join(lookup.home, "workflows"),
    ...userPaths(lookup.env, "claude", "workflows"),
    packageRoot("examples/workflows"),
  ];
  const saved = new Map<string, SavedWorkflow>();
  for (const path of folders.flatMap((folder) => findFiles(folder, /\.m?js$/i, 0))) {
    const name = basename(path, extname(path));
    const script = saved.has(foldName(name)) ? undefined : loadScript(path);
    if (script instanceof Refusal) saved.set(foldName(name), { name, description: "", path, problem: script.message });
    else if (script) saved.set(foldName(name), { name, description: script.description, path });
  }
  return [...saved.values()];
}

export function savedScript(lookup: ConfigLookup, name: string): Script {
  const saved = savedWorkflows(lookup);
  const namesOf = (each: SavedWorkflow) => (each.problem ? [each.name] : [each.name, scriptAt(each.path).name]);
  const found = saved.find((each) => namesOf(each).map(foldName).includes(foldName(name)));
  if (found) return scriptAt(found.path);
  const names = saved.toSorted(byName).map((each) => each.name);
  throw new Refusal("bad_workflow", `No saved workflow is named "${oneLine(name)}"; ${suggest(name, names)}.`);
}

/** Returns the file that it wrote. */
export function saveScript(
  lookup: ConfigLookup,
  { source, name: own }: Script,
  { name = own, home = false, force = false }: { name?: string; home?: boolean; force?: boolean },
): string {
  if (!/^[\p{L}\p{N}][\p{L}\p{M}\p{N} _.-]*$/u.test(name)) {
    throw new Refusal(
      "bad_name",
      `"${oneLine(name)}" cannot be a file's name. Give one of letters, digits and dashes.`,
    );
  }
  const folder = home ? join(lookup.home, "workflows") : join(projectOf(lookup.folder), ".coppice/workflows");
  const path = join(folder, `${name.replace(/\.m?js$/i, "")}.js`);
  try {
    mkdirSync(folder, { recursive: true });
    writeFileSync(path, source, { flag: force ? "w" : "wx" });
    return path;
  } catch (error) {
    const why = hasCode(error, "EEXIST")
      ? "it exists. Give another name, or replace it with --force"
      : messageOf(error);
    throw new Refusal("not_saved", `${path} was not written: ${why}.`);
  }
}

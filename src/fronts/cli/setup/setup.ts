// `coppice setup`: shows a change to another program's settings, then makes it.

import { chmodSync, lstatSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { structuredPatch } from "diff";
import type { Env } from "../../../base/env.ts";
import { targetAt } from "../../../base/files.ts";
import { Refusal } from "../../../base/refusal.ts";
import { packageRoot } from "../../../base/root.ts";
import { foldName, oneLine, printable } from "../../../base/text.ts";
import { badSettings, encodingProblem, writePrivately } from "../../../config/files.ts";
import { MASK } from "../../../config/mask.ts";
import { usageError } from "../command.ts";
import { askYesNo, hasTerminal } from "../input.ts";
import { paintFor, print, STDOUT } from "../output.ts";
import { PROGRAMS, type SettingsFile } from "./programs.ts";

interface Options {
  remove?: boolean;
  yes?: boolean;
  dryRun?: boolean;
}

/** A text is undefined where there is no file. */
interface Change {
  path: string;
  before: string | undefined;
  after: string | undefined;
}

export async function setUp(given: string, { remove = false, yes, dryRun }: Options): Promise<number> {
  const program = PROGRAMS.find(({ command, name }) => [command, foldName(name)].includes(foldName(given)));
  if (!program) throw usageError(`Coppice cannot set up "${oneLine(given)}". Choose opencode, claude or codex.`);
  const env = process.env as Env;
  if (!env.HOME) throw usageError(`Set HOME, which holds the settings of ${program.name}.`);
  const files = program.files(env, realpathSync(packageRoot()), remove);
  const plan = () => files.map((file) => changeOf(file, remove)).filter(({ before, after }) => before !== after);
  const changes = plan();
  if (changes.length === 0) {
    print(`Nothing to change: ${program.name} ${remove ? "does not have Coppice" : "has Coppice already"}.`);
    return 0;
  }
  const ours = files.map(({ add, blank }) => add(blank)).join("");
  print(changes.map((change) => describe(change, ours)).join("\n\n"));
  if (dryRun) return 0;
  if (!yes && hasTerminal() && !(await askYesNo("\nMake this change?", { byDefault: true }))) {
    print("Nothing was changed.");
    return 1;
  }
  // Planned afresh, since the program may have saved its settings while the user was reading.
  for (const change of plan()) apply(change);
  print(`\nDone. ${remove ? `It takes effect when ${program.name} next starts.` : program.advice}`);
  return 0;
}

function changeOf({ path, blank, add, remove }: SettingsFile, removes: boolean): Change {
  // Not `readText`, which would drop a byte order mark and change the line ends.
  const bytes = targetAt(path) && readFileSync(path);
  const problem = bytes && encodingProblem(bytes);
  if (problem) throw badSettings(path, problem);
  const before = bytes?.toString();
  try {
    if (!removes) return { path, before, after: add(before ?? blank) };
    const after = before && remove(before);
    const wasMadeHere = after !== before && after === blank && !lstatSync(path).isSymbolicLink();
    return { path, before, after: wasMadeHere ? undefined : after };
  } catch (error) {
    throw error instanceof Refusal ? badSettings(path, error.message) : error;
  }
}

/** Only the lines that change, since those around them may hold keys. */
function describe({ path, before = "", after = "" }: Change, ours: string): string {
  const paint = paintFor(STDOUT);
  const lines = structuredPatch(path, path, before, after, "", "", { context: 0 })
    .hunks.flatMap((hunk) => hunk.lines)
    .filter((line) => !line.startsWith("\\"))
    .map((line) => maskOthers(line, ours))
    .map((line) => paint(line.startsWith("+") ? "good" : "bad", printable(`${line[0]} ${line.slice(1).trimEnd()}`)));
  return [paint("bold", printable(path)), ...lines].join("\n");
}

/** A changed line may hold the user's values and comments too: all of them, if the file is one line. */
function maskOthers(line: string, ours: string): string {
  return line.replace(/("(?:[^"\\]|\\.)*"|'[^']*')(\s*:)?|(#|\/[/*]).*/g, (whole, text, colon, comment) => {
    if (comment) return `${comment} ${MASK}`;
    return colon || ours.includes(text) ? whole : `"${MASK}"`;
  });
}

function apply({ path, after }: Change): void {
  const stats = targetAt(path);
  if (after === undefined) rmSync(path);
  else writePrivately(path, after);
  if (after !== undefined && stats) chmodSync(path, stats.mode);
}

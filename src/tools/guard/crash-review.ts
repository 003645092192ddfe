// A command's baseline lies on disk while the command runs, so that it can be reviewed even if the daemon dies.
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { entryAt, targetAt } from "../../base/files.ts";
import { randomId } from "../../base/id.ts";
import { bunRunning, packageRoot } from "../../base/root.ts";
import { shellQuoted } from "../../base/text.ts";
import { runAfterExit } from "../../host/local/processes/watchdog.ts";
import { type Baseline, disarmNewFiles, disarmRepositories } from "./baseline.ts";

/** A pid comes again, as in a container. A baseline that a power cut left would then make the user's files look new. */
const DAEMON_ID = randomId();

const jsc = (): typeof import("bun:jsc") => require("bun:jsc");

/** If the daemon dies before the result is disposed of, its watchdog does the review. */
export function keepForCrash(baseline: Baseline, home: string): Disposable {
  const prefix = `${home}/baselines/${DAEMON_ID}-`;
  const program = bunRunning(packageRoot("src/tools/guard/after-crash.ts")).map(shellQuoted).join(" ");
  runAfterExit(`set -- ${shellQuoted(prefix)}*; [ -e "$1" ] && ${program} "$@"`);
  const path = prefix + crypto.randomUUID();
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(path, jsc().serialize(baseline, { binaryType: "nodebuffer" }));
  return { [Symbol.dispose]: () => rmSync(path, { force: true }) };
}

/** An overlay is unmounted with its daemon, so the review of one is put off until its files are back. */
export async function reviewKept(path: string): Promise<void> {
  const baseline: Baseline = jsc().deserialize(readFileSync(path));
  if (!targetAt(baseline.root)) return renameSync(path, putOffPathOf(baseline.root, dirname(path)));
  rmSync(path);
  await disarmRepositories(baseline);
  await disarmNewFiles(baseline);
}

export async function reviewIfPutOff(root: string, home: string): Promise<void> {
  const path = putOffPathOf(root, `${home}/baselines`);
  if (entryAt(path)) await reviewKept(path);
}

function putOffPathOf(root: string, folder: string): string {
  return `${folder}/put-off-${Bun.hash(root)}`;
}

// Carries what git set about branches in the sandbox's copy of the config over to the real one.

import { promises as fs } from "node:fs";
import type { Env } from "../../../base/env.ts";
import { entryAt } from "../../../base/files.ts";
import { oneLine } from "../../../base/text.ts";
import { replaceSetting, type Settings, settingsOf } from "./config-file.ts";

const CONFIG_BYTES_MAX = 4_000_000;
const BRANCH_KEY = /^branch\..+\.([^.]+)$/;

interface Configs {
  /** The copy as it was made, and as the command left it. The command may have written anything to either. */
  before: string;
  after: string;
  real: string;
}

/** Returns what the model must know about changes that were not kept. */
export async function keepBranchSettings(configs: Configs, env: Env): Promise<string | undefined> {
  const sizes = [configs.before, configs.after].map((path) => entryAt(path));
  if (!sizes.every((entry) => entry?.isFile() && entry.size <= CONFIG_BYTES_MAX)) return undefined;
  if ((await Bun.file(configs.before).text()) === (await Bun.file(configs.after).text())) return undefined;

  const read = async (path: string) => settingsOf(await fs.readFile(path), env);
  const [before, after, real] = await Promise.all([read(configs.before), read(configs.after), read(configs.real)]);
  const keys = new Set([...before.keys(), ...after.keys()]);
  const lost: string[] = [];
  for (const key of keys) {
    const values = after.get(key) ?? [];
    if (Bun.deepEquals(values, before.get(key) ?? [])) continue;
    const isSafe = BRANCH_KEY.test(key) && values.every((value) => runsNothing(key, value, real));
    if (!isSafe || !(await replaceSetting(configs.real, key, values, env))) lost.push(key);
  }
  // LFS notes these for itself, and finds them out again.
  const missed = lost.filter((key) => !/^lfs\.(repositoryformatversion|.*\.(access|locksverify))$/.test(key));
  if (missed.length === 0) return undefined;
  return `[These git settings were not kept: ${oneLine(missed.join(", "), 300)}. To set them, use \`unsandboxed: true\`, which asks the user.]`;
}

/** A remote that is given as a path or a URL could be a repository with the agent's own hooks. */
function runsNothing(key: string, value: string, real: Settings): boolean {
  const name = BRANCH_KEY.exec(key)?.[1];
  if (name === "merge" || name === "rebase" || name === "description") return true;
  if ((name === "remote" || name === "pushremote") && (value === "." || real.has(`remote.${value}.url`))) return true;
  // A renamed branch takes along whatever the user had set.
  return [...real].some(([other, values]) => BRANCH_KEY.exec(other)?.[1] === name && values.includes(value));
}

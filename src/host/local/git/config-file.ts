// Reading and changing one file of git's settings, which an agent may have written. No include is followed.
import type { Env } from "../../../base/env.ts";

const NO_SUCH_KEY = 5;

/** Each key's values. */
export type Settings = Map<string, string[]>;

export async function settingsOf(content: Buffer, env: Env): Promise<Settings> {
  const settings: Settings = new Map();
  const { output } = await gitConfig("-", ["--list", "-z"], env, content);
  for (const entry of output.split("\0").slice(0, -1)) {
    const [key = "", ...lines] = entry.split("\n");
    settings.getOrInsert(key, []).push(lines.join("\n"));
  }
  return settings;
}

/** Returns false if git could not change the file. */
export async function replaceSetting(path: string, key: string, values: string[], env: Env): Promise<boolean> {
  if (![0, NO_SUCH_KEY].includes((await gitConfig(path, ["--unset-all", key], env)).code)) return false;
  for (const value of values) if ((await gitConfig(path, ["--add", key, value], env)).code !== 0) return false;
  return true;
}

async function gitConfig(path: string, args: string[], { PATH }: Env, stdin?: Buffer) {
  const argv = ["git", "config", "--no-includes", "--file", path, ...args];
  const git = Bun.spawn(argv, { cwd: "/", env: { PATH }, stdin, stderr: "ignore" });
  const [code, output] = await Promise.all([git.exited, git.stdout.text()]);
  return { code, output };
}

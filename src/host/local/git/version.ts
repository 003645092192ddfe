import type { Env } from "../../../base/env.ts";

/** `git merge-tree --write-tree` came with this one. */
const VERSION_MIN = "2.38";

interface GitCheck {
  version?: string;
  problem?: string;
}

/** By PATH. Children that start together share one check. Only a good answer is kept, so that an upgrade counts at once. */
const checks = new Map<string | undefined, Promise<GitCheck>>();

/** The version of git that `env` leads to, and what to do if it cannot merge. */
export async function checkGit(env: Env): Promise<GitCheck> {
  let check: GitCheck | undefined;
  try {
    check = await checks.getOrInsertComputed(env.PATH, () => askGit(env));
    return check;
  } finally {
    if (!check || check.problem) checks.delete(env.PATH);
  }
}

async function askGit(env: Env): Promise<GitCheck> {
  const git = Bun.which("git", { PATH: env.PATH });
  if (!git) return { problem: "git is not on PATH. Install it: worktrees, merge and undo need it." };
  const version = (await Bun.spawn([git, "--version"], { env, stderr: "ignore" }).stdout.text()).trim();
  if (Bun.semver.satisfies(/\d+\.\d+\.\d+/.exec(version)?.[0] ?? "0.0.0", `>=${VERSION_MIN}`)) return { version };
  const upgrade = "On Ubuntu 22.04: `sudo add-apt-repository ppa:git-core/ppa && sudo apt install git`.";
  return {
    version,
    problem: `Merging needs git ${VERSION_MIN} or later, and this is ${version}. Upgrade it. ${upgrade}`,
  };
}

// The user's repository, for the seeds in which children have worktrees.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** All agents write to this file, so that merges conflict. */
export const CONTESTED = "contested.txt";

export class Project {
  constructor(private world) {
    writeFileSync(join(world.folder, CONTESTED), "start\n");
    this.git("init", "-q", "-b", "main", "--template=");
    this.git("add", "-A");
    this.git("-c", "user.name=User", "-c", "user.email=user@example.com", "commit", "-qm", "Start");
    this.atStart = this.gitState();
  }

  /** HEAD, the branches, the stash and the index. */
  gitState() {
    const refs = this.git("for-each-ref", "refs/heads", "refs/stash");
    return [this.git("symbolic-ref", "HEAD"), refs, this.git("ls-files", "--stage")].join("");
  }

  read(path) {
    return readFileSync(join(this.world.folder, path), "utf8");
  }

  private git(...args) {
    const { folder: cwd, env } = this.world;
    const { exitCode, stdout, stderr } = Bun.spawnSync(["git", ...args], { cwd, env });
    if (exitCode !== 0) throw new Error(`git ${args.join(" ")}: ${stderr}`);
    return String(stdout);
  }
}

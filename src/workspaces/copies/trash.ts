// Deleting thousands of files can take seconds, and no merge or outcome should wait for that.
import { chmodSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { entryAt } from "../../base/files.ts";
import { namesIn } from "../snapshots/disk.ts";

/** Only folders are opened up: a file may be a hard link to one that stays. */
const DELETE = 'rm -rf -- "$@" || { find "$@" -type d ! -perm -700 -exec chmod u+rwx {} \\; ; rm -rf -- "$@"; }';
/** Children often end together, and then share one deletion. */
const GATHER_MS = 50;

export class Trash {
  private readonly waiting: string[] = [];

  constructor(private readonly folder: string) {}

  /** Takes things of COPPICE_HOME away at once, in order. */
  add(...paths: string[]): void {
    const present = paths.filter((path) => entryAt(path));
    if (present.length === 0) return;
    const bag = join(this.folder, crypto.randomUUID());
    mkdirSync(bag, { recursive: true, mode: 0o700 });
    for (const [index, path] of present.entries()) {
      // Moving a folder rewrites its `..`, which takes the right to write in it.
      if (entryAt(path)?.isDirectory()) chmodSync(path, 0o700);
      renameSync(path, join(bag, String(index)));
    }
    if (this.waiting.push(bag) > 1) return;
    void Bun.sleep(GATHER_MS).then(this.flush);
    process.once("exit", this.flush);
  }

  /** Finishes the deletions that are under way, or that a shutdown of the machine cut off. */
  async empty(): Promise<void> {
    await Promise.all(namesIn(this.folder).map((name) => startDeleting([join(this.folder, name)]).exited));
  }

  private readonly flush = (): void => {
    process.off("exit", this.flush);
    startDeleting(this.waiting.splice(0)).unref();
  };
}

/** A process of its own, so that it goes on after the daemon has left. */
function startDeleting(paths: string[]) {
  return Bun.spawn(["sh", "-c", DELETE, "sh", ...paths], {
    cwd: "/",
    detached: true,
    stdio: ["ignore", "ignore", "ignore"],
  });
}

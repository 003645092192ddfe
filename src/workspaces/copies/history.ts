// Coppice's hold on the objects of the user's repositories. Objects never change, so hard links serve: they take no
// room, and they outlast the user's `git gc`. Private repositories borrow from here, and never from the user.
import { linkSync, mkdirSync, renameSync, type Stats } from "node:fs";
import { join, resolve } from "node:path";
import { entryAt, targetAt, textAt } from "../../base/files.ts";
import { Queues } from "../../base/queues.ts";
import { hasCode } from "../../base/refusal.ts";
import { namesIn, takingTurns, writeWhole } from "../snapshots/disk.ts";
import { git, gitPathOf, type Repository } from "../snapshots/git.ts";
import { entryOf, type FileEntry, isUnchanged } from "../snapshots/listing.ts";
import { copyOne } from "./copy-file.ts";
import { keyOf } from "./frozen.ts";

const LASTING = /^([0-9a-f]+|pack-\w+\.(pack|idx|rev|promisor|mtimes))$/;

export class Histories {
  private readonly queues = new Queues();
  /** The folders of objects, as they were when all in them had been linked. */
  private readonly linked = new Map<string, FileEntry>();

  constructor(readonly folder: string) {}

  objectsOf(commonDir: string): string {
    return join(this.folder, keyOf(commonDir), "objects");
  }

  /** Takes hold of all that a repository has now, and resolves with `objectsOf` it. */
  hold(commonDir: string): Promise<string> {
    const held = this.objectsOf(commonDir);
    return this.queues.run(held, async () => {
      const objects = join(commonDir, "objects");
      mkdirSync(held, { recursive: true, mode: 0o700 });
      await this.linkAll(objects, held);
      // Last, since a `git gc` meanwhile moves loose objects and old packs into a new one.
      while (!(await this.linkAll(join(objects, "pack"), join(held, "pack"))));
      // Git LFS looks beside the objects that a repository borrows.
      await this.linkAll(join(commonDir, "lfs/objects"), join(held, "../lfs/objects"));
      const borrowed = textAt(join(objects, "info/alternates"))?.split("\n") ?? [];
      if (borrowed.length > 0)
        writeAlternates(
          held,
          borrowed.map((path) => resolve(objects, path)),
        );
      return held;
    });
  }

  /** For a repository that was moved. Worktrees that borrow under its old name go on doing so. */
  follow(from: string, to: string): Promise<void> {
    const [earlier, held] = [this.objectsOf(from), this.objectsOf(to)];
    return this.queues.run(held, async () => {
      await this.linkAll(earlier, held);
      await this.linkAll(join(earlier, "pack"), join(held, "pack"));
    });
  }

  /** False if a file went before it could be linked. */
  private async linkAll(from: string, to: string): Promise<boolean> {
    const stat = targetAt(from);
    const before = this.linked.get(from);
    if (!stat || (before && isUnchanged(before, stat) && entryAt(to))) return true;
    const seen = entryOf("", stat);
    const present = new Set(namesIn(to));
    const turn = takingTurns();
    let [isWhole, isFlat] = [true, true];
    mkdirSync(to, { recursive: true });
    // In reverse, so that git never finds an index without its pack.
    for (const name of namesIn(from).sort().reverse()) {
      if (name.length === 2) {
        isFlat = false;
        await this.linkAll(join(from, name), join(to, name));
      } else if (LASTING.test(name) && !present.has(name)) {
        await turn();
        const file = targetAt(join(from, name));
        if (file) await linkOrCopy(join(from, name), join(to, name), file);
        else isWhole &&= entryAt(join(from, name)) !== undefined;
      }
    }
    if (isWhole && isFlat) this.linked.set(from, seen);
    return isWhole;
  }
}

async function linkOrCopy(from: string, to: string, file: Stats): Promise<void> {
  try {
    linkSync(from, to);
  } catch (error) {
    if (!hasCode(error, "EXDEV", "EPERM", "EMLINK", "ENOTSUP", "ENOENT")) throw error;
    if (await copyOne(from, `${to}.draft`, file)) renameSync(`${to}.draft`, to);
  }
}

export function writeAlternates(objects: string, borrowed: string[]): void {
  writeWhole(join(objects, "info/alternates"), `${borrowed.join("\n")}\n`);
}

/** `repository`, able to read the objects in other folders too. */
export function borrowing(repository: Repository, ...folders: string[]): Repository {
  const quoted = folders.map((folder) => `"${folder.replace(/["\\]/g, "\\$&")}"`).join(":");
  return { ...repository, variables: { ...repository.variables, GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted } };
}

/** Gives a repository that is `borrowing` its own copy of what `tips` reach and its refs do not. */
export async function keepObjects(repository: Repository, tips: string[]): Promise<void> {
  const query = ["rev-list", "--objects", "--missing=allow-promisor", ...tips, "--not", "--all"];
  const input = await git(repository, query);
  if (!input) return;
  const packs = await gitPathOf(repository, "objects/pack");
  await git(repository, ["pack-objects", "--quiet", `${packs}/pack`], { input });
}

// All that workspaces keep in COPPICE_HOME. Nothing here knows an agent or the database.
//
//   snapshots/            every saved file
//   worktrees/ID/NAME     a worktree's files, under the project's own name
//   copies/own/ID/        its record, its upper layer and, while it is freed, its repository
//   copies/frozen/        lower layers
//   copies/history/       hard links to the objects of the user's repositories
//   copies/known/         what was last seen in the user's folders
//   copies/projects/      where each project was last seen, so that a move can be followed
import { basename, dirname, join } from "node:path";
import type { Env } from "../../base/env.ts";
import { namesIn } from "../snapshots/disk.ts";
import { UnchangedFolders } from "../snapshots/unchanged.ts";
import { WorkingTree } from "../snapshots/working-tree.ts";
import { keyOf } from "./frozen.ts";
import { readRecord } from "./record.ts";
import { SharedStorage } from "./shared.ts";
import { KNOWN_FILE, Worktree } from "./worktree.ts";

const FOLDERS_REMEMBERED_MAX = 4;

export class Storage extends SharedStorage {
  private readonly folders = new Map<string, WorkingTree>();
  private readonly worktrees = new Map<string, Worktree>();

  /** A folder of the user's. */
  folder(top: string, env: Env): WorkingTree {
    const memory = join(this.home, "copies/known", `${keyOf(top)}.json.zst`);
    const folder =
      this.folders.get(top) ??
      new WorkingTree(this.snapshots, { top, memory, home: this.home, env, unchanged: new UnchangedFolders(top) });
    folder.env = env;
    this.folders.delete(top);
    this.folders.set(top, folder);
    for (const old of [...this.folders.keys()].slice(0, -FOLDERS_REMEMBERED_MAX)) this.folders.delete(old);
    return folder;
  }

  /** Where the worktree `id` of `project` has its files. Tools name things after their folder, so that is kept. */
  topOf(id: string, project: string): string {
    return join(this.home, "worktrees", id, basename(project) || "root");
  }

  /** The worktree at `top`, whether it exists or not. */
  worktree(top: string): Worktree {
    return this.worktrees.getOrInsertComputed(
      top,
      () => new Worktree(this, top, this.ownFolderOf(basename(dirname(top)))),
    );
  }

  /** Deletes a worktree for good, with its repository, and without a look at what it holds. */
  async delete(worktree: Worktree): Promise<void> {
    await worktree.delete();
    this.worktrees.delete(worktree.top);
  }

  list(): Worktree[] {
    return this.records().map(([id, { name, project }]) => this.worktree(this.topOf(id, name ?? project)));
  }

  /** No worktree is in use or being changed. */
  get isAtRest(): boolean {
    return this.worktrees.values().every(({ isAtRest }) => isAtRest);
  }

  /** A listing says which files the store has already, so none may outlast the deletion of objects. Only at rest. */
  forgetListings(): void {
    this.folders.clear();
    this.trash.add(join(this.home, "copies/known"), ...this.list().map(({ own }) => join(own, KNOWN_FILE)));
  }

  /** At boot. Deletes what crashes and refused spawns left, and the links of overlays that ended with the last daemon. */
  recover(isOwned: (id: string) => boolean): void {
    const leftovers = [join(this.home, "copies/scratch")];
    for (const id of namesIn(join(this.home, "worktrees"))) {
      const [files, own] = [join(this.home, "worktrees", id), this.ownFolderOf(id)];
      const record = readRecord(own);
      if (!record?.wasUsed && !isOwned(id)) leftovers.push(own, files);
      else if (record?.frozen) leftovers.push(files);
    }
    this.trash.add(...leftovers);
  }
}

// What is done for the storage as a whole, outside any agent's life. All but `followMove` loads its code on first use.

import { join } from "node:path";
import { Queue } from "../base/queues.ts";
import { hasCode } from "../base/refusal.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { ownerOf } from "./files.ts";
import { followMove, noteProject } from "./moves.ts";
import { userFilesOf } from "./rules.ts";
import { readStored, writeWhole } from "./snapshots/disk.ts";
import { save } from "./worktrees.ts";

declare module "../core/operations/operation.ts" {
  interface Offered {
    upkeep: Upkeep;
  }
}

const TIDY_EVERY_MS = 24 * 60 * 60_000;
const RECOUNT_EVERY_MS = 15_000;

interface Schedule {
  tidiedAt: number;
  /**
   * Names the latest request for a thorough tidy, until one that began after it has ended. It outlasts a crash, so that
   * what a deleted tree saved does leave the disk.
   */
  thoroughRequest?: string;
}

export class Upkeep {
  /** The tops of the worktrees that are due to be counted again. */
  private readonly watched = new Set<string>();
  private readonly tidies = new Queue();

  constructor(private readonly deps: WorkspaceDeps) {}

  /** When a client comes from `folder`. */
  followMove(folder: string): Promise<void> {
    return followMove(this.deps, folder);
  }

  /** When the daemon is idle. */
  async tidyIfDue(): Promise<void> {
    const { clock, storage, store } = this.deps;
    const schedule = this.schedule();
    if (schedule && !schedule.thoroughRequest && clock.now() - schedule.tidiedAt < TIDY_EVERY_MS) return;
    const tops = new Set(store.read.trees.latest(undefined).map(({ id }) => userFilesOf(store.read, id)));
    for (const top of tops) noteProject(this.deps, top, { keepsEarlier: true });
    for (const { top, record } of storage.list()) if (record?.openedAt) await this.recount(top);
    if (schedule) await this.tidy();
    else this.plan({ tidiedAt: clock.now() });
  }

  /** Has the next `tidy` leave nothing behind that is not needed, however little that frees. */
  planThoroughTidy(): void {
    this.plan({ tidiedAt: 0, thoroughRequest: crypto.randomUUID() });
  }

  /** Expires what is due and gives its room back. Resolves with false if work under way has put off the second part. */
  tidy(): Promise<boolean> {
    return this.tidies.run(async () => {
      const { clock, store } = this.deps;
      const [{ expire }, { reclaim }] = await Promise.all([
        import("./retention/expire.ts"),
        import("./retention/reclaim.ts"),
      ]);
      const request = this.schedule()?.thoroughRequest;
      const isThorough = request !== undefined;
      const spareBytes = await expire(this.deps);
      if (!(await reclaim(this.deps, { isThorough, spareBytes }))) return false;
      if (isThorough) store.compact();
      if (request === this.schedule()?.thoroughRequest) this.plan({ tidiedAt: clock.now() });
      return true;
    });
  }

  /** Resolves when the latest `tidy` has ended, however. */
  get tidying(): Promise<void> {
    return this.tidies.drained();
  }

  /** Keeps the count of a worktree's unmerged files true while a person edits them. */
  watch(top: string): void {
    const { clock, storage, logFault } = this.deps;
    if (this.watched.has(top)) return;
    this.watched.add(top);
    clock.after(RECOUNT_EVERY_MS, () => {
      this.watched.delete(top);
      if (!storage.worktree(top).record?.openedAt) return;
      this.recount(top).then(
        () => this.watch(top),
        (error) => logFault(`counting the changes in ${top}`, error),
      );
    });
  }

  async describeDisk(): Promise<string> {
    return (await import("./retention/usage.ts")).describeDisk(this.deps);
  }

  async describeCopying(folder: string, isSandboxed: boolean): Promise<string> {
    return (await import("./retention/usage.ts")).describeCopying(this.deps, folder, isSandboxed);
  }

  /** An edit counts as use, so a folder that a person works in does not expire. */
  private async recount(top: string): Promise<void> {
    const owner = ownerOf(this.deps, top);
    const worktree = this.deps.storage.worktree(top);
    const saved = worktree.record?.saved;
    if (!owner) return;
    try {
      const { snapshot } = await save(this.deps, owner.id);
      if (snapshot !== saved && worktree.record?.openedAt) worktree.update({ openedAt: this.deps.clock.now() });
    } catch (error) {
      // Its next diff or merge says what is wrong.
      if (!hasCode(error, "cannot_save", "git_failed", "daemon_leaving")) throw error;
    }
  }

  private get scheduleFile(): string {
    return join(this.deps.home, "copies/upkeep.json");
  }

  private schedule(): Schedule | undefined {
    return readStored(this.scheduleFile);
  }

  private plan(schedule: Schedule): void {
    writeWhole(this.scheduleFile, JSON.stringify(schedule));
  }
}

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { lazy } from "../../base/lazy.ts";
import { Queues } from "../../base/queues.ts";
import { hasCode } from "../../base/refusal.ts";
import { mountOverlay } from "../../host/local/overlay.ts";
import { namesIn } from "../snapshots/disk.ts";
import type { FileEntry } from "../snapshots/listing.ts";
import { Snapshots } from "../snapshots/snapshots.ts";
import { FrozenCopies } from "./frozen.ts";
import { Histories } from "./history.ts";
import { readRecord, type WorktreeRecord } from "./record.ts";
import { Trash } from "./trash.ts";

/** For one project. A build mostly waits for programs, but more at once would only delay the first child. */
const BUILDS_AT_ONCE_MAX = 4;

/** The parts of the storage that all worktrees share. */
export class SharedStorage {
  readonly snapshots: Snapshots;
  readonly trash: Trash;
  readonly frozen: FrozenCopies;
  readonly histories: Histories;
  /** By project. Frozen copies are made and swept in turn. */
  private readonly freezing = new Queues();
  /** By worktree that is being built, its frozen copy, which no record names yet. */
  private readonly promised = new Map<string, string>();
  private readonly building = new Queues();
  private buildsBegun = 0;
  /** Whether this machine and the disk of COPPICE_HOME allow overlays. */
  readonly canOverlay = lazy(() => this.tryOverlay());

  /** `home` has its symlinks resolved. */
  constructor(readonly home: string) {
    this.snapshots = new Snapshots(join(home, "snapshots"));
    this.trash = new Trash(join(home, "copies/trash"));
    this.frozen = new FrozenCopies(join(home, "copies/frozen"), this.trash);
    this.histories = new Histories(join(home, "copies/history"));
  }

  /** Of every worktree that was made and not deleted, freed ones too. */
  records(): [id: string, WorktreeRecord][] {
    return namesIn(join(this.home, "copies/own")).flatMap((id) => {
      const record = readRecord(this.ownFolderOf(id));
      return record ? [[id, record]] : [];
    });
  }

  ownFolderOf(id: string): string {
    return join(this.home, "copies/own", id);
  }

  /** Runs the job that builds the worktree whose folder is `own`, and writes its record. */
  whileBuilding(project: string, own: string, job: () => Promise<void>): Promise<void> {
    const lane = this.buildsBegun++ % BUILDS_AT_ONCE_MAX;
    return this.building.run(`${lane} ${project}`, job).finally(() => this.promised.delete(own));
  }

  /** Names a frozen copy that differs little from `wanted`. No sweep takes it while `own` is being built. */
  frozenFor(project: string, own: string, from: string, wanted: FileEntry): Promise<string> {
    return this.freezing.run(project, async () => {
      const name = await this.frozen.near(project, from, wanted);
      this.promised.set(own, name);
      return name;
    });
  }

  /** Deletes the frozen copies of `project` that no worktree is built on. */
  sweepFrozen(project: string, options: { sparesLatest: boolean }): Promise<void> {
    const used = () => new Set([...this.records().map(([, { frozen }]) => frozen), ...this.promised.values()]);
    return this.freezing.run(project, async () => this.frozen.sweep(project, used, options));
  }

  /** A new folder for a short job, which the next boot clears if the job is killed. */
  scratch(): Disposable & { path: string } {
    const path = join(this.home, "copies/scratch", crypto.randomUUID());
    mkdirSync(path, { recursive: true, mode: 0o700 });
    return { path, [Symbol.dispose]: () => this.trash.add(path) };
  }

  private async tryOverlay(): Promise<boolean> {
    if (process.platform !== "linux") return false;
    using trial = this.scratch();
    const layers = { lower: "lower", upper: "upper", work: "work" };
    for (const name of Object.values(layers)) mkdirSync(join(trial.path, name));
    try {
      await (await mountOverlay(join(trial.path, "view/top"), { under: trial.path, ...layers })).unmount();
      return true;
    } catch (error) {
      if (hasCode(error, "no_overlay")) return false;
      throw error;
    }
  }
}

// One worktree: made, used, freed and brought back. Every step can be taken again after a crash.
import { mkdirSync, readlinkSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { Env } from "../../base/env.ts";
import { entryAt } from "../../base/files.ts";
import { Queue } from "../../base/queues.ts";
import { Refusal } from "../../base/refusal.ts";
import { launcherFor, mountOverlay, type Overlay, SYSTEM_PATH } from "../../host/local/overlay.ts";
import { withinAny } from "../snapshots/disk.ts";
import { headOf } from "../snapshots/git.ts";
import { type FileEntry, finder } from "../snapshots/listing.ts";
import { applyChanges } from "../snapshots/merge.ts";
import { isOfGit } from "../snapshots/snapshots.ts";
import { WorkingTree } from "../snapshots/working-tree.ts";
import { build, type CopyOptions } from "./build.ts";
import { readRecord, type WorktreeRecord, writeRecord } from "./record.ts";
import type { SharedStorage } from "./shared.ts";

/** In its own folder: what was last seen of its files. */
export const KNOWN_FILE = "known.json.zst";

/** `reason` completes "kept because ...". */
export type Removal = { removed: true } | { removed: false; reason: string; files: string[] };

export class Worktree {
  readonly id: string;
  record: WorktreeRecord | undefined;
  private readonly queue = new Queue();
  private readonly users = new Set<unknown>();
  private files: WorkingTree | undefined;
  private overlay: Overlay | undefined;
  private unmounted: Promise<void> | undefined;

  constructor(
    private readonly storage: SharedStorage,
    readonly top: string,
    /** Its folder in `copies/own`. */
    readonly own: string,
  ) {
    this.id = basename(own);
    this.record = readRecord(own);
  }

  /** Whether it has its files. */
  get isPresent(): boolean {
    return this.record?.madeAt !== undefined && entryAt(this.record.frozen ? this.upper : this.top) !== undefined;
  }

  get isInUse(): boolean {
    return this.users.size > 0;
  }

  get isAtRest(): boolean {
    return !this.isInUse && this.queue.isEmpty;
  }

  get isDamaged(): boolean {
    return this.isPresent && this.record?.hasRepository === true && this.gitDir === undefined;
  }

  /** Where its private repository is now, if it has one. */
  get gitDir(): string | undefined {
    const places = [join(this.own, "repository"), join(this.record?.frozen ? this.upper : this.top, ".git")];
    return places.find((path) => entryAt(path)?.isDirectory());
  }

  /**
   * Gives it its files, unless it has them: a copy of `original` as that is now. One that was freed is then put back as
   * it was saved, and keeps of the copy only dependencies, caches and ignored files that it never had.
   */
  make(original: WorkingTree, options: CopyOptions): Promise<void> {
    return this.queue.run(async () => {
      if (this.isPresent) return;
      await this.clear();
      const { listing } = await original.snapshot("copy");
      try {
        await this.storage.whileBuilding(options.project, this.own, () => this.fill(original, listing, options));
      } catch (error) {
        await this.clear();
        throw error;
      }
    });
  }

  /** Lends its files to `user`, until `release`. Undefined if it has none. */
  open(user: unknown, env: Env): Promise<WorkingTree | undefined> {
    this.users.add(user);
    return this.queue.run(async () => (this.isPresent ? this.openNow(env) : undefined));
  }

  /** With no user left it holds no process and no memory. */
  release(user: unknown): Promise<void> {
    this.users.delete(user);
    return this.queue.run(() => this.rest());
  }

  /** Resolves with a snapshot of its files as they are now, or as they were when it was freed. */
  save(env: Env): Promise<string> {
    return this.queue.run(() => this.saveNow(env).finally(() => this.rest()));
  }

  /** Saves its files and deletes them, unless they are in use or hold something that no snapshot can. */
  free(env: Env, { dryRun = false } = {}): Promise<Removal> {
    return this.queue.run(async (): Promise<Removal> => {
      if (this.users.size > 0) return { removed: false, reason: "it is in use", files: [] };
      const files = this.isPresent ? await this.unsaved(env) : [];
      await this.rest();
      if (files.length > 0) return { removed: false, reason: "it holds files that cannot be saved", files };
      if (dryRun || !this.record) return { removed: true };
      await this.clear();
      await this.storage.sweepFrozen(this.record.project, { sparesLatest: true });
      return { removed: true };
    });
  }

  /** Gives up the repository and the work of one that is freed, if that is still `wanted`. `saved` stands in for them. */
  makeVoid(saved: string, wanted = () => true): Promise<boolean> {
    return this.queue.run(async () => {
      if (this.isPresent || this.isInUse || !wanted()) return false;
      this.storage.trash.add(join(this.own, "repository"));
      this.update({ isVoid: true, saved, head: undefined });
      return true;
    });
  }

  /** For `Storage.delete`. */
  delete(): Promise<void> {
    return this.queue.run(async () => {
      await this.unmount();
      this.record = undefined;
      this.storage.trash.add(this.own, dirname(this.top));
    });
  }

  update(patch: Partial<WorktreeRecord>): void {
    if (this.record) this.write({ ...this.record, ...patch });
  }

  private async rest(): Promise<void> {
    if (this.users.size > 0 || !this.files) return;
    if (this.overlay?.isMounted && this.isPresent) {
      this.update({ saved: (await this.files.snapshot()).id, isSealed: true });
      if (this.record?.openedAt !== undefined) return this.flatten();
    }
    // Only the next use of its layers need wait for the disk.
    this.startUnmounting();
  }

  /** Turns a mounted overlay into an ordinary folder, which outlasts the daemon and which any program can enter. */
  private async flatten(): Promise<void> {
    const { trash } = this.storage;
    const [mounted, draft] = [readlinkSync(this.top), join(this.own, "draft")];
    trash.add(draft);
    // An editor's save must fail for the moment, and not land behind the copy.
    rmSync(this.top);
    const copy = Bun.spawn(["cp", "-a", `${mounted}/.`, draft], { env: { PATH: SYSTEM_PATH }, stderr: "pipe" });
    const [errors, code] = await Promise.all([copy.stderr.text(), copy.exited]);
    await this.unmount();
    if (code !== 0) {
      this.update({ openedAt: undefined });
      trash.add(draft);
      throw new Refusal(
        "cannot_save",
        `Cannot make ${this.top} an ordinary folder: ${errors.trim()}\n\`coppice shell\` works without one.`,
      );
    }
    renameSync(draft, this.top);
    this.update({ frozen: undefined, isSealed: undefined });
    trash.add(...["upper", "work", KNOWN_FILE].map((name) => join(this.own, name)));
  }

  private startUnmounting(): void {
    this.unmounted = this.overlay?.unmount() ?? this.unmounted;
    this.overlay = this.files = undefined;
  }

  private async unmount(): Promise<void> {
    this.startUnmounting();
    await this.unmounted;
  }

  private get upper(): string {
    return join(this.own, "upper");
  }

  write(record: WorktreeRecord): void {
    writeRecord(this.own, record);
    this.record = record;
  }

  private async openNow(env: Env): Promise<WorkingTree> {
    const frozen = this.record?.frozen;
    if (frozen && !this.overlay?.isMounted) {
      this.update({ isSealed: undefined });
      await this.mount(frozen);
      this.files = undefined;
    }
    this.files ??= this.workingTree(env, frozen);
    this.files.env = env;
    return this.files;
  }

  private async saveNow(env: Env): Promise<string> {
    if (!this.record) throw new Error(`${this.top} was never made`);
    if (!this.isPresent || this.record.isSealed) return this.record.saved;
    const files = await this.openNow(env);
    let { id } = await files.snapshot();
    if (this.isDamaged) {
      // Files that went with their worktree are not the agent's deletions, and a merge must not take them from its parent.
      const changes = await files.snapshots.changesBetween(id, this.record.saved);
      await applyChanges(
        files,
        changes.filter(({ before }) => !before),
      );
      ({ id } = await files.snapshot());
    }
    if (id !== this.record.saved) this.update({ saved: id });
    return id;
  }

  /** What was written since it was made and is in no snapshot, apart from dependencies and caches. */
  private async unsaved(env: Env): Promise<string[]> {
    const { skipped } = await this.storage.snapshots.read(await this.saveNow(env));
    if (skipped.every(([, why]) => why === "cache")) return [];
    const { listing } = await (await this.openNow(env)).snapshot("copy");
    const isNew = ([path, entry]: readonly [string, FileEntry]) =>
      !this.record?.given?.includes(describeUnsaved(path, entry));
    return findUnsaved(listing)
      .filter(isNew)
      .map(([path]) => path);
  }

  private workingTree(env: Env, frozen: string | undefined): WorkingTree {
    const { storage, top, upper } = this;
    const overlay = frozen
      ? { upper, lower: () => storage.frozen.listingOf(frozen), launcher: launcherFor(top) }
      : undefined;
    const memory = join(this.own, KNOWN_FILE);
    return new WorkingTree(storage.snapshots, { top, memory, home: storage.home, env, overlay });
  }

  private async mount(frozen: string): Promise<void> {
    await this.unmounted;
    const lower = relative(this.own, this.storage.frozen.topOf(frozen));
    mkdirSync(join(this.own, "work"), { recursive: true });
    this.overlay = await mountOverlay(this.top, { under: this.own, lower, upper: "upper", work: "work" });
  }

  /** Takes its files away, and sets its repository aside. */
  private async clear(): Promise<void> {
    await this.unmount();
    this.update({ madeAt: undefined, frozen: undefined, isSealed: undefined, isSetUp: undefined, openedAt: undefined });
    const repository = join(this.own, "repository");
    for (const folder of [this.upper, this.top].filter((path) => entryAt(path)?.isDirectory())) {
      const gitDir = join(folder, ".git");
      if (entryAt(gitDir)?.isDirectory() && !entryAt(repository)) renameSync(gitDir, repository);
    }
    const leftovers = ["upper", "work", "draft", KNOWN_FILE].map((name) => join(this.own, name));
    this.storage.trash.add(dirname(this.top), ...leftovers);
  }

  private async fill(original: WorkingTree, listing: FileEntry, options: CopyOptions): Promise<void> {
    const { storage, top, own, record } = this;
    const earlier = record?.isVoid ? undefined : record;
    const destination = { top, own, mount: (frozen: string) => this.mount(frozen) };
    const { frozen, omitted, borrowed, ...built } = await build(storage, destination, original.top, listing, options);
    const files = this.workingTree(original.env, frozen);
    files.inherit(original, built.listing, built.filesCopied);
    const copied = (await files.snapshot()).id;
    const saved = earlier ? await restore(files, copied, earlier.saved) : copied;
    const head = earlier ? earlier.head : files.repository && (await headOf(files.repository));
    const { name, wasUsed, isVoid, turn, fromHost, isCheckAllowed } = record ?? {};
    const lasting = { project: options.project, name, wasUsed, isVoid, turn, fromHost, isCheckAllowed, saved, head };
    const given = findUnsaved(built.listing).map(([path, entry]) => describeUnsaved(path, entry));
    this.files = files;
    this.write({
      ...lasting,
      frozen,
      omitted,
      borrowed,
      given,
      hasRepository: files.repository !== undefined,
      madeAt: Date.now(),
    });
  }
}

const findUnsaved = finder(({ skipped }) => skipped !== undefined && skipped !== "cache");

/** Changes whenever a file at or below `path` does. */
function describeUnsaved(path: string, entry: FileEntry): string {
  const stampsOf = ({ name, size, mtimeMs, children }: FileEntry): unknown => [
    name,
    children?.map(stampsOf) ?? [size, mtimeMs],
  ];
  return `${path} ${Bun.hash(JSON.stringify(stampsOf(entry)))}`;
}

/** Turns the files of the snapshot `copied` into those of `saved`. */
async function restore(files: WorkingTree, copied: string, saved: string): Promise<string> {
  const wasIgnored = withinAny((await files.snapshots.read(copied)).ignored);
  const changes = await files.snapshots.changesBetween(copied, saved);
  const applied = await applyChanges(
    files,
    changes.filter(({ path, after }) => after || !(wasIgnored(path) || isOfGit(path))),
  );
  if (applied.kind === "conflict") throw new Error(`Cannot restore ${applied.files.join(", ")} in ${files.top}`);
  return (await files.snapshot()).id;
}

import { join } from "node:path";
import type { Env } from "../../base/env.ts";
import { entryAt } from "../../base/files.ts";
import { coalescing } from "../../base/queues.ts";
import { Refusal } from "../../base/refusal.ts";
import { readCompressed, withinAny, writeCompressed } from "./disk.ts";
import type { Repository } from "./git.ts";
import { isIgnoredAlike, listIgnored } from "./ignored.ts";
import { type FileEntry, finder, type Skip } from "./listing.ts";
import { saveListing } from "./save.ts";
import { scan } from "./scan.ts";
import type { Details, Snapshot, Snapshots } from "./snapshots.ts";
import type { UnchangedFolders } from "./unchanged.ts";
import { hasUnusualMode, versionOf } from "./versions.ts";

/** Reading this many files again costs about as much as storing what is known of them. */
const FILES_READ_BEFORE_STORING = 500;

const findSkipped = finder((entry) => entry.skipped);
const findUnusualModes = finder((entry) => !entry.children && !entry.skipped && hasUnusualMode(entry));

/** What a working tree knows of its files. Any earlier state serves, only less well. */
export interface Known {
  listing?: FileEntry;
  /** The folders that look like caches or are large, but are the project's. */
  kept: string[];
  /** The folders that git has confirmed to be ignored, among those. */
  confirmed: string[];
  /** What git ignored, and the files and the index that it was asked about. */
  ignored?: { paths: string[]; tree: string; index: string };
}

export interface WorkingTreeOptions {
  top: string;
  /** Where to keep what it knows for the next daemon. */
  memory?: string;
  /** COPPICE_HOME, which is never scanned. */
  home: string;
  /** For git, which reads the user's global ignore file. */
  env: Env;
  /** Of an overlay: its upper layer, the listing of its lower one, and how to start a program in it. */
  overlay?: { upper: string; lower(): FileEntry; launcher: string[] };
  unchanged?: UnchangedFolders;
}

/** For undo, a snapshot need not know what is ignored. For a copy, the listing must reach into caches too. */
type SnapshotPurpose = "undo" | "work" | "copy";

export interface Scanned extends Snapshot {
  listing: FileEntry;
}

/** A folder of working files, the user's or a worktree's, in git or not. */
export class WorkingTree {
  readonly top: string;
  env: Env;
  private state: Known | undefined;
  private filesRead = 0;
  private readonly coalesced = coalescing<Scanned>();

  constructor(
    readonly snapshots: Snapshots,
    private readonly options: WorkingTreeOptions,
  ) {
    this.top = options.top;
    this.env = options.env;
  }

  /** Saves the files as they are at some moment after this call. Calls made together share the work. */
  snapshot(purpose: SnapshotPurpose = "work"): Promise<Scanned> {
    return this.coalesced(purpose, () => this.take(purpose));
  }

  /** For a new copy of `original`, whose files are as in `listing`. */
  inherit(original: WorkingTree, listing: FileEntry, filesCopied: number): void {
    const { ignored, ...known } = original.known();
    this.state = { ...known, listing, ignored: ignored && { ...ignored, index: this.indexStamp() } };
    // An overlay can begin again from its lower layer's listing. Another copy would have all its files read.
    this.filesRead = this.options.overlay ? filesCopied : FILES_READ_BEFORE_STORING;
  }

  /** Its own repository, if it has one. */
  get repository(): (Repository & { workTree: string }) | undefined {
    const gitDir = join(this.top, ".git");
    return entryAt(gitDir) && { ...this.plain(), gitDir };
  }

  private plain(): Repository & { workTree: string } {
    const { gitDir } = this.snapshots.objects.repository;
    return { gitDir, workTree: this.top, env: this.env, launcher: this.options.overlay?.launcher };
  }

  private known(): Known {
    const { memory, overlay } = this.options;
    if (memory) this.state ??= readCompressed<Known>(memory);
    this.state ??= { listing: overlay?.lower(), kept: [], confirmed: [] };
    return this.state;
  }

  private async take(purpose: SnapshotPurpose): Promise<Scanned> {
    const before = this.known();
    // If this fails, the listing may name objects that were never stored.
    this.state = undefined;
    const index = this.indexStamp();
    const { listing, answer, ...sorted } = await this.list(before, purpose);
    const { tree, filesRead } = await saveListing(this.snapshots.objects, this.top, listing, before.listing);
    let ignored = answer ? { paths: answer, tree, index } : before.ignored;
    const wasCurrent = ignored !== undefined && ignored.tree === before.listing?.id;
    if (ignored && wasCurrent && isIgnoredAlike(before.listing, listing)) ignored = { ...ignored, tree };
    if (purpose !== "undo" && (ignored?.tree !== tree || ignored.index !== index)) {
      ignored = { paths: await listIgnored(listing, this.plain()), tree, index };
    }
    this.state = { listing, ...sorted, ignored };
    this.filesRead += filesRead;
    if (this.options.memory && this.filesRead >= FILES_READ_BEFORE_STORING) {
      writeCompressed(this.options.memory, this.state);
      this.filesRead = 0;
    }
    const details = { ...detailsOf(listing), ignored: purpose === "undo" ? [] : (ignored?.paths ?? []) };
    return { ...this.snapshots.write(tree, details), listing };
  }

  /** Scans, and scans again for as long as git says that something skipped is the project's. */
  private async list(before: Known, purpose: SnapshotPurpose) {
    const { top, home, overlay, unchanged } = this.options;
    const kept = new Set(before.kept);
    if (this.repository) kept.add("");
    let { listing, confirmed } = before;
    let answer: string[] | undefined;
    while (true) {
      const options = { top, kept, deep: purpose === "copy", upper: overlay?.upper, except: home, unchanged };
      listing = await scan(options, listing);
      if (listing.skipped) {
        this.state = { ...before, listing };
        const why = listing.skipped === "unreadable" ? "cannot be read" : "is outside git and too large to save";
        throw new Refusal("cannot_save", `${top} ${why}. Work in one of its projects.`);
      }
      const doubtful = findSkipped(listing).filter(([, entry]) => entry.children);
      const known = new Set(confirmed);
      if (doubtful.every(([path]) => known.has(path) || kept.has(path))) break;
      answer = await listIgnored(listing, this.plain());
      const isIgnored = withinAny(answer);
      // Outside git nothing says that a huge folder is the project's.
      const isSkipped = (path: string, { skipped }: FileEntry) =>
        isIgnored(path) || (skipped !== "cache" && !this.repository);
      confirmed = doubtful.filter(([path, entry]) => isSkipped(path, entry)).map(([path]) => path);
      if (confirmed.length === doubtful.length) break;
      for (const [path, entry] of doubtful) if (!isSkipped(path, entry)) kept.add(path);
      answer = undefined;
    }
    return { listing, answer, kept: [...kept], confirmed };
  }

  /** `git add --force` changes what is ignored, and no file. */
  private indexStamp(): string {
    const index = entryAt(join(this.top, ".git/index"));
    return `${index?.ino} ${index?.ctimeMs}`;
  }
}

function detailsOf(listing: FileEntry): Omit<Details, "ignored"> {
  return {
    modes: findUnusualModes(listing).map(([path, entry]) => [path, versionOf(entry.id ?? "", entry)]),
    skipped: findSkipped(listing).map(([path, entry]) => [path, entry.skipped as Skip]),
  };
}

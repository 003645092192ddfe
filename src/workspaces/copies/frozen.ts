// The lower layers of overlays: copies of a project that never change, shared by all its worktrees.
import { renameSync } from "node:fs";
import { join } from "node:path";
import { namesIn, readCompressed, writeCompressed } from "../snapshots/disk.ts";
import { type FileEntry, type Weight, weigh } from "../snapshots/listing.ts";
import { copyFiles } from "./copy.ts";
import type { Trash } from "./trash.ts";

const LISTING_FILE = "listing.json.zst";

/** What each worktree may have to copy for itself. A project no larger gets no overlay at all. */
const OWN_MAX: Weight = { entries: 1000, bytes: 32 * 2 ** 20 };

export function isLight({ entries, bytes }: Weight): boolean {
  return entries <= OWN_MAX.entries && bytes <= OWN_MAX.bytes;
}

/** The calls for one project must take turns. */
export class FrozenCopies {
  private last: { name: string; listing: FileEntry } | undefined;

  constructor(
    private readonly folder: string,
    private readonly trash: Trash,
  ) {}

  topOf(name: string): string {
    return join(this.folder, name, "files");
  }

  listingOf(name: string): FileEntry {
    const listing = this.findListing(name);
    if (!listing) throw new Error(`The frozen copy ${name} has lost its listing`);
    return listing;
  }

  private findListing(name: string): FileEntry | undefined {
    if (this.last?.name === name) return this.last.listing;
    const listing = readCompressed<FileEntry>(join(this.folder, name, LISTING_FILE));
    if (listing) this.last = { name, listing };
    return listing;
  }

  /** Names a frozen copy that differs little from `wanted`: the project's latest, or else a new one. */
  async near(project: string, from: string, wanted: FileEntry): Promise<string> {
    const latest = this.namesOf(project).at(-1);
    // One whose listing a power cut took may have lost files too.
    const present = latest && this.findListing(latest);
    const frozen = present ? { top: this.topOf(latest), listing: present } : undefined;
    if (present && isLight(weigh(wanted, present))) return latest;
    const name = `${keyOf(project)}-${Bun.randomUUIDv7()}`;
    const draft = join(this.folder, `draft-${keyOf(project)}`);
    this.trash.add(draft);
    const listing = await copyFiles(wanted, {
      from,
      to: join(draft, "files"),
      frozen,
      describesOriginals: true,
      cannotClone: true,
    });
    writeCompressed(join(draft, LISTING_FILE), listing);
    renameSync(draft, join(this.folder, name));
    this.last = { name, listing };
    return name;
  }

  /** Deletes those of a project that are not `used`. The latest makes the next worktree cheap, so it may be spared. */
  sweep(project: string, used: () => Set<string | undefined>, { sparesLatest }: { sparesLatest: boolean }): void {
    const names = this.namesOf(project).slice(0, sparesLatest ? -1 : undefined);
    const inUse = names.length > 0 ? used() : undefined;
    for (const name of names) if (!inUse?.has(name)) this.trash.add(join(this.folder, name));
    this.trash.add(join(this.folder, `draft-${keyOf(project)}`));
  }

  /** Those of every project. */
  names(): string[] {
    return namesIn(this.folder).filter((name) => !name.startsWith("draft-"));
  }

  /** Oldest first. */
  namesOf(project: string): string[] {
    return namesIn(this.folder)
      .filter((name) => name.startsWith(`${keyOf(project)}-`))
      .sort();
  }
}

/** A file name that stands for a path. */
export function keyOf(path: string): string {
  return Bun.CryptoHasher.hash("sha256", path, "hex").slice(0, 16);
}

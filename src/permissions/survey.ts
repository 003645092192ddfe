// Finds a few kinds of file anywhere in one of the user's folders, cheaply enough to be asked before every command.
import { readdirSync } from "node:fs";
import { entryAt, ifReachable } from "../base/files.ts";
import { Inotify } from "../host/local/inotify.ts";

/** The search is breadth first, and ends here. */
const FOLDERS_MAX = 20_000;
/** With fewer folders, a look at each costs less than the kernel's notices. */
const WATCHED_FROM_FOLDERS = 64;
const SURVEYS_MAX = 16;
/** File times are coarse: a folder this fresh could change again and keep its stamp. */
const SETTLE_MS = 20;
const NOT_ENTERED = new Set([".git", "node_modules", "__pycache__"]);
/** A folder with one of these is a venv or a cache. */
const CACHE_MARKS = new Set(["pyvenv.cfg", "CACHEDIR.TAG"]);

/** A folder that is wanted is not entered. No symlink is followed. */
type Wanted = (path: string, isFolder: boolean) => boolean;

interface Folder {
  identity: string;
  /** Absent if it may have changed unseen. */
  ctimeMs?: number;
  found: string[];
  subfolders: string[];
}

const surveys = new Map<string, Survey>();

/** The paths below `top` that are wanted, as of now, outside dependencies and caches. `name` stands for `wanted`. */
export function survey(top: string, name: string, wanted: Wanted): string[] {
  const key = `${top}\0${name}`;
  const current = surveys.get(key) ?? new Survey(top, wanted);
  surveys.delete(key);
  surveys.set(key, current);
  const [oldest] = surveys;
  if (oldest && surveys.size > SURVEYS_MAX) {
    oldest[1].close();
    surveys.delete(oldest[0]);
  }
  return current.paths();
}

class Survey {
  private readonly folders = new Map<string, Folder>();
  /** The folders whose changes the kernel does not tell of. */
  private readonly unwatched = new Set<string>();
  private inotify: Inotify | undefined;
  private found: string[] | undefined;

  constructor(
    private readonly top: string,
    private readonly wanted: Wanted,
  ) {}

  paths(): string[] {
    const told = this.inotify?.changed() ?? [];
    const seen = this.unwatched.values().filter((path) => this.hasChanged(path));
    const queue = new Set([...told.filter((path) => this.folders.has(path)), ...seen]);
    if (!this.folders.has(this.top)) queue.add(this.top);
    for (const path of queue) {
      for (const below of this.read(path)) {
        // One that was replaced along with its parent comes round again.
        queue.delete(below);
        queue.add(below);
      }
    }
    this.found ??= [...this.folders.values()].flatMap(({ found }) => found);
    return this.found;
  }

  close(): void {
    this.inotify?.close();
  }

  private hasChanged(path: string): boolean {
    const known = this.folders.get(path)?.ctimeMs;
    return known === undefined || known !== entryAt(path)?.ctimeMs;
  }

  /** Returns the folders in it that have yet to be read. */
  private read(path: string): string[] {
    const stat = entryAt(path);
    const identity = `${stat?.ino} ${stat?.birthtimeMs}`;
    if (this.folders.get(path)?.identity !== identity) this.forget(path);
    const before = this.folders.get(path);
    if (!stat?.isDirectory() || (!before && this.folders.size >= FOLDERS_MAX)) return [];
    if (!before) this.watch(path);

    const entries = ifReachable(() => readdirSync(path, { withFileTypes: true })) ?? [];
    const isCache = path !== this.top && entries.some(({ name }) => CACHE_MARKS.has(name));
    const folder: Folder = { identity, found: [], subfolders: [] };
    if (Date.now() - stat.ctimeMs > SETTLE_MS) folder.ctimeMs = stat.ctimeMs;
    for (const entry of entries) {
      const child = `${path}/${entry.name}`;
      if (this.wanted(child, entry.isDirectory())) folder.found.push(child);
      else if (entry.isDirectory() && !isCache && !NOT_ENTERED.has(entry.name)) folder.subfolders.push(child);
    }
    for (const gone of new Set(before?.subfolders).difference(new Set(folder.subfolders))) this.forget(gone);
    if (folder.found.length > 0 || before?.found.length) this.found = undefined;
    this.folders.set(path, folder);
    return folder.subfolders.filter((below) => !this.folders.has(below));
  }

  private watch(path: string): void {
    if (this.folders.size === WATCHED_FROM_FOLDERS) this.inotify ??= Inotify.open(this.top);
    if (!this.inotify?.watch(path)) this.unwatched.add(path);
  }

  private forget(path: string): void {
    const folder = this.folders.get(path);
    this.folders.delete(path);
    this.unwatched.delete(path);
    if (folder?.found.length) this.found = undefined;
    for (const below of folder?.subfolders ?? []) this.forget(below);
  }
}

// Lists a folder. It reads no file, follows no symlink and knows nothing of git's rules.
import { lstatSync, readdirSync, type Stats } from "node:fs";
import { entryAt, ifReachable } from "../../base/files.ts";
import { isCacheTag, looksLikeCache } from "./caches.ts";
import { below, DRAFT, namesIn, takingTurns } from "./disk.ts";
import { byName, entryOf, type FileEntry, isUnchanged, type Skip } from "./listing.ts";
import type { UnchangedFolders } from "./unchanged.ts";

/** No snapshot holds a larger file, or a larger folder that is not part of the project. */
export const SAVED_MAX = { fileBytes: 256 * 2 ** 20, folderBytes: 2 ** 30, folderEntries: 100_000 };
/** A deep scan gives up on a skipped folder here, and no copy has it. */
export const COPIED_ENTRIES_MAX = 500_000;

export interface ScanOptions {
  top: string;
  /** The folders that are scanned although they look like caches or are large. The top is "". */
  kept: Set<string>;
  /** Also look into skipped folders, as a copy must. */
  deep: boolean;
  /** Of an overlay, the layer that has all that was changed since the previous listing's first ancestor. */
  upper?: string;
  /** An absolute path to pass over. */
  except: string;
  unchanged?: UnchangedFolders;
}

interface FoundFolder {
  path: string;
  name: string;
  stat: Stats;
  previous: FileEntry | undefined;
  /** The names in the folder above. */
  beside: string[];
  /** It lies in a skipped folder, where nothing more is skipped. */
  isInSkipped: boolean;
}

export function scan(options: ScanOptions, previous: FileEntry | undefined): Promise<FileEntry> {
  const stat = lstatSync(`${options.top}/.`);
  const run = () => new Scan(options).folder({ path: "", name: "", stat, previous, beside: [], isInSkipped: false });
  return options.unchanged?.during(stat, run) ?? run();
}

class Scan {
  private readonly turn = takingTurns();
  /** How often it has met what can change unheard, and how often it has not looked into a skipped folder. */
  private unwatched = 0;
  private passedOver = 0;

  constructor(private readonly options: ScanOptions) {}

  async folder(found: FoundFolder): Promise<FileEntry> {
    const { unchanged, kept, deep } = this.options;
    if (!unchanged) return this.read(found);
    const { path, name, stat, previous, beside, isInSkipped } = found;
    const context = `${kept.size} ${isInSkipped} ${looksLikeCache(name, [], beside)}`;
    const known = unchanged.at(path);
    const isSame = known && known.entry === previous && known.ino === stat.ino && known.context === context;
    if (isSame && (known.isDeep || !deep)) {
      if (!known.isDeep) this.passedOver++;
      return known.entry;
    }
    const { unwatched, passedOver } = this;
    if (!unchanged.watch(path, stat)) this.unwatched++;
    const entry = await this.read(found);
    unchanged.count(entry.children?.length ?? 0);
    if (entry.skipped && (!deep || (entry.count ?? 0) > COPIED_ENTRIES_MAX)) this.passedOver++;
    const isDeep = this.passedOver === passedOver;
    if (this.unwatched === unwatched) unchanged.settle(path, { entry, ino: stat.ino, context, isDeep });
    return entry;
  }

  private async read(found: FoundFolder): Promise<FileEntry> {
    const { path, name, stat, previous, isInSkipped } = found;
    const { top, kept, deep } = this.options;
    const names = ifReachable(() => readdirSync(`${top}/${path}/.`))?.sort();
    if (!names) return { ...entryOf(name, stat), skipped: "unreadable" };
    const maySkip = !isInSkipped && !kept.has(path);
    let skipped = maySkip ? this.skipOf(found, names) : undefined;
    if (skipped && (!deep || !path) && previous?.skipped === skipped) return previous;

    const children: FileEntry[] = [];
    let [size, count] = [0, 0];
    const isInside = isInSkipped || skipped !== undefined;
    for await (const some of this.childrenOf(found, skipped && !deep ? names.filter(isCacheTag) : names, isInside)) {
      for (const child of some) {
        children.push(child);
        size += child.skipped ? 0 : child.size;
        count += child.skipped ? 0 : 1 + (child.count ?? 0);
      }
      if (maySkip && (size > SAVED_MAX.folderBytes || count > SAVED_MAX.folderEntries)) skipped ??= "too large";
      const isDone = skipped !== undefined && (!deep || !path);
      if (isDone || ((skipped || isInSkipped) && count > COPIED_ENTRIES_MAX)) break;
    }
    const isSame =
      previous?.children?.length === children.length &&
      previous.skipped === skipped &&
      previous.mode === stat.mode &&
      children.every((child, at) => child === previous.children?.[at]);
    return isSame ? previous : { ...entryOf(name, stat), size, count, skipped, children };
  }

  /** A folder stays too large, without another count, while nothing is added to or taken from its top. */
  private skipOf({ name, stat, previous, beside }: FoundFolder, names: string[]): Skip | undefined {
    if (name && looksLikeCache(name, names, beside)) return "cache";
    return previous?.skipped === "too large" && previous.ctimeMs === stat.ctimeMs ? "too large" : undefined;
  }

  /** In order, and in batches that each end with a folder or with the last name. */
  private async *childrenOf({ path, previous }: FoundFolder, names: string[], isInSkipped: boolean) {
    const { top, upper, except } = this.options;
    const known = byName(previous);
    const touched = upper === undefined ? undefined : new Set(namesIn(`${upper}/${path}`));
    let batch: FileEntry[] = [];
    for (const name of names) {
      const child = below(path, name);
      const before = known.get(name);
      if (child === ".git" || DRAFT.test(name) || `${top}/${child}` === except) continue;
      if (before && touched && !touched.has(name)) {
        batch.push(before);
        continue;
      }
      const stat = entryAt(`${top}/${child}`);
      if (stat?.isDirectory()) {
        batch.push(await this.folder({ path: child, name, stat, previous: before, beside: names, isInSkipped }));
        yield batch;
        batch = [];
      } else if (stat?.isFile() || stat?.isSymbolicLink()) {
        const file = fileOf(name, stat, before);
        // A file can be written by its other name. Package managers link theirs, and replace them to change them.
        if (file.isRacy || (stat.nlink > 1 && !isInSkipped)) this.unwatched++;
        batch.push(file);
      } else if (!stat && name.includes("\ufffd")) {
        // A name that is not UTF-8 does not survive decoding. Sockets and pipes are passed over.
        batch.push({ ...NOTHING, name, skipped: "unreadable" });
      }
    }
    yield batch;
    await this.turn();
  }
}

const NOTHING = { mode: 0, size: 0, mtimeMs: 0, ctimeMs: 0, ino: 0 };

function fileOf(name: string, stat: Stats, before: FileEntry | undefined): FileEntry {
  if (before && isUnchanged(before, stat)) return before;
  const entry = entryOf(name, stat);
  if (stat.size > SAVED_MAX.fileBytes) entry.skipped = "too large";
  return entry;
}

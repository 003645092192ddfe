// Spares the scans of a large folder the parts in which, by the kernel's word, nothing has happened since the last.
import type { Stats } from "node:fs";
import { Inotify } from "../../host/local/inotify.ts";
import { foldersAbove } from "./disk.ts";
import type { FileEntry } from "./listing.ts";

/** Watching begins once one scan has looked at this many entries. */
const ENTRIES_MIN = 1000;
const IDLE_MS = 15 * 60_000;

/** A folder that was listed under watch, with all below it. */
export interface Settled {
  entry: FileEntry;
  ino: number;
  /** What its listing depends on, besides its contents. */
  context: string;
  /** It is up to date inside skipped folders too. */
  isDeep: boolean;
}

export class UnchangedFolders {
  private inotify: Inotify | undefined;
  private readonly settled = new Map<string, Settled>();
  private entriesSeen = 0;
  private device = 0;
  private idle: Timer | undefined;

  constructor(private readonly top: string) {}

  /** Scans must take turns. What changes during one is heard of at the start of the next. */
  async during<T>(top: Stats, scan: () => Promise<T>): Promise<T> {
    clearTimeout(this.idle);
    [this.entriesSeen, this.device] = [0, top.dev];
    for (const path of this.inotify?.changed() ?? []) {
      for (const folder of ["", ...foldersAbove(path), path]) this.settled.delete(folder);
    }
    try {
      return await scan();
    } finally {
      if (this.inotify) this.idle = setTimeout(() => this.stop(), IDLE_MS).unref();
    }
  }

  at(path: string): Settled | undefined {
    return this.settled.get(path);
  }

  /** Before a folder is read. If this gives false, it may not be settled. */
  watch(path: string, { dev }: Stats): boolean {
    this.settled.delete(path);
    return dev === this.device && (this.inotify?.watch(`${this.top}/${path}`, path) ?? false);
  }

  count(entries: number): void {
    const wasSmall = this.entriesSeen < ENTRIES_MIN;
    this.entriesSeen += entries;
    if (wasSmall && this.entriesSeen >= ENTRIES_MIN) this.inotify ??= Inotify.open(this.top);
  }

  settle(path: string, settled: Settled): void {
    this.settled.set(path, settled);
  }

  private stop(): void {
    this.inotify?.close();
    this.inotify = undefined;
    this.settled.clear();
  }
}

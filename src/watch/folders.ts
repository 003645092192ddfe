// Chooses the folders whose status OpenCode 1 is asked for. Asking makes it load the folder, plugins included, and it
// has no other way to tell what is busy. So folders long out of use are left alone, and the rest are taken a few at a time.
import type { Session } from "./evidence.ts";

/** Asked however long ago they were used. */
const LAST_USED = 8;
const RECENT_MS = 7 * 24 * 3600_000;
const FOLDERS_MAX = 100;
const LOADS_MAX = 8;

type Use = Pick<Session, "directory" | "updatedAt">;

export interface Folders {
  /** Each folder's latest use, the newest first. */
  uses: Use[];
  asked: Set<string>;
  /** How many are left for the next refreshes. */
  postponed: number;
}

/** Those in `needed` are asked in any case. */
export function chooseFolders(seen: Use[], needed: string[], earlier?: Folders): Folders {
  const newestFirst = [...seen, ...(earlier?.uses ?? [])].sort((a, b) => b.updatedAt - a.updatedAt);
  const uses = [...Map.groupBy(newestFirst, (use) => use.directory).values()].flatMap((each) => each.slice(0, 1));
  // Counted from the latest use, since the server's clock need not agree with ours.
  const recentSince = (uses[0]?.updatedAt ?? 0) - RECENT_MS;
  const wanted = uses
    .filter(({ updatedAt }, index) => index < LAST_USED || updatedAt >= recentSince)
    .slice(0, FOLDERS_MAX)
    .map(({ directory }) => directory);
  const unloaded = wanted.filter((folder) => !earlier?.asked.has(folder) && !needed.includes(folder));
  const postponed = unloaded.slice(LOADS_MAX);
  const asked = new Set([...wanted.filter((folder) => !postponed.includes(folder)), ...needed]);
  return { uses, asked, postponed: postponed.length };
}

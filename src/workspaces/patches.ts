// Changes as a list of files and a unified diff of bounded size.
import { type FileSummary, headersOf, parseFile } from "../base/patch.ts";
import { plural } from "../base/text.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { git, gitEnded, startGit } from "./snapshots/git.ts";
import type { Snapshots } from "./snapshots/snapshots.ts";
import { type Change, kindOf, sideOf } from "./snapshots/versions.ts";

const PATCH_CHARS_MAX = 4_000_000;
/** What is left of a file that is cut. The second is for when there are too many such files for the first. */
const KEPT_CHARS = [20_000, 0];

export interface ChangedFile extends FileSummary {
  /** The patch has only the start of it. */
  truncated?: true;
}

/** One file's patch, of which only the start may be held. */
class Piece {
  text = "";
  private readonly dropped = { lines: 0, added: 0, removed: 0 };

  /** Takes whole lines. */
  append(lines: string): void {
    if (this.dropped.lines > 0) this.drop(lines);
    else this.text += lines;
  }

  /** Keeps the headers, and the whole lines that fit in `keptChars`. */
  cut(keptChars: number): void {
    const start = headersOf(this.text).length;
    const end = Math.max(start, this.text.lastIndexOf("\n", start + keptChars) + 1);
    this.drop(this.text.slice(end));
    // A slice would keep the whole string in memory.
    this.text = Buffer.from(this.text.slice(0, end)).toString();
  }

  get shown(): string {
    const { lines } = this.dropped;
    return lines > 0 ? `${this.text}[Cut short: ${plural(lines, "more line")}]\n` : this.text;
  }

  get summary(): ChangedFile {
    const { lines: _, added, removed, ...rest } = parseFile(this.text);
    const { dropped } = this;
    const truncated = dropped.lines > 0 || undefined;
    return { ...rest, added: added + dropped.added, removed: removed + dropped.removed, truncated };
  }

  private drop(lines: string): void {
    for (let at = 0; at < lines.length; at = lines.indexOf("\n", at) + 1 || lines.length) {
      this.dropped.lines++;
      if (lines[at] === "+") this.dropped.added++;
      if (lines[at] === "-") this.dropped.removed++;
    }
  }
}

/** Cuts the largest files first, until the whole fits. Every file keeps its headers. */
function fit(pieces: Piece[]): void {
  let total = pieces.reduce((sum, { text }) => sum + text.length, 0);
  for (const keptChars of KEPT_CHARS) {
    for (const piece of pieces.toSorted((a, b) => b.text.length - a.text.length)) {
      if (total <= PATCH_CHARS_MAX) return;
      total -= piece.text.length;
      piece.cut(keptChars);
      total += piece.text.length;
    }
  }
}

/** The arguments that compare the two sides of `changes`. Git holds several copies of a file, so a huge one is binary. */
function comparing(snapshots: Snapshots, changes: Change[]): string[] {
  const trees = [sideOf(changes, "before"), sideOf(changes, "after")].map((files) => snapshots.writeFiles(files).tree);
  return ["-c", "core.bigFileThreshold=32m", "diff-tree", "-r", "-M", ...trees];
}

/** Git's output is cut as it comes, so the memory needed does not grow with it. */
async function readPieces(snapshots: Snapshots, changes: Change[]): Promise<Piece[]> {
  const child = startGit(snapshots.objects.repository, [...comparing(snapshots, changes), "-p"], "ignore");
  const decoder = new TextDecoder();
  const pieces: Piece[] = [];
  let [unended, charsSinceFit] = ["", 0];
  for await (const chunk of child.stdout) {
    const text = decoder.decode(chunk, { stream: true });
    const end = text.lastIndexOf("\n") + 1;
    for (const lines of end > 0 ? (unended + text.slice(0, end)).split(/(?<=\n)(?=diff --git )/) : []) {
      if (lines.startsWith("diff --git ")) pieces.push(new Piece());
      pieces.at(-1)?.append(lines);
    }
    unended = end > 0 ? text.slice(end) : unended + text;
    charsSinceFit += text.length;
    if (charsSinceFit < 2 * PATCH_CHARS_MAX) continue;
    fit(pieces);
    charsSinceFit = 0;
  }
  await gitEnded(child);
  fit(pieces);
  return pieces;
}

/** A rename is one file. Git's patch does not tell of modes such as 600, so the list is made from `changes`. */
function listFiles(changes: Change[], pieces: ChangedFile[]): ChangedFile[] {
  const byPath = Map.groupBy(pieces, ({ path }) => path);
  const renamed = new Set(pieces.map(({ from }) => from));
  const versionsBefore = new Map(changes.map(({ path, before }) => [path, before]));
  return changes
    .filter(({ path, after }) => after || !renamed.has(path))
    .map((change) => {
      const { path, after } = change;
      const own = byPath.get(path) ?? [];
      const from = own[0]?.from;
      const before = versionsBefore.get(from ?? path);
      const sum = (key: "added" | "removed") => own.reduce((lines, piece) => lines + piece[key], 0);
      const isNewMode = before && after && before.mode !== after.mode;
      return {
        path,
        status: from ? "renamed" : kindOf(change),
        from,
        added: sum("added"),
        removed: sum("removed"),
        binary: own.some(({ binary }) => binary) || undefined,
        modes: isNewMode ? [before.mode.toString(8), after.mode.toString(8)] : undefined,
        lineEnds: own[0]?.lineEnds,
        truncated: own.some(({ truncated }) => truncated) || undefined,
      };
    });
}

/** Renames are found, and binary files only named. The patch is not yet safe for a terminal. */
export async function patchOf({ storage }: WorkspaceDeps, changes: Change[]) {
  const pieces = changes.length > 0 ? await readPieces(storage.snapshots, changes) : [];
  const files = listFiles(
    changes,
    pieces.map(({ summary }) => summary),
  );
  return {
    files,
    patch: pieces.map(({ shown }) => shown).join(""),
    truncated: files.some(({ truncated }) => truncated),
  };
}

/** The new path of each file that `changes` rename, by its old one. */
export async function renamesIn(snapshots: Snapshots, changes: Change[]): Promise<Map<string, string>> {
  const { added = [], deleted = [] } = Object.groupBy(changes, kindOf);
  if (added.length === 0 || deleted.length === 0) return new Map();
  const query = [...comparing(snapshots, [...added, ...deleted]), "-z", "--diff-filter=R", "--name-status"];
  const output = await git(snapshots.objects.repository, query);
  return new Map(
    [...output.matchAll(/R\d+\0([^\0]+)\0([^\0]+)\0/g)].map(([, from, to]) => [from, to] as [string, string]),
  );
}

/** How many files `patchOf` would list. */
export async function countFiles({ storage }: WorkspaceDeps, changes: Change[]): Promise<number> {
  return changes.length - (await renamesIn(storage.snapshots, changes)).size;
}

// Conflict markers. Their sides have the same names in a hand-back, in the parent's files and in every message.
import type { Snapshots } from "./snapshots.ts";
import { type Files, gitModeOf } from "./versions.ts";

/** The labels that git is given, which must name commits. */
export const GIT_LABEL = "coppice-(current|incoming)-g[0-9a-f]+";

/** A marker of ours. Format 1 left git's labels in. */
const MARKER = `^(<{7,}|>{7,}) (parent[[:space:]]*$|child [0-9a-z]+[[:space:]]*$|${GIT_LABEL}|refs/coppice/)`;

export function sidesOf(childId: string) {
  return { parent: "parent", child: `child ${childId}` };
}

export interface Labels {
  current: string;
  incoming: string;
}

/** One conflict, from its first marker to its last. */
export interface Hunk {
  path: string;
  /** Of its first marker, in the file with markers. */
  line: number;
  text: string;
}

export interface Marked {
  files: Files;
  hunks: Hunk[];
  /** The conflicts that can hold no markers: in a binary file, a link, or a file that a side deleted or renamed. */
  unmarked: string[];
}

/** Gives the markers that git has put in `conflicts` their labels. */
export async function labelMarkers(
  snapshots: Snapshots,
  merged: Files,
  conflicts: string[],
  labels: Labels,
): Promise<Marked> {
  const files = new Map(merged);
  const hunks: Hunk[] = [];
  const texts = [...merged].filter(([path, version]) => conflicts.includes(path) && gitModeOf(version) !== "120000");
  const remaining = texts.values();
  for await (const content of snapshots.objects.read(texts.map(([, { id }]) => id))) {
    const [path, version] = remaining.next().value as (typeof texts)[number];
    // Latin-1 keeps every byte, whatever the file's encoding.
    const lines = content.toString("latin1").split("\n");
    const found = relabel(lines, labels);
    if (found.length === 0) continue;
    files.set(path, { ...version, id: snapshots.objects.write("blob", Buffer.from(lines.join("\n"), "latin1")) });
    for (const { first, last } of found) {
      const text = Buffer.from(lines.slice(first, last + 1).join("\n"), "latin1").toString();
      hunks.push({ path, line: first + 1, text });
    }
  }
  const marked = new Set(hunks.map(({ path }) => path));
  return { files, hunks, unmarked: conflicts.filter((path) => !marked.has(path)) };
}

/** Changes `lines` in place, and returns where each conflict begins and ends. */
function relabel(lines: string[], labels: Labels): { first: number; last: number }[] {
  const pattern = new RegExp(`^(<{7,}|>{7,}) ${GIT_LABEL}[^\\r]*`);
  const found: { first: number; last: number }[] = [];
  let first = 0;
  for (const [at, line] of lines.entries()) {
    const [whole, marker, side] = pattern.exec(line) ?? [];
    if (!whole) continue;
    lines[at] = `${marker} ${labels[side as keyof Labels]}${line.slice(whole.length)}`;
    if (side === "current") first = at;
    else found.push({ first, last: at });
  }
  return found;
}

/** Those of `files` that still have markers of ours. */
export function markersIn(snapshots: Snapshots, files: Files): Promise<string[]> {
  return snapshots.search(files, MARKER);
}

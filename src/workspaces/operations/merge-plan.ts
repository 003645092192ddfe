// Planning a queue: each child's work is merged into what came before it. No file changes.
import { sourceOf } from "../files.ts";
import { baseSharedWith } from "../rules.ts";
import { foldersAbove } from "../snapshots/disk.ts";
import { type Hunk, sidesOf } from "../snapshots/markers.ts";
import {
  type Destination,
  type MergePlan,
  mergeWithMarkers,
  obstaclesIn,
  planOf,
  readOurs,
} from "../snapshots/merge.ts";
import type { FilesRead } from "../snapshots/read.ts";
import { type Change, difference, type Files } from "../snapshots/versions.ts";
import type { WorkingTree } from "../snapshots/working-tree.ts";
import type { Candidate } from "./merge-candidates.ts";
import type { ShownConflict } from "./merged.ts";

/** A child that goes in. */
export interface Step {
  candidate: Candidate;
  /** The files concerned, with it and all before it. */
  files: Files;
  /** What it changes in them. */
  changed: Change[];
  /** If it goes in with markers. */
  hunks?: Hunk[];
}

export interface Sequence {
  steps: Step[];
  conflicts: Map<Candidate, ShownConflict>;
}

export class QueuePlanner {
  constructor(
    private readonly into: Destination,
    private readonly ours: FilesRead,
  ) {}

  static async open(into: WorkingTree, candidates: Candidate[]): Promise<QueuePlanner> {
    const works = candidates.flatMap(({ changesFrom }) =>
      [...changesFrom].map(([base, changes]) => ({ base, changes })),
    );
    return new QueuePlanner(into, await readOurs(into, works));
  }

  /** Adds `candidates` in turn to the steps `before`. One that conflicts is passed over, unless `markers` can show how. */
  async sequence(before: Step[], candidates: Candidate[], { markers = false } = {}): Promise<Sequence> {
    const steps = [...before];
    const conflicts = new Map<Candidate, ShownConflict>();
    for (const candidate of candidates) {
      const changes = changesAfter(steps, candidate);
      const blocked = candidate.unresolved ?? this.obstacleTo(changes);
      if (blocked) {
        conflicts.set(candidate, blocked);
        continue;
      }
      const ours = steps.at(-1)?.files ?? this.ours.files;
      const { parent, child } = sidesOf(candidate.child.id);
      const merged = await mergeWithMarkers(this.into, ours, changes, { current: parent, incoming: child });
      const { files, hunks } = merged;
      const step = { candidate, files, changed: difference(ours, files) };
      const canMark = merged.unmarked.length === 0;
      if (merged.conflicts.length === 0) steps.push(step);
      else if (markers && canMark) steps.push({ ...step, hunks });
      else conflicts.set(candidate, { kind: "conflict", cause: "edits", files: merged.conflicts, hunks, canMark });
    }
    return { steps, conflicts };
  }

  /** What there is to write for `steps`. */
  planOf(steps: Step[]): MergePlan {
    return { kind: "clean", ...planOf(this.into, this.ours.files, steps.at(-1)?.files ?? this.ours.files) };
  }

  private obstacleTo(changes: Change[]): ShownConflict | undefined {
    const overlap = (a: string, b: string) => a === b || foldersAbove(a).includes(b) || foldersAbove(b).includes(a);
    const files = obstaclesIn(this.ours).filter((obstacle) => changes.some(({ path }) => overlap(path, obstacle)));
    return files.length > 0 ? { kind: "conflict", cause: "obstacle", files } : undefined;
  }
}

function changesAfter(steps: Step[], { child, changesFrom, work }: Candidate): Change[] {
  const base = steps.reduce(
    (base, step) => baseSharedWith(child, base, step.candidate.child) ?? base,
    sourceOf(child).base,
  );
  return changesFrom.get(base) ?? work.changes;
}

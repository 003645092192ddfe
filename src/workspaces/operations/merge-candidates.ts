// What each child brings to a merge, and what rules it out before anything is planned.
import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Job } from "../../core/store/jobs.ts";
import { label } from "../../core/tree/envelope.ts";
import { runningServicesOf } from "../../core/tree/services.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { sourceOf } from "../files.ts";
import { baseSharedWith, hasResolved } from "../rules.ts";
import { markersIn } from "../snapshots/markers.ts";
import type { Conflict } from "../snapshots/merge.ts";
import type { Snapshots } from "../snapshots/snapshots.ts";
import { type Change, pathsOf, sideOf, workIdOf } from "../snapshots/versions.ts";
import { findSuspectChanges } from "../suspect-changes.ts";
import { readWork, type Work } from "../worktrees.ts";

export interface Candidate {
  child: Agent;
  work: Work;
  /** Its changes from its own base, and from each that it has once a sibling in the queue is merged. */
  changesFrom: Map<string, Change[]>;
  /** Conflicts from before that it has not resolved. */
  unresolved?: Conflict;
  /** Those that run before the merge. */
  services: Job[];
}

/** Refuses if `work` is not what a person was `shown`. */
export function requireShown(child: Agent, work: Work, shown: string | undefined): void {
  if (shown === undefined || shown === workIdOf(work.changes)) return;
  const advice = "Look at its changes again, then merge.";
  throw new Refusal("work_changed", `The work of ${label(child)} has changed since you saw it. ${advice}`);
}

export async function readCandidate(deps: WorkspaceDeps, child: Agent, queue: Agent[]): Promise<Candidate> {
  const { base } = sourceOf(child);
  const work = await readWork(deps, child.id, base);
  const changesFrom = new Map([[base, work.changes]]);
  for (const shared of queue.flatMap((other) => baseSharedWith(child, base, other) ?? [])) {
    const { changes } = await deps.storage.snapshots.workBetween(shared, work.snapshot);
    const strayed = new Set(pathsOf(work.strayed));
    changesFrom.set(
      shared,
      changes.filter(({ path }) => !strayed.has(path)),
    );
  }
  const services = runningServicesOf(deps.store.read, child.id);
  return { child, work, changesFrom, services, unresolved: await unresolvedIn(deps, child, work) };
}

async function unresolvedIn(deps: WorkspaceDeps, child: Agent, work: Work): Promise<Conflict | undefined> {
  const { snapshots } = deps.storage;
  const { handedBack } = sourceOf(child);
  const hasMarkedChild = deps.store.read.agents.children(child.id).some(({ workspace }) => workspace.source?.marked);
  const marked = handedBack || hasMarkedChild ? await newMarkersIn(snapshots, work.changes) : [];
  if (marked.length > 0) return { kind: "conflict", cause: "markers", files: marked };
  if (!handedBack || hasResolved(child)) return undefined;
  // Its base has moved past the parent's version, so a merge would replace that though nobody had chosen to.
  const files = await snapshots.filesIn((await snapshots.read(work.snapshot)).tree);
  const untouched = handedBack.unmarked
    ? pathsOf(handedBack.unmarked.filter(({ path, id }) => files.get(path)?.id === id))
    : pathsOf(work.changes).filter((path) => handedBack.conflicts.includes(path));
  return untouched.length > 0 ? { kind: "conflict", cause: "undecided", files: untouched } : undefined;
}

/** Markers that a file had before, as a manual may, are no conflict. */
async function newMarkersIn(snapshots: Snapshots, changes: Change[]): Promise<string[]> {
  const ours = await markersIn(snapshots, sideOf(changes, "after"));
  return (
    await findSuspectChanges(
      snapshots,
      changes.filter(({ path }) => ours.includes(path)),
    )
  ).marked;
}

import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import * as field from "../../core/operations/fields.ts";
import { operation } from "../../core/operations/operation.ts";
import type { Agent } from "../../core/store/agents.ts";
import { resolveAddress } from "../../core/tree/addresses.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { caveatsOf, warningsOf } from "../facts.ts";
import { netChangesIn } from "../interval-changes.ts";
import { patchOf } from "../patches.ts";
import { git } from "../snapshots/git.ts";
import type { Conflict } from "../snapshots/merge.ts";
import { type Change, workIdOf } from "../snapshots/versions.ts";
import { readWork } from "../worktrees.ts";
import { type Candidate, readCandidate } from "./merge-candidates.ts";
import { previewConflict } from "./merge-preview.ts";
import { canHandBack } from "./merged.ts";
import { intervalsOf } from "./undo.ts";

export interface Review {
  id: string;
  /** `work` can be merged, `scratch` never is, and `turn` is in the user's files already. */
  kind: "work" | "scratch" | "turn";
  /** Names these changes, for the `shown` of a merge. */
  workId: string;
  /** The worktree's files now, for a later `since`. */
  snapshot?: string;
  /** Whole sentences. */
  warnings: string[];
  /** What a merge would meet now. */
  conflict?: Pick<Conflict, "cause" | "files"> & { canHandBack: boolean };
}

export function isInUsersFiles({ parentId, workspace }: Agent): boolean {
  return parentId === null && !workspace.source;
}

async function lastTurnOf(deps: WorkspaceDeps, rootId: string): Promise<Change[]> {
  for (const intervals of Map.groupBy(intervalsOf(deps.store.read, rootId), ({ turn }) => turn).values()) {
    const changes = await netChangesIn(deps, intervals);
    if (changes.length > 0) return changes;
  }
  return [];
}

/** It changes nothing, so it does not wait for other merges. */
async function conflictOf(deps: WorkspaceDeps, candidate: Candidate): Promise<Review["conflict"]> {
  const conflict = await previewConflict(deps, candidate);
  return conflict && { cause: conflict.cause, files: conflict.files, canHandBack: canHandBack(conflict) };
}

async function readReview(deps: WorkspaceDeps, agent: Agent): Promise<Review & { changes: Change[] }> {
  const about = (changes: Change[]) => ({ id: agent.id, workId: workIdOf(changes), warnings: [], changes });
  if (isInUsersFiles(agent)) return { ...about(await lastTurnOf(deps, agent.id)), kind: "turn" };
  if (deps.store.read.profiles.get(agent.profile).scratch) {
    const { changes, snapshot } = await readWork(deps, agent.id);
    return { ...about(changes), kind: "scratch", snapshot };
  }
  const candidate = await readCandidate(deps, agent, []);
  const { work } = candidate;
  const warnings = [...(await warningsOf(deps, work)), ...(await caveatsOf(deps, agent, work))];
  const conflict = work.changes.length > 0 ? await conflictOf(deps, candidate) : undefined;
  return { ...about(work.changes), kind: "work", snapshot: work.snapshot, warnings, conflict };
}

async function changesSince(deps: WorkspaceDeps, agent: Agent, since: string): Promise<Change[]> {
  const type = await git(deps.storage.snapshots.objects.repository, ["cat-file", "-t", since], { answers: [128] });
  if (type.trim() === "commit") return (await readWork(deps, agent.id, since)).changes;
  throw new Refusal("not_found", "That earlier state of its worktree is not kept. Look at all its changes instead.");
}

export const review = operation({
  summary:
    "Say what a merge of an agent's work would meet: its conflicts and warnings. It is `diff` without the files.",
  input: z.strictObject({ target: field.address }),
  query: true,
  needs: ["workspaceManager"],
  async run({ read, caller, workspaceManager }, { target }): Promise<Review> {
    const { changes: _, ...rest } = await readReview(workspaceManager.deps, resolveAddress(read, caller, target));
    return rest;
  },
});

export const diff = operation({
  summary:
    "Show the changes in an agent's worktree that are not merged. For a root that works in the user's files, show those of the last turn that changed any.",
  input: z.strictObject({
    target: field.address,
    since: z.hash("sha1").optional().describe("The `snapshot` of an earlier answer. Show only what has changed since"),
  }),
  query: true,
  needs: ["workspaceManager"],
  async run({ read, caller, workspaceManager: { deps } }, { target, since }) {
    const agent = resolveAddress(read, caller, target);
    const { changes, ...rest } = await readReview(deps, agent);
    const shown = since ? await changesSince(deps, agent, since) : changes;
    return { ...rest, ...(await patchOf(deps, shown)) };
  },
});

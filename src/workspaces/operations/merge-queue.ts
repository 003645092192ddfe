// One try at merging children into the same files: plan, check, one write for all that go in, then hand-backs.
import { join } from "node:path";
import type { Agent } from "../../core/store/agents.ts";
import type { Tables } from "../../core/store/tables.ts";
import { isBusy } from "../../core/tree/states.ts";
import type { Access } from "../../permissions/access.ts";
import { judge } from "../../permissions/judge.ts";
import { sourceOf, wasMerged } from "../files.ts";
import { write } from "../pending-writes.ts";
import { baseSharedWith } from "../rules.ts";
import type { Applied, MergePlan } from "../snapshots/merge.ts";
import { type Change, pathsOf } from "../snapshots/versions.ts";
import type { WorkingTree } from "../snapshots/working-tree.ts";
import type { BaseMove } from "../tables.ts";
import { handBackInOrder, type MergeContext } from "./hand-back.ts";
import { type Candidate, readCandidate, requireShown } from "./merge-candidates.ts";
import { checkersOf, leaveOutBreakers } from "./merge-check.ts";
import { QueuePlanner, type Step } from "./merge-plan.ts";
import { describeDryRun, describeNothing, describeStep } from "./merge-remarks.ts";
import { checkFailed, conflicted, handedBack, type Merged } from "./merged.ts";

export interface Queue {
  context: MergeContext;
  /** In order, as they were when the merge was asked for. */
  children: Agent[];
  dryRun?: boolean;
  onConflict?: "abort" | "handBack" | "markers";
  /** By child, the id of the work that a person was shown. */
  shown: Map<string, string>;
  /** The changes that a person has allowed, by `approvalKeyOf`. */
  allowed: Set<string>;
}

export function approvalKeyOf({ path, after }: Change): string {
  return `${path} ${after?.id}`;
}

export function editsOf(top: string, { changes }: MergePlan): Access[] {
  return changes.map(({ path }) => ({ kind: "edit", path: join(top, path) }));
}

/** Answers for each child, in any order. Gives back a plan instead, with nothing done, if it must be authorized first. */
export async function runQueue(queue: Queue, into: WorkingTree): Promise<Merged[] | MergePlan> {
  const { context, onConflict } = queue;
  const byUser = context.caller.kind === "user";
  const { candidates, answers, merged } = await admit(queue, into);
  const planner = await QueuePlanner.open(into, candidates);
  const first = await planner.sequence([], candidates);
  if (queue.dryRun) {
    const dry = candidates.map((each) => describeDryRun(context, each, first.conflicts.get(each)));
    return [...answers, ...(await Promise.all(dry))];
  }
  let plan = planner.planOf(first.steps);
  if (await needsAuthorizing(queue, into, plan)) return plan;

  const { breakers, ...passed } = await leaveOutBreakers({ context, into, planner, merged }, candidates, first);
  const conflicting = candidates.filter((each) => passed.conflicts.has(each));
  const marking = onConflict === "markers" && (await planner.sequence(passed.steps, conflicting, { markers: true }));
  const { steps, conflicts } = marking || passed;
  if (steps.at(-1) !== first.steps.at(-1)) {
    plan = planner.planOf(steps);
    if (await needsAuthorizing(queue, into, plan)) return plan;
  }

  context.signal.throwIfAborted();
  const applied = await land(context, into, steps, plan);
  const checks = [...new Set(checkersOf(passed.steps, merged).map(({ checkCommand }) => checkCommand))];
  const landed = steps.map((step) =>
    applied.kind === "conflict"
      ? conflicted(step.candidate.child, applied, byUser)
      : describeStep(context, into, step, passed.steps.includes(step) ? checks : []),
  );
  answers.push(
    ...(await Promise.all(landed)),
    ...[...breakers].map(([{ child }, failure]) => checkFailed(child, failure)),
  );
  if (onConflict === "handBack" && applied.kind === "applied") {
    const passedOver = [...breakers.keys()].map(({ child }) => child.id);
    return [...answers, ...(await handBackInOrder({ ...queue, into, passedOver }, conflicts))];
  }
  return [...answers, ...[...conflicts].map(([{ child }, conflict]) => conflicted(child, conflict, byUser))];
}

/** Parts the children into those that have work to plan, and the answers for the others. */
async function admit({ context, children, shown, dryRun }: Queue, into: WorkingTree) {
  const { deps } = context.workspaceManager;
  context.signal.throwIfAborted();
  const current = children.map(({ id }) => context.read.agents.get(id));
  const candidates: Candidate[] = [];
  const answers: Merged[] = [];
  const all = await Promise.all(current.map((child) => readCandidate(deps, child, current)));
  for (const candidate of all) {
    const { child, work } = candidate;
    const pending = sourceOf(child).handedBack;
    requireShown(child, work, shown.get(child.id));
    if (pending?.attempt === child.attempt && isBusy(child.state) && !dryRun)
      answers.push(handedBack(child, pending.conflicts, context.caller.kind === "user"));
    else if (work.changes.length === 0 && !candidate.unresolved)
      answers.push(await describeNothing(context, into, candidate));
    else candidates.push(candidate);
  }
  const isMerged = ({ child, work }: Candidate) => work.changes.length === 0 && wasMerged(sourceOf(child));
  return { candidates, answers, merged: all.filter(isMerged).map(({ child }) => child) };
}

/** Which files a merge edits is known only once it is planned, so it judges itself. The user is not judged. */
async function needsAuthorizing({ context: { caller }, allowed }: Queue, into: WorkingTree, plan: MergePlan) {
  if (caller.kind !== "agent" || plan.changes.length === 0) return false;
  const { action } = await judge(editsOf(into.top, plan), caller.call);
  return action === "deny" || (action === "ask" && !plan.changes.every((change) => allowed.has(approvalKeyOf(change))));
}

/** All steps are one stored write, so a crash leaves either none of them begun or all to be finished. */
async function land(context: MergeContext, into: WorkingTree, steps: Step[], plan: MergePlan): Promise<Applied> {
  const rootId = steps[0]?.candidate.child.rootId;
  if (rootId === undefined) return { kind: "applied" };
  const merged = steps.map(({ candidate, hunks }) => ({
    agentId: candidate.child.id,
    marked: hunks && [...new Set(pathsOf(hunks))],
  }));
  const byUser = context.caller.kind === "user";
  const purpose = {
    kind: "merge",
    merged,
    taken: takenBy(context.read, steps),
    files: pathsOf(plan.changes),
    byUser,
  } as const;
  const { ours, result } = plan;
  return write(context.workspaceManager.deps, context, { rootId, top: into.top, ours, result, purpose });
}

/** The bases that move: those of the merged children, and of siblings that share unmerged work with one. */
function takenBy(read: Tables, steps: Step[]): BaseMove[] {
  const merged = new Map(steps.map(({ candidate }) => [candidate.child.id, candidate]));
  const parents = new Set(steps.flatMap(({ candidate }) => candidate.child.parentId ?? []));
  const siblings = [...parents]
    .flatMap((id) => read.agents.children(id))
    .filter(({ id, workspace }) => workspace.source && !merged.has(id));
  const shared = siblings.map((sibling): BaseMove => {
    const from = sourceOf(sibling).base;
    const to = steps.reduce((base, { candidate }) => baseSharedWith(sibling, base, candidate.child) ?? base, from);
    return { agentId: sibling.id, from, to, isSibling: true };
  });
  const own = [...merged.values()].map(({ child, work }) => ({
    agentId: child.id,
    from: sourceOf(child).base,
    to: work.snapshot,
  }));
  return [...own, ...shared.filter(({ from, to }) => from !== to)];
}

import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import { authorize } from "../../core/calls/authorize.ts";
import * as field from "../../core/operations/fields.ts";
import { sharedOperation } from "../../core/operations/operation.ts";
import type { Agent } from "../../core/store/agents.ts";
import { resolveOwn } from "../../core/tree/addresses.ts";
import { label } from "../../core/tree/envelope.ts";
import { describeNoWorktree, oneMergeAtATime, ownerOf, sourceOf } from "../files.ts";
import { patchOf } from "../patches.ts";
import type { MergePlan } from "../snapshots/merge.ts";
import { freeIfDone, readWork, withFiles } from "../worktrees.ts";
import { branch } from "./branch.ts";
import { type MergeContext, TO_MERGE } from "./hand-back.ts";
import { requireShown } from "./merge-candidates.ts";
import { approvalKeyOf, editsOf, type Queue, runQueue } from "./merge-queue.ts";
import { answer, type Merged, together } from "./merged.ts";

const TARGETS_MAX = 1000;

export const merge = sharedOperation({
  summary: "Bring children's changes into your files, in order. One that conflicts or breaks a check is left out.",
  input: z.strictObject({
    target: z.union([field.address, z.array(field.address).min(1).max(TARGETS_MAX)]),
    dryRun: field.flag.describe("Show the diff"),
    onConflict: z
      .enum(["abort", "handBack", "markers"])
      .optional()
      .describe("handBack: the child resolves it; markers: you do"),
    branch: field.word.optional().describe("Make this branch instead"),
    shown: z
      .record(field.address, field.word)
      .optional()
      .describe("By target, the id of the work that `diff` gave. The merge is refused if the work is now another"),
  }),
  needs: TO_MERGE,
  async run(context, { target, ...input }): Promise<Merged> {
    const { read, caller } = context;
    const resolve = (address: string) => resolveOwn(read, caller, address);
    const children = [
      ...new Map(
        [target]
          .flat()
          .map(resolve)
          .map((child) => [child.id, child]),
      ).values(),
    ];
    const shown = new Map(Object.entries(input.shown ?? {}).map(([address, id]) => [resolve(address).id, id]));
    const [first, second] = children as [Agent, ...Agent[]];
    if (input.branch !== undefined) {
      if (second) throw new Refusal("bad_input", "A branch is made from one agent. Name only that one.");
      if (shown.has(first.id))
        requireShown(first, await readWork(context.workspaceManager.deps, first.id), shown.get(first.id));
      return branch(context, first, input.branch, input);
    }
    if (!input.dryRun) for (const child of children) requireMergeable(context, child);
    const answers = await mergeAll({ ...input, context, children, shown, allowed: new Set() });
    const inOrder = children.map(
      (child) => answers.get(child.id) ?? answer(child, "nothing", describeNoWorktree(child)),
    );
    return second ? together(inOrder, (id) => read.agents.get(id)) : (inOrder[0] as Merged);
  },
  tool: {
    name: "agent_merge",
    omit: ["branch", "shown"],
    idempotent: true,
    tell: (merged) => ({
      text: merged.patch ? `${merged.message}\n${merged.patch}` : merged.message,
      agentId: merged.id,
      ...(hasFailed(merged) && { isError: true }),
    }),
  },
});

/** One that has changed files did not fail, whoever was left out. */
function hasFailed(merged: Merged): boolean {
  const isLeftOut = ({ status }: Merged) => status === "conflict" || status === "checkFailed";
  const all = merged.children ?? [merged];
  return all.some(isLeftOut) && !all.some(({ status }) => status === "merged" || status === "markers");
}

function requireMergeable({ read }: MergeContext, child: Agent): void {
  if (!child.workspace.source || !read.profiles.get(child.profile).scratch) return;
  const advice = "Ask a general agent for the change.";
  throw new Refusal(
    "never_merged",
    `${label(child)} is of type ${child.type}, whose changes are never merged. ${advice}`,
  );
}

/** Each tree has a queue for each folder that it merges into. The deepest go first, so that their work goes on up. */
async function mergeAll(queue: Queue): Promise<Map<string, Merged>> {
  const isolated = queue.children.filter(({ workspace }) => workspace.source).toSorted((a, b) => b.depth - a.depth);
  const answers = new Map<string, Merged>();
  for (const children of Map.groupBy(isolated, (child) => `${child.rootId} ${sourceOf(child).top}`).values()) {
    for (const merged of await mergeInto({ ...queue, children })) answers.set(merged.id, merged);
  }
  return answers;
}

async function mergeInto(queue: Queue): Promise<Merged[]> {
  const { context, children, allowed } = queue;
  const { deps } = context.workspaceManager;
  const first = children[0] as Agent;
  const { top } = sourceOf(first);
  try {
    while (true) {
      const tried = await oneMergeAtATime(deps, top, () =>
        withFiles(deps, first.rootId, top, (into) => runQueue(queue, into)),
      );
      if (Array.isArray(tried)) return tried;
      // A person may take long to answer, so other merges go on meanwhile, and this one is planned again.
      await askFor(context, top, tried);
      for (const change of tried.changes) allowed.add(approvalKeyOf(change));
    }
  } finally {
    await Promise.all(children.map(({ id }) => freeIfDone(deps, id)));
    const owner = ownerOf(deps, top);
    if (owner) await freeIfDone(deps, owner.id);
  }
}

async function askFor({ caller, workspaceManager }: MergeContext, top: string, plan: MergePlan): Promise<void> {
  const preview = async () => (await patchOf(workspaceManager.deps, plan.changes)).patch;
  if (caller.kind === "agent") await authorize("agent_merge", editsOf(top, plan), caller.call, preview);
}

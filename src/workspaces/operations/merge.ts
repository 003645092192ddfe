import { join } from "node:path";
import { z } from "zod";
import { randomId } from "../../base/id.ts";
import { Refusal } from "../../base/refusal.ts";
import { loadSettings } from "../../config/settings.ts";
import { authorize } from "../../core/calls/authorize.ts";
import * as field from "../../core/operations/fields.ts";
import { sharedOperation } from "../../core/operations/operation.ts";
import type { Agent } from "../../core/store/agents.ts";
import { resolveOwn } from "../../core/tree/addresses.ts";
import { label, quote } from "../../core/tree/envelope.ts";
import { isBusy } from "../../core/tree/states.ts";
import type { Access } from "../../permissions/access.ts";
import { judge } from "../../permissions/judge.ts";
import { type Checked, runCheck, runSetup } from "../commands.ts";
import { caveatsOf } from "../facts.ts";
import { describeNoWorktree, oneMergeAtATime, ownerOf, sourceOf } from "../files.ts";
import { write } from "../pending-writes.ts";
import { named } from "../rules.ts";
import { applyChanges, type Conflict, type MergePlan, markersLeft, planMerge } from "../snapshots/merge.ts";
import { type Change, pathsOf } from "../snapshots/versions.ts";
import type { WorkingTree } from "../snapshots/working-tree.ts";
import { copyOf, freeIfDone, readWork, type Work, withFiles } from "../worktrees.ts";
import { branch } from "./branch.ts";
import { patchOf } from "./diff.ts";
import type { MergeContext } from "./hand-back.ts";
import { handBack, TO_MERGE } from "./hand-back.ts";
import { answer, canHandBack, conflicted, handedBack, listed, type Merged } from "./merged.ts";

interface Options {
  dryRun?: boolean;
  onConflict?: "abort" | "handBack";
}

/** One try at a merge. */
interface Attempt extends Options {
  context: MergeContext;
  child: Agent;
  into: WorkingTree;
  /** The changes that have been allowed, each as its path and content. */
  allowed: Set<string>;
}

export const merge = sharedOperation({
  summary: "Bring a child's changes into your files. A conflict changes nothing.",
  input: z.strictObject({
    target: field.address,
    dryRun: field.flag.describe("Show the diff"),
    onConflict: z.enum(["abort", "handBack"]).optional().describe("handBack: the child resolves it"),
    branch: field.word.optional().describe("Make this branch instead"),
  }),
  needs: TO_MERGE,
  async run(context, input): Promise<Merged> {
    const child = resolveOwn(context.read, context.caller, input.target);
    if (input.branch !== undefined) return branch(context, child, input.branch, input);
    if (!child.workspace.source) return answer(child, "nothing", describeNoWorktree(child));
    if (context.read.profiles.get(child.profile).scratch && !input.dryRun) {
      const advice = "Ask a general agent for the change.";
      throw new Refusal(
        "never_merged",
        `${label(child)} is of type ${child.type}, whose changes are never merged. ${advice}`,
      );
    }
    return mergeChild(context, child, input);
  },
  tool: {
    name: "agent_merge",
    omit: ["branch"],
    idempotent: true,
    tell: ({ id, status, message, patch }) => ({
      text: patch ? `${message}\n${patch}` : message,
      agentId: id,
      ...((status === "conflict" || status === "checkFailed") && { isError: true }),
    }),
  },
});

async function mergeChild(context: MergeContext, { id, rootId }: Agent, options: Options): Promise<Merged> {
  const { read } = context;
  const { deps } = context.workspaceManager;
  const { top } = sourceOf(read.agents.get(id));
  const owner = ownerOf(deps, top);
  const allowed = new Set<string>();
  const tryOnce = (into: WorkingTree) => attempt({ ...options, context, child: read.agents.get(id), into, allowed });
  try {
    while (true) {
      const tried = await oneMergeAtATime(deps, top, () => withFiles(deps, rootId, top, tryOnce));
      if ("status" in tried) return tried;
      // A person may take long to answer, so other merges go on meanwhile, and this one is planned again.
      await askFor(context, top, tried);
      for (const change of tried.changes) allowed.add(keyOf(change));
    }
  } finally {
    for (const each of owner ? [id, owner.id] : [id]) await freeIfDone(deps, each);
  }
}

function keyOf({ path, after }: Change): string {
  return `${path} ${after?.id}`;
}

/** Gives back the plan if a person must be asked about it first. */
async function attempt(at: Attempt): Promise<Merged | MergePlan> {
  const { context, child, into, allowed } = at;
  const byUser = context.caller.kind === "user";
  context.signal.throwIfAborted();
  const { start, base, handedBack: pending } = sourceOf(child);
  // A conflict in a binary or deleted file leaves no marker to stop the merge.
  if (pending?.attempt === child.attempt && isBusy(child.state) && !at.dryRun)
    return handedBack(child, pending.conflicts, byUser);
  const work = await readWork(context.workspaceManager.deps, child.id, base);
  if (work.changes.length === 0) {
    const why = base === start ? "it has changed no file" : "all that it changed is merged already";
    return answer(child, "nothing", `${label(child)} has nothing to merge: ${why}.${await remarks(at, work)}`);
  }
  const plan = await planFor(at, work);
  if (at.dryRun) return dryRun(at, work, plan.kind === "conflict" ? plan.files : []);
  if (plan.kind === "conflict") {
    const handsBack = at.onConflict === "handBack" && canHandBack(plan);
    return handsBack ? handBack(context, child, into, plan) : conflicted(child, plan, byUser);
  }
  // Which files a merge edits is known only once it is planned, so it judges itself. The user is not judged.
  if (context.caller.kind === "agent") {
    const { action } = await judge(editsOf(into.top, plan), context.caller.call);
    const isAllowed = plan.changes.every((change) => allowed.has(keyOf(change)));
    if (action === "deny" || (action === "ask" && !isAllowed)) return plan;
  }
  const checked = child.checkCommand && plan.changes.length > 0 && (await check(at, child.checkCommand, plan));
  if (checked && !checked.passed) {
    const message = `The check ${quote(checked.command)} fails once ${label(child)} is merged, so nothing was changed.`;
    return answer(child, "checkFailed", `${message}\n${checked.output}`);
  }
  context.signal.throwIfAborted();
  const files = pathsOf(plan.changes);
  const purpose = {
    kind: "merge",
    taken: { agentId: child.id, from: base, to: work.snapshot },
    files,
    byUser,
  } as const;
  const applied = await write(context.workspaceManager.deps, context, {
    rootId: child.rootId,
    top: into.top,
    ours: plan.ours,
    result: plan.result,
    purpose,
  });
  if (applied.kind === "conflict") return conflicted(child, applied, byUser);
  if (files.length === 0)
    return answer(child, "nothing", `The changes of ${label(child)} are there already.${await remarks(at, work)}`);
  const message = `Merged ${label(child)}, changing ${listed(files)}.${checked ? " The check passed." : ""}${await remarks(at, work)}`;
  return answer(child, "merged", message, { files });
}

async function planFor({ child, into }: Attempt, { changes }: Work): Promise<MergePlan | Conflict> {
  const { base, handedBack } = sourceOf(child);
  const marked = handedBack ? await markersLeft(into, changes) : [];
  return marked.length > 0
    ? { kind: "conflict", cause: "markers", files: marked }
    : planMerge(into, [{ base, changes }]);
}

async function dryRun({ context, child }: Attempt, { changes }: Work, conflicts: string[]): Promise<Merged> {
  const { patch, truncated } = await patchOf(context.workspaceManager.deps, changes);
  const files = pathsOf(changes);
  const verdict = conflicts.length > 0 ? `It would conflict in ${named(conflicts)}.` : "It would merge cleanly.";
  const message = `${label(child)} changed ${listed(files)}. ${verdict}${truncated ? " The diff is cut short." : ""}`;
  return answer(child, "dryRun", message, { files, conflicts, patch });
}

/** What the caller must know besides, each sentence with a space before it. */
async function remarks({ context, child, into }: Attempt, work: Work): Promise<string> {
  const { deps } = context.workspaceManager;
  const owner = context.caller.kind === "user" && work.changes.length > 0 ? ownerOf(deps, into.top) : undefined;
  return [
    ...(await caveatsOf(deps, child, work)).map((caveat) => ` ${caveat}`),
    isBusy(child.state) && " It is still working, so merge again when it ends.",
    owner && ` The work is now in the worktree of ${label(owner)}; \`coppice merge ${owner.id}\` takes it from there.`,
  ]
    .filter(Boolean)
    .join("");
}

/** Runs a check in a copy of the files as `plan` would leave them. */
async function check({ context, child, into }: Attempt, command: string, plan: MergePlan): Promise<Checked> {
  const { deps } = context.workspaceManager;
  const { setup } = loadSettings(context.environments.lookupOf(child.rootId));
  const scratch = deps.storage.worktree(deps.storage.topOf(`check-${randomId()}`, child.workspace.checkout));
  const contextNow = () => context.workspaceManager.checkContext(child, scratch.top, context);
  try {
    await copyOf(deps, into, { ...child.workspace, root: scratch.top });
    const files = await scratch.open(scratch, into.env);
    const applied = files && (await applyChanges(files, plan.changes));
    if (applied?.kind !== "applied")
      return { command, passed: false, output: "The files changed meanwhile. Merge again." };
    if (setup) await runSetup(setup, contextNow());
    return await runCheck(command, contextNow());
  } finally {
    await deps.storage.delete(scratch);
  }
}

function editsOf(top: string, { changes }: MergePlan): Access[] {
  return changes.map(({ path }) => ({ kind: "edit", path: join(top, path) }));
}

async function askFor({ caller, workspaceManager }: MergeContext, top: string, plan: MergePlan): Promise<void> {
  const preview = async () => (await patchOf(workspaceManager.deps, plan.changes)).patch;
  if (caller.kind === "agent") await authorize("agent_merge", editsOf(top, plan), caller.call, preview);
}

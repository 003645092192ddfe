// The answers of a merge that take a look at the work.
import { firstOf } from "../../base/text.ts";
import { label, quoteCommand } from "../../core/tree/envelope.ts";
import { isBusy } from "../../core/tree/states.ts";
import { caveatsOf, nameChanges } from "../facts.ts";
import { ownerOf, sourceOf, wasMerged } from "../files.ts";
import { dependencyNote } from "../manifests.ts";
import { patchOf } from "../patches.ts";
import { named } from "../rules.ts";
import { markersIn } from "../snapshots/markers.ts";
import { readFiles } from "../snapshots/read.ts";
import { type Change, pathsOf } from "../snapshots/versions.ts";
import type { WorkingTree } from "../snapshots/working-tree.ts";
import type { MergeContext } from "./hand-back.ts";
import type { Candidate } from "./merge-candidates.ts";
import type { Step } from "./merge-plan.ts";
import { answer, describeHunks, listed, type Merged, type ShownConflict } from "./merged.ts";

export async function describeStep(
  context: MergeContext,
  into: WorkingTree,
  step: Step,
  checks: string[],
): Promise<Merged> {
  const { candidate, changed, hunks } = step;
  const files = pathsOf(changed);
  const { child } = candidate;
  const reminders = dependencyNote(files) + serviceNote(context, candidate);
  const besides = reminders + (await remarks(context, into, candidate));
  if (files.length === 0)
    return answer(child, "nothing", `The changes of ${label(child)} are there already.${besides}`);
  const merged = `Merged ${label(child)}, changing ${await describeChanges(context, changed)}`;
  if (!hunks) {
    const message = `${merged}${describePassed(checks)}${besides}`;
    return answer(child, "merged", message, { files, reminders: reminders.trim() || undefined });
  }
  const conflicts = [...new Set(pathsOf(hunks))];
  const next = `Resolve the conflict markers in ${named(conflicts)}, then test: no check has run on this.`;
  return answer(child, "markers", `${merged} ${next}${besides}${describeHunks(hunks)}`, { files, conflicts });
}

/** With a space before it. */
function describePassed(checks: string[]): string {
  if (checks.length === 0) return "";
  return ` The ${checks.length > 1 ? "checks" : "check"} ${firstOf(checks, 3, quoteCommand)} passed.`;
}

export async function describeNothing(context: MergeContext, into: WorkingTree, candidate: Candidate): Promise<Merged> {
  const { child } = candidate;
  const { marked } = sourceOf(child);
  // A merge that is repeated after a crash must still tell of its markers.
  const conflicts = marked
    ? await markersIn(into.snapshots, (await readFiles(into.snapshots, into.top, marked)).files)
    : [];
  if (conflicts.length > 0) {
    const message = `${label(child)} is merged. Resolve the conflict markers in ${named(conflicts)}, then test.`;
    return answer(child, "markers", message, { conflicts });
  }
  const why = wasMerged(sourceOf(child)) ? "all that it changed is merged already" : "it has changed no file";
  return answer(
    child,
    "nothing",
    `${label(child)} has nothing to merge: ${why}.${await remarks(context, into, candidate)}`,
  );
}

export async function describeDryRun(
  context: MergeContext,
  { child, work }: Candidate,
  conflict?: ShownConflict,
): Promise<Merged> {
  const { patch, truncated } = await patchOf(context.workspaceManager.deps, work.changes);
  const files = pathsOf(work.changes);
  const verdict = conflict ? `It would conflict in ${named(conflict.files)}.` : "It would merge cleanly.";
  const message = `${label(child)} changed ${await describeChanges(context, work.changes)} ${verdict}${truncated ? " Its largest files are cut short." : ""}`;
  return answer(child, "dryRun", message + describeHunks(conflict?.hunks), {
    files,
    conflicts: conflict?.files ?? [],
    patch,
  });
}

/** Its outcome gave a link, which no longer answers. */
function serviceNote({ workspaceManager }: MergeContext, { services }: Candidate): string {
  const ended = services.filter(({ id }) => !workspaceManager.deps.store.read.jobs.find(id));
  return ended
    .map(({ command }) => ` Its service ${quoteCommand(command)} was ended, so run the app from the merged files.`)
    .join("");
}

/** It ends the sentence. */
async function describeChanges({ workspaceManager }: MergeContext, changes: Change[]): Promise<string> {
  const { files, renames } = await nameChanges(workspaceManager.deps, changes);
  return [`${listed(files)}.`, ...renames].join(" ");
}

/** What the caller must know besides, each sentence with a space before it. */
async function remarks(context: MergeContext, into: WorkingTree, { child, work }: Candidate): Promise<string> {
  const { deps } = context.workspaceManager;
  const owner = context.caller.kind === "user" && work.changes.length > 0 ? ownerOf(deps, into.top) : undefined;
  const unmarked = pathsOf(sourceOf(child).handedBack?.unmarked ?? []);
  const replaced = pathsOf(work.changes).filter((path) => unmarked.includes(path));
  return [
    ...(await caveatsOf(deps, child, work)).map((caveat) => ` ${caveat}`),
    replaced.length > 0 && ` It settled the conflict in ${named(replaced, 5)} with a version of its own.`,
    isBusy(child.state) && " It is still working, so merge again when it ends.",
    owner && ` The work is now in the worktree of ${label(owner)}; \`coppice merge ${owner.id}\` takes it from there.`,
  ]
    .filter(Boolean)
    .join("");
}

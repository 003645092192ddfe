// Starting a child from a sibling's unmerged work.
import type { Profile } from "../base/profile.ts";
import { Refusal } from "../base/refusal.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Source } from "../core/store/workspace.ts";
import type { Placed, Placement } from "../core/supervisor/workspace-provider.ts";
import { label } from "../core/tree/envelope.ts";
import { isBusy } from "../core/tree/states.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { sourceOf } from "./files.ts";
import { hasResolved, named } from "./rules.ts";
import { pathsOf } from "./snapshots/versions.ts";

/** Whether `from` has files of its own to start from. Refuses one whose work a child of the files at `top` cannot have. */
export function canStartFrom(
  from: Agent,
  theirs: Profile,
  top: string,
  { isolation, directory }: Placement,
  writes: boolean,
): boolean {
  const refusal = (message: string) => new Refusal("bad_input", message);
  if (directory !== undefined || isolation === "none")
    throw refusal("from gives the child a worktree, so leave out directory and isolation.");
  const { source, root } = from.workspace;
  if ((source?.top ?? root) !== top)
    throw refusal(`${label(from)} works in another folder than yours. Leave out from.`);
  if (source && writes && theirs.scratch)
    throw refusal(
      `${label(from)} is of type ${from.type}, whose changes are never merged. Name the child that it looked at.`,
    );
  if (source?.handedBack && writes && !hasResolved(from))
    throw refusal(`${label(from)} has conflicts to resolve. Start from it once it has.`);
  return source !== undefined;
}

/** Completes a worktree that is a copy of the one of `from`. A writer's merge then brings the work of both. */
export async function buildOn(deps: WorkspaceDeps, from: Agent, placed: Placed, writes: boolean): Promise<Placed> {
  const { top, start, base, builtOn = [] } = sourceOf(from);
  const snapshot = placed.workspace.source?.start;
  if (!snapshot)
    throw new Refusal("cannot_save", `The files of ${label(from)} cannot be copied. Merge its work first.`);
  const earlier = builtOn.some((part) => part.snapshot === base) ? builtOn : [{ snapshot: base }];
  const source: Source = writes
    ? { top, start, base, builtOn: [...earlier, { agentId: from.id, snapshot }] }
    : { top, start: snapshot, base: snapshot };
  const files = pathsOf((await deps.storage.snapshots.workBetween(base, snapshot)).changes);
  const notes = [
    placed.note,
    files.length === 0 && `${label(from)} has no unmerged work.`,
    isBusy(from.state) && `${label(from)} is still working, and its later changes will not be there.`,
  ];
  return {
    workspace: { ...placed.workspace, source },
    note: notes.filter(Boolean).join(" ") || undefined,
    briefing:
      files.length > 0
        ? `Your files include the unmerged work of ${label(from)}, which changed ${named(files)}.`
        : undefined,
  };
}

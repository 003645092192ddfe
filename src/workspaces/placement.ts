// Where a new agent works, and what it may edit there.

import type { Env } from "../base/env.ts";
import { entryAt, fromFolder, isInside, targetAt } from "../base/files.ts";
import type { Profile } from "../base/profile.ts";
import { Refusal } from "../base/refusal.ts";
import { isOffered } from "../core/calls/toolbox.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Workspace } from "../core/store/workspace.ts";
import type { Placed, Placement } from "../core/supervisor/workspace-provider.ts";
import { quote } from "../core/tree/envelope.ts";
import { authorityOf } from "../core/tree/profiles.ts";
import { resolveLinks } from "../host/local/links.ts";
import type { Access } from "../permissions/access.ts";
import { deniesAll } from "../permissions/judge.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { describeLeftOut, findFiles, isWorktree, twinOf } from "./files.ts";
import { isIgnored, takeSnapshot, WORKTREES, worktreeOf } from "./git/index.ts";
import { findWorkingTree } from "./git/working-tree.ts";

const WRITING_TOOLS = ["write", "edit", "bash", "agent_merge"];

/** Whether anything that it writes could stay. */
function canWrite(parent: Agent, profile: Profile): boolean {
  if (profile.scratch || deniesAll(authorityOf(profile), "edit")) return false;
  return (
    profile.acp !== undefined || WRITING_TOOLS.some((tool) => isOffered(tool, { depth: parent.depth + 1 }, profile))
  );
}

function locate(parent: Agent, path: string): string {
  return resolveLinks(fromFolder(parent.workspace.directory, path));
}

function isOwn({ root }: Workspace, path: string): boolean {
  return isInside(path, root) && !isInside(path, `${root}/${WORKTREES}`);
}

/** A folder outside the parent's workspace becomes the child's own, so the parent must be allowed what the child will be. */
export function accessTo(directory: string, parent: Agent, profile: Profile): Access {
  const path = locate(parent, directory);
  return { kind: !isOwn(parent.workspace, path) && canWrite(parent, profile) ? "edit" : "read", path };
}

export async function placeRoot(folder: string, env: Env, placement: Placement): Promise<Placed> {
  const found = findWorkingTree(folder, env);
  const { top: root = folder, checkout = folder } = found?.workspace ?? {};
  const shared: Workspace = { kind: "shared", directory: folder, root, checkout, unmerged: 0 };
  if (placement.isolation !== "worktree" && !placement.profile.scratch) return { workspace: shared };
  return isolate(found, shared, shared, placement);
}

export async function placeChild(deps: WorkspaceDeps, parent: Agent, placement: Placement): Promise<Placed> {
  const { profile, isolation, directory } = placement;
  const writes = canWrite(parent, profile);
  const shared = share(parent, placement, writes);
  const isolates = isolation ? isolation === "worktree" : writes && directory === undefined;
  if (!isolates && !profile.scratch) return { workspace: shared };
  return isolate(findFiles(deps, parent.rootId, shared.directory), shared, parent.workspace, placement);
}

/** Gives a worktree of the files that were `found` in place of `shared`, if they can have one. `above` is where it is started from. */
async function isolate(
  found: ReturnType<typeof findWorkingTree>,
  shared: Workspace,
  above: Workspace,
  { id, profile }: Placement,
): Promise<Placed> {
  // Of another repository, a scratch child has been judged only for reading.
  const isBarred = profile.scratch && found?.workspace.checkout !== shared.checkout;
  if (!found || isBarred || (await isIgnored(found.workspace, found.subfolder))) {
    // It is told that its changes are thrown away, and here they would not be.
    if (profile.scratch)
      return { workspace: { ...shared, paths: [] }, note: "It has no worktree there, so it cannot edit." };
    return { workspace: shared, note: "Outside git it has no worktree: it edits your files, with nothing to merge." };
  }
  const { top, checkout } = found.workspace;
  const { commit, leftOut } = await takeSnapshot(found.workspace);
  const root = worktreeOf(found.workspace, id).top;
  const isThrownAway = profile.scratch && shared.root !== above.root;
  const paths = isThrownAway ? undefined : (shared.paths ?? (isInside(top, shared.root) ? undefined : [shared.root]));
  const { rulesFrom } = shared;
  const workspace: Workspace = {
    kind: "worktree",
    directory: twinOf(shared.directory, top, root),
    root,
    checkout,
    paths: paths?.flatMap((path) => (isInside(top, path) ? root : isInside(path, top) ? twinOf(path, top, root) : [])),
    rulesFrom: rulesFrom && isInside(rulesFrom, top) ? twinOf(rulesFrom, top, root) : rulesFrom,
    unmerged: 0,
    source: { top, start: commit, base: commit },
  };
  return { workspace, note: leftOut.length > 0 ? `Its worktree lacks ${describeLeftOut(leftOut)}.` : undefined };
}

/** The workspace of a child with no worktree of its own. */
function share(parent: Agent, placement: Placement, writes: boolean): Workspace {
  const above = parent.workspace;
  const directory = placement.directory === undefined ? above.directory : locate(parent, placement.directory);
  if (placement.directory !== undefined && !targetAt(directory)?.isDirectory()) {
    throw new Refusal("no_folder", `${directory} is not a folder. Give one that exists, or leave out directory.`);
  }
  const rulesFrom = above.rulesFrom ?? (directory === above.directory ? undefined : above.directory);
  const shared = { kind: "shared", directory, checkout: above.checkout, rulesFrom, unmerged: 0 } as const;
  if (isOwn(above, directory)) {
    return { ...shared, root: above.root, paths: narrow(parent, placement.paths, above.root, above.paths) };
  }
  const root = worktreeAround(directory) ?? directory;
  // It has been judged only for reading there, and may yet start a writer or leave plan mode.
  if (!writes) return { ...shared, root, paths: [] };
  if (above.paths || isWorktree(above.root) || isWorktree(root)) {
    const advice = "A child that can edit must stay inside it. Leave out directory, or start a read-only type.";
    throw new Refusal("outside_workspace", `${directory} is outside your workspace. ${advice}`);
  }
  return { ...shared, root, paths: narrow(parent, placement.paths, root, undefined) };
}

function worktreeAround(path: string): string | undefined {
  return new RegExp(`^.*?/${RegExp.escape(WORKTREES)}/[^/]+`).exec(path)?.[0];
}

/** What both the parent's `allowed` paths and the `asked` ones cover. */
function narrow(parent: Agent, asked: string[] | undefined, root: string, allowed: string[] | undefined) {
  if (!asked) return allowed;
  return asked.flatMap((given) => {
    const path = locate(parent, given);
    if (/[*?]/.test(given) && !entryAt(path)) {
      throw new Refusal(
        "bad_paths",
        `paths takes files and folders, not patterns like ${quote(given)}. Name the folder.`,
      );
    }
    const bounds = allowed ?? [root];
    const kept = bounds.some((bound) => isInside(path, bound))
      ? [path]
      : bounds.filter((bound) => isInside(bound, path));
    if (kept.length > 0) return kept;
    const within = bounds.join(", ") || "nothing";
    throw new Refusal("bad_paths", `You cannot grant ${path}. A child's paths must lie within: ${within}.`);
  });
}

// Where a new agent works, and what it may edit there.

import { tmpdir } from "node:os";
import type { Env } from "../base/env.ts";
import { entryAt, fromFolder, isInside, targetAt, twinOf } from "../base/files.ts";
import type { Profile } from "../base/profile.ts";
import { hasCode, messageOf, Refusal } from "../base/refusal.ts";
import { isOffered } from "../core/calls/toolbox.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Workspace } from "../core/store/workspace.ts";
import type { Placed, Placement } from "../core/supervisor/workspace-provider.ts";
import { quote } from "../core/tree/envelope.ts";
import { authorityOf } from "../core/tree/profiles.ts";
import { checkGit } from "../host/local/git/version.ts";
import { resolveLinks } from "../host/local/links.ts";
import type { Access } from "../permissions/access.ts";
import { deniesAll } from "../permissions/judge.ts";
import { inOwnFiles, worktreeAround } from "../permissions/paths.ts";
import { hasSandbox } from "../permissions/sandbox.ts";
import { buildOn, canStartFrom } from "./built-on.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { describeSkipped, holdsUserHome, isWorktree, ownerOf, projectAround } from "./files.ts";
import { foldersAsked, foldersOfChild } from "./folders.ts";
import { noteProject } from "./moves.ts";
import { copyOf, withFiles } from "./worktrees.ts";

const WRITING_TOOLS = ["write", "edit", "bash", "agent_merge"];

/** Whether anything that it writes could stay. */
function canWrite(parent: Agent, profile: Profile): boolean {
  if (profile.scratch || deniesAll(authorityOf(profile), "edit")) return false;
  return (
    profile.acp !== undefined || WRITING_TOOLS.some((tool) => isOffered(tool, { depth: parent.depth + 1 }, profile))
  );
}

function wantsWorktree(parent: Agent, { profile, isolation, directory, from }: Omit<Placement, "id">): boolean {
  const isolates = isolation ? isolation === "worktree" : canWrite(parent, profile) && directory === undefined;
  return isolates || profile.scratch || from !== undefined;
}

export function isSelfContained(parent: Agent, placement: Omit<Placement, "id">): boolean {
  return wantsWorktree(parent, placement) && !placement.folders?.length && !parent.workspace.folders;
}

function locate(deps: WorkspaceDeps, { workspace: { directory, root, checkout } }: Agent, path: string): string {
  const scope = { root, checkout, home: deps.home, isolated: isWorktree(deps, root) };
  return resolveLinks(inOwnFiles(fromFolder(directory, path), scope));
}

/** A folder outside the parent's workspace becomes the child's own, so the parent must be allowed what the child will be. */
export function accessTo(deps: WorkspaceDeps, directory: string, parent: Agent, profile: Profile): Access {
  const path = locate(deps, parent, directory);
  return { kind: !isInside(path, parent.workspace.root) && canWrite(parent, profile) ? "edit" : "read", path };
}

/** `paths` are all that a child may edit, so one that has any only reads its other folders. */
function editsFolders(parent: Agent, { profile, paths }: Omit<Placement, "id">): boolean {
  return canWrite(parent, profile) && !paths && !parent.workspace.paths;
}

function requireFoldersHere({ host, folders }: Pick<Placement, "host" | "folders">): void {
  if (host === undefined || !folders?.length) return;
  throw new Refusal("bad_input", `The host ${host} has only the child's worktree. Leave out folders or host.`);
}

/** It refuses what could never be given, so that nobody is asked about that. */
export function accessesToFolders(parent: Agent, placement: Omit<Placement, "id">): Access[] {
  requireFoldersHere(placement);
  return foldersAsked(parent.workspace, placement.folders ?? [], editsFolders(parent, placement)).flatMap(
    ({ path, mayEdit }): Access[] => [{ kind: "read", path }, ...(mayEdit ? [{ kind: "edit", path } as const] : [])],
  );
}

export async function placeRoot(deps: WorkspaceDeps, folder: string, env: Env, placement: Placement): Promise<Placed> {
  const root = await projectAround(folder, env);
  noteProject(deps, root);
  const shared: Workspace = { kind: "shared", directory: folder, root, checkout: root, unmerged: 0 };
  const isolates = placement.isolation === "worktree" || placement.profile.scratch || placement.host !== undefined;
  if (!isolates) return { workspace: shared };
  return isolate(deps, { top: root, env, shared, above: shared }, placement);
}

export async function placeChild(deps: WorkspaceDeps, parent: Agent, placement: Placement): Promise<Placed> {
  requireFoldersHere(placement);
  const granted = foldersOfChild(parent.workspace, placement.folders ?? [], editsFolders(parent, placement));
  const folders = placement.host === undefined ? granted : undefined;
  const placed = await placeFiles(deps, parent, placement);
  return { ...placed, workspace: { ...placed.workspace, folders } };
}

async function placeFiles(deps: WorkspaceDeps, parent: Agent, placement: Placement): Promise<Placed> {
  const { profile, isolation, directory, from, host } = placement;
  const above = parent.workspace;
  const writes = canWrite(parent, profile);
  const other = directory && ownerOf(deps, worktreeAround(locate(deps, parent, directory), deps) ?? "");
  // Another agent's worktree may have been freed, or not be mounted.
  const shared = other
    ? await withFiles(deps, other.rootId, other.workspace.root, async () => share(deps, parent, placement, writes))
    : share(deps, parent, placement, writes);
  if (above.host !== undefined && shared.root !== above.root) {
    throw new Refusal(
      "outside_workspace",
      `The host ${above.host} has only your worktree. Name a directory inside it.`,
    );
  }
  const canShare = shared.host === host;
  if (canShare && !wantsWorktree(parent, placement)) return { workspace: shared };
  if (!canShare && isolation === "none") {
    throw new Refusal("bad_input", "Files cannot be shared between hosts. Leave out isolation, or use your own host.");
  }
  const env = deps.environments.programEnvOf(parent.rootId);
  const top = isWorktree(deps, shared.root) ? shared.root : await projectAround(shared.root, env);
  if (from && canStartFrom(from, deps.store.read.profiles.get(from.profile), top, placement, writes)) {
    const copied = await isolate(deps, { top, env, shared, above, content: from.workspace.root }, placement);
    return buildOn(deps, from, copied, writes);
  }
  return isolate(deps, { top, env, shared, above }, placement);
}

/** The files at `top`, which hold `shared`. `above` is where the agent is started from. */
interface Original {
  top: string;
  env: Env;
  shared: Workspace;
  above: Workspace;
  /** The top of the files to copy in their place. */
  content?: string;
}

/** Gives a worktree in place of `shared`, if its files can have one. */
async function isolate(deps: WorkspaceDeps, original: Original, { id, profile, host }: Placement): Promise<Placed> {
  const { top, env, shared, above, content = top } = original;
  const checkout = ownerOf(deps, top)?.workspace.checkout ?? top;
  const without = (why: string): Placed => {
    if (shared.host !== host) {
      throw new Refusal("no_worktree", `To work on another host it needs a worktree, and can have none there. ${why}`);
    }
    // It is told that its changes are thrown away, and here they would not be.
    return profile.scratch
      ? { workspace: { ...shared, paths: [] }, note: "It has no worktree there, so it cannot edit." }
      : { workspace: shared, note: `It has no worktree, so it edits your files, with nothing to merge. ${why}` };
  };
  // Of another project, a scratch child has been judged only for reading.
  if (profile.scratch && checkout !== above.checkout) return without("");
  if (holdsUserHome(checkout, env)) return without("A folder that holds your home is never copied.");

  // Or the agent would do all its work, and only the merge would fail.
  const { problem } = await checkGit(env);
  if (problem) throw new Refusal("git_missing", `${problem} Until then, agents can work only without a worktree.`);

  const root = deps.storage.topOf(id, checkout);
  const mountedAt = host === undefined ? await mountPointFor(deps, checkout, profile) : undefined;
  const made = await copyOf(deps, { top: content, env }, { root, checkout, mountedAt }).catch((error) => {
    if (hasCode(error, "cannot_save")) return messageOf(error);
    throw error;
  });
  if (typeof made === "string") return without(made);
  const isThrownAway = profile.scratch && shared.root !== above.root;
  const paths = isThrownAway ? undefined : (shared.paths ?? (isInside(top, shared.root) ? undefined : [shared.root]));
  const inCopy = (path: string) => (isInside(path, top) ? twinOf(path, top, root) : undefined);
  const workspace: Workspace = {
    kind: "worktree",
    directory: twinOf(shared.directory, top, root),
    root,
    checkout,
    mountedAt,
    host,
    paths: paths?.flatMap((path) => (isInside(top, path) ? root : (inCopy(path) ?? []))),
    rulesFrom: shared.rulesFrom && (inCopy(shared.rulesFrom) ?? shared.rulesFrom),
    unmerged: 0,
    source: { top, start: made.saved, base: made.saved },
  };
  return {
    workspace,
    note: made.omitted.length > 0 ? `Its worktree lacks ${describeSkipped(made.omitted)}.` : undefined,
  };
}

/** Another vendor's agent runs outside the sandbox. Nor may a mount cover what commands need besides the project. */
export async function mountPointFor({ host, home }: WorkspaceDeps, checkout: string, profile: Profile) {
  const coversOurs = [home, resolveLinks(tmpdir())].some((folder) => isInside(folder, checkout));
  if (profile.acp || coversOurs || !(await hasSandbox(host, profile))) return undefined;
  return (await host.sandboxStatus()).canMount ? checkout : undefined;
}

/** The workspace of a child with no worktree of its own. */
function share(deps: WorkspaceDeps, parent: Agent, placement: Placement, writes: boolean): Workspace {
  const above = parent.workspace;
  const directory = placement.directory === undefined ? above.directory : locate(deps, parent, placement.directory);
  if (placement.directory !== undefined && !targetAt(directory)?.isDirectory()) {
    throw new Refusal("no_folder", `${directory} is not a folder. Give one that exists, or leave out directory.`);
  }
  const rulesFrom = above.rulesFrom ?? (directory === above.directory ? undefined : above.directory);
  const shared = { kind: "shared", directory, checkout: above.checkout, rulesFrom, unmerged: 0 } as const;
  if (isInside(directory, above.root) && worktreeAround(directory, deps) === worktreeAround(above.root, deps)) {
    const paths = narrow(deps, parent, placement.paths, above.root, above.paths);
    return { ...shared, root: above.root, mountedAt: above.mountedAt, host: above.host, paths };
  }
  const root = worktreeAround(directory, deps) ?? directory;
  const { checkout = above.checkout, mountedAt } = ownerOf(deps, root)?.workspace ?? {};
  // It has been judged only for reading there, and may yet start a writer or leave plan mode.
  if (!writes) return { ...shared, root, checkout, mountedAt, paths: [] };
  if (above.paths || isWorktree(deps, above.root) || isWorktree(deps, root)) {
    const advice = "A child that can edit must stay inside it. Leave out directory, or start a read-only type.";
    throw new Refusal("outside_workspace", `${directory} is outside your workspace. ${advice}`);
  }
  return { ...shared, root, paths: narrow(deps, parent, placement.paths, root, undefined) };
}

/** What both the parent's `allowed` paths and the `asked` ones cover. */
function narrow(
  deps: WorkspaceDeps,
  parent: Agent,
  asked: string[] | undefined,
  root: string,
  allowed: string[] | undefined,
) {
  if (!asked) return allowed;
  return asked.flatMap((given) => {
    const path = locate(deps, parent, given);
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

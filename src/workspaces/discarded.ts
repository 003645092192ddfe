// A child that runs `git stash` or `git reset --hard` wants a clean folder, and does not mean its parent to lose work.
// So what git discards there is taken out of the child's base too, and a merge leaves the parent's version alone.
import { basename } from "node:path";
import type { Agent } from "../core/store/agents.ts";
import type { Access } from "../permissions/access.ts";
import { parseShell } from "../permissions/shell.ts";
import { gitArguments } from "../permissions/wrappers.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { sourceOf } from "./files.ts";
import { recordWork } from "./rules.ts";
import { committedIds, git, gitEnded, type Repository, startGit } from "./snapshots/git.ts";
import { type Change, pathsOf } from "./snapshots/versions.ts";
import { counting, withFiles, worktreeOf } from "./worktrees.ts";

const given = (pattern: RegExp, args: string[]) => args.some((argument) => pattern.test(argument));

/** The verbs of git that put working files back as they are committed or staged, and with which arguments they do. */
const DISCARDS_IF = new Map<string, (args: string[]) => boolean>([
  ["stash", ([action = ""]) => !/^(list|show|drop|clear)$/.test(action)],
  ["reset", (args) => given(/^--(ha|me|k)/, args)],
  ["restore", (args) => !given(/^(-S|--staged)$/, args) || given(/^(-W|--worktree)$/, args)],
  ["clean", (args) => !given(/^(-[dfxX]*n|--dry-run)/, args)],
  ["checkout", (args) => !given(/^-q?[bB]$/, args) || given(/^(-f|--force)$/, args)],
  ["switch", (args) => given(/^(-f|--force|--discard-changes)$/, args)],
]);

export function mayDiscard(access: Access): boolean {
  if (access.kind !== "command" || !access.command.includes("git")) return false;
  return parseShell(access.command).parts.some(({ argv: [name, ...rest] }) => {
    const [verb = "", ...args] = gitArguments(rest).map(({ value }) => value);
    return basename(name?.value ?? "") === "git" && DISCARDS_IF.get(verb)?.(args);
  });
}

/** Held around a command that `mayDiscard`, in the worktree of `owner`. */
export async function watchDiscards(deps: WorkspaceDeps, owner: Agent): Promise<AsyncDisposable> {
  const save = () => worktreeOf(deps, owner).save(deps.environments.programEnvOf(owner.rootId));
  const before = await save();
  const end = async () => {
    const after = await save();
    if (after !== before) await counting(deps, owner.id, () => moveBase(deps, owner.id, before, after));
  };
  // The command has run, and its result must not be lost to this.
  return { [Symbol.asyncDispose]: () => end().catch((error) => deps.logFault(`following git in ${owner.id}`, error)) };
}

/** The files in which the parent has uncommitted changes that the worktree has discarded. */
export async function discardedIn({ storage }: WorkspaceDeps, owner: Agent): Promise<string[]> {
  return pathsOf(await storage.snapshots.changesBetween(wholeBaseOf(owner), sourceOf(owner).base));
}

function wholeBaseOf(owner: Agent): string {
  const { base, discarded } = sourceOf(owner);
  return discarded?.to === base ? discarded.from : base;
}

/** An earlier discard is looked at again if the command changed its file, since `git stash pop` brings it back. */
async function moveBase(deps: WorkspaceDeps, ownerId: string, before: string, after: string): Promise<void> {
  const { snapshots } = deps.storage;
  const owner = deps.store.read.agents.get(ownerId);
  const { record, gitDir } = worktreeOf(deps, owner);
  if (!record?.head || !gitDir) return;
  const repository = { gitDir, env: deps.environments.programEnvOf(owner.rootId) };
  const from = wholeBaseOf(owner);
  const touched = new Set(pathsOf(await snapshots.changesBetween(before, after)));
  const [committed, staged] = await Promise.all([committedIds(repository, record.head), stagedByParent(deps, owner)]);
  const earlier = await snapshots.changesBetween(from, sourceOf(owner).base);
  const discards = earlier.filter(({ path }) => !touched.has(path));
  for (const change of (await snapshots.workBetween(from, after)).changes) {
    if (!touched.has(change.path)) continue;
    const isAsStaged =
      change.after !== undefined &&
      change.after.id !== change.before?.id &&
      change.after.id === staged.get(change.path);
    const discard = isAsStaged ? change : await discardIn(deps, repository, change, committed.get(change.path));
    if (discard) discards.push(discard);
  }
  const to = discards.length > 0 ? await snapshots.withChanges(from, discards) : from;
  if (to === sourceOf(owner).base) return;
  await deps.store.transact((tx) =>
    recordWork(tx, ownerId, tx.agents.get(ownerId).workspace.unmerged, { base: to, discarded: { from, to } }),
  );
}

/** The id of each file in the parent's index and in those of its submodules. The child's own may hold the child's work. */
function stagedByParent(deps: WorkspaceDeps, owner: Agent): Promise<Map<string | undefined, string | undefined>> {
  return withFiles(deps, owner.rootId, sourceOf(owner).top, async ({ repository }) => {
    const query = ["ls-files", "--stage", "--recurse-submodules", "-z"];
    const listing = repository ? await git(repository, query, { answers: [128] }) : "";
    return new Map(listing.matchAll(/ (\w+) 0\t([^\0]+)\0/g).map(([, id, path]) => [path, id]));
  });
}

/** The part of `change` that puts the file back as it is committed, if it has one. The command may have edited it too. */
async function discardIn(
  { storage: { snapshots } }: WorkspaceDeps,
  repository: Repository,
  change: Change,
  committedId: string | undefined,
): Promise<Change | undefined> {
  const { before, after } = change;
  const wasCommitted = before?.id === committedId;
  if (wasCommitted) return undefined;
  if (after?.id === committedId) return change;
  if (!after || !committedId) return undefined;
  const reading = startGit(repository, ["cat-file", "blob", committedId], "ignore");
  const [committed] = await Promise.all([new Response(reading.stdout).bytes(), gitEnded(reading)]);
  const [now, parents] = await Array.fromAsync(snapshots.objects.read(before ? [after.id, before.id] : [after.id]));
  const distance = linesDiffering(now, committed);
  if (distance >= linesDiffering(now, parents)) return undefined;
  // Git may have changed its line endings on the way out.
  return distance === 0 ? change : { ...change, after: { ...after, id: snapshots.objects.write("blob", committed) } };
}

function linesDiffering(...sides: [Uint8Array | undefined, Uint8Array | undefined]): number {
  const surplus = new Map<string, number>();
  for (const [side, bytes] of sides.entries()) {
    const lines = Buffer.from(bytes ?? [])
      .toString("latin1")
      .split(/\r?\n/);
    for (const line of lines) surplus.set(line, (surplus.get(line) ?? 0) + (side === 0 ? 1 : -1));
  }
  return surplus.values().reduce((sum, count) => sum + Math.abs(count), 0);
}

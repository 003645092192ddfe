// Trees follow a project that was moved. Nothing may be written into a project, so it is known by marks of its own.
import { closeSync, openSync, readSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { entryAt, ifReachable, isInside, twinOf } from "../base/files.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Tx } from "../core/store/tables.ts";
import type { Workspace } from "../core/store/workspace.ts";
import { quote } from "../core/tree/envelope.ts";
import { notify } from "../core/tree/mail.ts";
import { gitFoldersOf } from "../host/local/sandbox/git-zones.ts";
import { keyOf } from "./copies/frozen.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { isWorktree } from "./files.ts";
import { userFilesOf } from "./rules.ts";
import { readStored, writeWhole } from "./snapshots/disk.ts";
import { undoIntervalsIn } from "./tables.ts";

const LOG_LINE_BYTES_MAX = 1024;

/** Records where a project is. With `keepsEarlier`, only if it is not known yet, since it may be there after a move. */
export function noteProject(deps: WorkspaceDeps, top: string, { keepsEarlier = false } = {}): void {
  for (const mark of marksOf(top)) {
    const noted = notedTopOf(deps, mark);
    if (noted === undefined || (noted !== top && !keepsEarlier)) writeWhole(fileOf(deps, mark), JSON.stringify(top));
  }
}

/** If `folder` lies in a project that is known from another place, and is no longer there, its trees come here. */
export async function followMove(deps: WorkspaceDeps, folder: string): Promise<void> {
  for (let top = folder; top !== dirname(top); top = dirname(top)) {
    const mark = marksOf(top).find((each) => notedTopOf(deps, each));
    const from = mark && notedTopOf(deps, mark);
    if (mark && from && from !== top && !marksOf(from).includes(mark)) await move(deps, from, top);
  }
}

/**
 * The surest first. An inode lasts through `mv`, and its birth tells it from one that is reused. The first line of git's
 * log of HEAD says who made this very clone and when, and lasts through a move to another disk.
 */
function marksOf(top: string): string[] {
  const folder = entryAt(top);
  if (!folder?.isDirectory()) return [];
  const logged = firstLineOf(join(top, ".git/logs/HEAD"));
  return [folder.birthtimeMs > 0 && `inode ${folder.ino} ${folder.birthtimeMs}`, logged && `log ${logged}`].flatMap(
    (mark) => mark || [],
  );
}

function firstLineOf(path: string): string | undefined {
  const fd = entryAt(path)?.isFile() ? ifReachable(() => openSync(path, "r")) : undefined;
  if (fd === undefined) return undefined;
  try {
    const start = Buffer.alloc(LOG_LINE_BYTES_MAX);
    return start.toString("latin1", 0, readSync(fd, start)).split("\n")[0];
  } finally {
    closeSync(fd);
  }
}

function fileOf({ home }: WorkspaceDeps, mark: string): string {
  return join(home, "copies/projects", keyOf(mark));
}

function notedTopOf(deps: WorkspaceDeps, mark: string): string | undefined {
  return readStored(fileOf(deps, mark));
}

/** Each step can be taken again, and the project is noted at its new place last. */
async function move(deps: WorkspaceDeps, from: string, to: string): Promise<void> {
  const { store, storage } = deps;
  const moved = (path: string) => (isInside(path, from) ? twinOf(path, from, to) : path);
  // Another project may have taken the old place, and have trees of its own.
  const successor = entryAt(from);
  const replacedAt = successor?.isDirectory() ? successor.birthtimeMs : Infinity;
  const followers = () =>
    store.read.trees
      .latest(undefined)
      .filter(({ id, folder }) => isInside(folder, from) && store.read.agents.get(id).createdAt < replacedAt);
  for (const { workspace } of followers().flatMap(({ id }) => store.read.agents.inTree(id))) {
    const worktree =
      workspace.source && isWorktree(deps, workspace.root) ? storage.worktree(workspace.root) : undefined;
    worktree?.update({ project: moved(workspace.checkout), name: basename(workspace.root) });
  }
  const common = gitFoldersOf(to)?.common;
  if (common && isInside(common, to)) await storage.histories.follow(twinOf(common, to, from), common);
  await store.transact((tx) => {
    for (const { id } of followers()) moveTree(tx, tx.agents.get(id), moved);
  });
  noteProject(deps, to);
}

function moveTree(tx: Tx, root: Agent, moved: (path: string) => string): void {
  const project = userFilesOf(tx, root.id);
  for (const { id, rootId, top } of undoIntervalsIn(tx).in(project)) {
    if (rootId === root.id) undoIntervalsIn(tx).update(id, { project: moved(project), top: moved(top) });
  }
  tx.trees.update(root.id, { folder: moved(tx.trees.get(root.id).folder) });
  for (const agent of tx.agents.inTree(root.id)) {
    const { checkout } = agent.workspace;
    tx.agents.update(agent.id, { workspace: movedWorkspace(agent.workspace, moved) });
    if (moved(checkout) === checkout || !tx.traitsOf(agent).converses) continue;
    notify(tx, agent.id, `The project has moved from ${quote(checkout)} to ${quote(moved(checkout))}.`);
  }
}

function movedWorkspace(workspace: Workspace, moved: (path: string) => string): Workspace {
  const { directory, root, checkout, mountedAt, paths, rulesFrom, source } = workspace;
  return {
    ...workspace,
    directory: moved(directory),
    root: moved(root),
    checkout: moved(checkout),
    mountedAt: mountedAt && moved(mountedAt),
    paths: paths?.map(moved),
    rulesFrom: rulesFrom && moved(rulesFrom),
    source: source && { ...source, top: moved(source.top) },
  };
}

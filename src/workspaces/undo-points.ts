// The snapshots that make a turn undoable: one before each call that may write to the user's files, and one after it.
// What the user edits between calls is outside every interval, and what they edit where no running call can write is
// outside its bounds, so undo keeps both.

import { dirname, join, relative } from "node:path";
import { entryAt, isInside } from "../base/files.ts";
import { hasCode, Refusal } from "../base/refusal.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Tx } from "../core/store/tables.ts";
import { authorityOf } from "../core/tree/profiles.ts";
import { resolveLinks } from "../host/local/links.ts";
import { gitFoldersOf, unpin } from "../host/local/sandbox/git-zones.ts";
import type { Access } from "../permissions/access.ts";
import { deniesAll } from "../permissions/judge.ts";
import { mayChangeRepository } from "../permissions/read-only.ts";
import { hasSandbox } from "../permissions/sandbox.ts";
import { listRefs, type Ref, refsChangedIn } from "./copies/refs.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { holdsUserHome, isWorktree, userFolder } from "./files.ts";
import { claimFiles, type TurnKey, userFilesOf } from "./rules.ts";
import { removeDrafts } from "./snapshots/disk.ts";
import { readFiles } from "./snapshots/read.ts";
import { isOfGit } from "./snapshots/snapshots.ts";
import { pathsOf } from "./snapshots/versions.ts";
import { isShared, type UndoInterval, undoIntervalsIn } from "./tables.ts";
import { type Bounds, boundsOf, unionOf } from "./write-bounds.ts";

/** Twice the time between the heartbeats of a working tree. */
const HEARTBEAT_MARGIN_MS = 120_000;

type Place = TurnKey & Pick<UndoInterval, "project">;

/** A call under way that is watched with snapshots of the whole folder. */
interface Writer {
  agentId: string;
  bounds: Bounds;
  /** It may delete a branch, a tag or a stash. */
  withRefs?: boolean;
  /** Where it has been seen to write, beyond its `bounds`. It is asked once as each interval ends. */
  boundsSeen?(): Bounds;
}

export class UndoPoints {
  /** By tree and folder, the calls that share its open interval. */
  private readonly writers = new Map<string, Set<Writer>>();
  /** By folder, what its latest snapshot found too large. */
  private readonly tooLarge = new Map<string, string[]>();

  /** The intervals that the last daemon left open, read before recovery moves their trees' heartbeats. */
  private readonly cutOff: { interval: UndoInterval; aliveAt: number }[];

  constructor(private readonly deps: WorkspaceDeps) {
    const { read } = deps.store;
    const open = undoIntervalsIn(read).open();
    this.cutOff = open.map((interval) => ({ interval, aliveAt: read.trees.get(interval.rootId).aliveAt }));
  }

  /** Resolves once what a call is about to change can be taken back. Disposing of the result says that it has ended. */
  async watch(agent: Agent, accesses: Access[], seen?: () => Access[]): Promise<AsyncDisposable | undefined> {
    const { read } = this.deps.store;
    const { rootId, workspace } = agent;
    const profile = read.profiles.get(agent.profile);
    if ((accesses.length === 0 && !seen) || deniesAll(authorityOf(profile), "edit")) return undefined;
    const turn = { rootId, project: userFilesOf(read, rootId), turn: read.trees.get(rootId).spokenAt };
    const edited = accesses.flatMap((access) => (access.kind === "edit" ? resolveLinks(access.path) : []));
    if (edited.length > 0) return this.watchEdits(agent, turn, edited);
    const env = this.deps.environments.programEnvOf(rootId);
    const canSave = (top: string) => !isWorktree(this.deps, top) && !holdsUserHome(top, env);
    // One that overlaps the project would have the same change undone twice.
    const isApart = (path: string) => !isInside(path, turn.project) && !isInside(turn.project, path);
    const folders = (workspace.folders ?? []).map(({ path }) => path).filter(isApart);
    const tops = [workspace.root, ...folders].filter(canSave);
    if (tops.length === 0) return undefined;
    const isSandboxed = await hasSandbox(this.deps.host, profile);
    const commands = accesses.filter((access) => access.kind === "command");
    const isConfined = isSandboxed && !seen && !commands.some(({ unsandboxed }) => unsandboxed);
    const keepsOffGit =
      commands.length === accesses.length && !commands.some(({ command }) => mayChangeRepository(command));
    await using held = new AsyncDisposableStack();
    // The sandbox lets a command only read in the agent's other folders.
    for (const top of isConfined ? tops.filter((top) => top === workspace.root) : tops) {
      const boundsIn = (some: Access[]) => boundsOf(some, { ...workspace, root: top }, { env, isSandboxed });
      const bounds = boundsIn(accesses);
      const boundsSeen = seen && top === workspace.root ? () => boundsIn(seen()) : undefined;
      if (bounds?.length === 0 && !boundsSeen) continue;
      const writer = { agentId: agent.id, bounds, boundsSeen, withRefs: !(isConfined && keepsOffGit) };
      held.use(await this.watchAll({ ...turn, top }, writer));
    }
    return held.move();
  }

  /** The absolute paths that a command in the files at `top` could change for good. */
  unsavedIn(top: string): string[] {
    return this.tooLarge.get(top)?.map((path) => join(top, path)) ?? [];
  }

  /** At boot, for the calls that the last daemon was running. */
  async recover(): Promise<void> {
    for (const { interval, aliveAt } of this.cutOff) {
      await this.safely(interval, async () => {
        const common = gitFoldersOf(interval.top)?.common;
        if (common) unpin(common);
        for (const path of interval.paths ?? []) removeDrafts(dirname(join(interval.top, path)));
        await this.end(interval, aliveAt + HEARTBEAT_MARGIN_MS);
      });
    }
  }

  /** Each file is saved with the folder of the user's that it lies in: the agent's own, or one of its `folders`. */
  private async watchEdits(
    { id, workspace }: Agent,
    turn: Omit<Place, "top">,
    edited: string[],
  ): Promise<AsyncDisposable> {
    const tops = [workspace.root, ...(workspace.folders ?? []).map(({ path }) => path)];
    await using held = new AsyncDisposableStack();
    for (const [top, files] of Map.groupBy(edited, (path) => tops.find((top) => isInside(path, top)))) {
      if (top === undefined || isWorktree(this.deps, top)) continue;
      const paths = files.map((path) => relative(top, path));
      held.use(await this.watchFiles(id, { ...turn, top }, paths));
    }
    return held.move();
  }

  private async watchFiles(agentId: string, turn: Place, paths: string[]): Promise<AsyncDisposable> {
    const { storage, store } = this.deps;
    const { files, skipped } = await readFiles(storage.snapshots, turn.top, paths);
    const [large] = skipped.find(([, why]) => why === "too large") ?? [];
    if (large) {
      const advice = "To change it, use bash with `unsandboxed: true`, which asks the user.";
      throw new Refusal("cannot_save", `${large} is too large to save, so the change could not be undone. ${advice}`);
    }
    const before = storage.snapshots.writeFiles(files, { skipped }).id;
    const interval = await store.transact((tx) =>
      claimFiles(tx, turn, paths) ? undefined : undoIntervalsIn(tx).add({ ...turn, before, after: null, paths }),
    );
    if (!interval) return this.watchAll(turn, { agentId, bounds: paths });
    return { [Symbol.asyncDispose]: () => this.safely(turn, () => this.end(interval)) };
  }

  private async watchAll(turn: Place, writer: Writer): Promise<AsyncDisposable> {
    const key = keyOf(turn);
    await this.safely(turn, () => {
      this.writers.getOrInsert(key, new Set()).add(writer);
      return this.follow(turn);
    });
    const leave = async () => {
      const open = this.openFor(turn);
      try {
        await this.follow({ ...turn, turn: open?.turn ?? turn.turn }, writer);
      } finally {
        this.writers.get(key)?.delete(writer);
        if (this.writers.get(key)?.size === 0) this.writers.delete(key);
      }
    };
    return { [Symbol.asyncDispose]: () => this.safely(turn, leave) };
  }

  /**
   * Calls that overlap share an interval. Where their turn or bounds change, or an agent begins or ceases to be the only
   * one, the next begins at its end. A snapshot each time that one of several comes or goes would not tell them apart.
   */
  private async follow(turn: Place, leaving?: Writer): Promise<void> {
    const writers = [...(this.writers.get(keyOf(turn)) ?? [])].filter((writer) => writer !== leaving);
    const bounds = unionOf(writers.map((writer) => writer.bounds));
    const withRefs = writers.some((writer) => writer.withRefs);
    const open = this.openFor(turn);
    const by = this.withAgents({}, writers);
    const staysShared = open !== undefined && isShared(open) && isShared({ by });
    if (open && writers.length > 0 && isAlike(open, { ...turn, bounds, by: staysShared ? open.by : by })) {
      const refs = withRefs && open.refs.length === 0 ? await this.holdRefs(turn) : open.refs;
      const joined = { refs, by: this.withAgents(open.by, writers) };
      if (refs === open.refs && Bun.deepEquals(joined.by, open.by)) return;
      return this.deps.store.transact((tx) => undoIntervalsIn(tx).update(open.id, joined));
    }
    const ended = open && (await this.end(open));
    if (writers.length === 0) return;
    const refs = withRefs ? await this.holdRefs(turn) : [];
    const before = ended ?? (await this.snapshot(turn));
    await this.deps.store.transact((tx) => undoIntervalsIn(tx).add({ ...turn, before, after: null, bounds, by, refs }));
  }

  private withAgents(known: UndoInterval["by"], writers: Writer[]): UndoInterval["by"] {
    const by = { ...known };
    for (const { agentId, bounds } of writers) {
      const earlier = by[agentId] ? [by[agentId].bounds] : [];
      by[agentId] = { seq: this.deps.store.read.agents.get(agentId).endedSeq, bounds: unionOf([...earlier, bounds]) };
    }
    return by;
  }

  private openFor({ rootId, top }: TurnKey): UndoInterval | undefined {
    return undoIntervalsIn(this.deps.store.read)
      .open()
      .find((open) => open.rootId === rootId && open.top === top && open.paths === null);
  }

  /** Resolves with the snapshot at which it ended. What was written after `deadBy`, when its calls had died, is the user's. */
  private async end(interval: UndoInterval, deadBy?: number): Promise<string> {
    const { storage, store } = this.deps;
    const { id, rootId, top, paths } = interval;
    try {
      const { repository } = userFolder(this.deps, rootId, top);
      const read = paths && (await readFiles(storage.snapshots, top, paths));
      const after = read ? storage.snapshots.writeFiles(read.files, read).id : await this.snapshot(interval);
      const refs =
        repository && interval.refs.length > 0 ? refsChangedIn(await listRefs(repository), interval.refs) : [];
      const writers = paths ? [] : [...(this.writers.get(keyOf(interval)) ?? [])];
      const seen = writers.flatMap(({ agentId, boundsSeen }) => (boundsSeen ? { agentId, bounds: boundsSeen() } : []));
      const bounds = unionOf([interval.bounds, ...seen.map((writer) => writer.bounds)]);
      const changed =
        deadBy === undefined ? [] : pathsOf(await storage.snapshots.changesBetween(interval.before, after));
      const later = changed.filter((path) => (entryAt(join(top, path))?.mtimeMs ?? 0) > (deadBy ?? Infinity));
      await store.transact((tx) => {
        if (later.length > 0) undoIntervalsIn(tx).update(id, { excluded: [...interval.excluded, ...later] });
        close(tx, id, { after, refs, bounds, by: this.withAgents(interval.by, seen) });
      });
      return after;
    } catch (error) {
      // Left open, it would take all that the user does from now on for the turn's.
      await store.transact((tx) => undoIntervalsIn(tx).remove(id));
      throw error;
    }
  }

  private async snapshot({ rootId, top }: TurnKey): Promise<string> {
    const { id, skipped } = await userFolder(this.deps, rootId, top).snapshot("undo");
    const large = skipped.filter(([path, why]) => why === "too large" && !isOfGit(path)).map(([path]) => path);
    this.tooLarge.set(top, large);
    return id;
  }

  /** Lists the refs, and keeps their objects from a `git gc` that follows their deletion. */
  private async holdRefs({ rootId, top }: TurnKey): Promise<Ref[]> {
    const { repository } = userFolder(this.deps, rootId, top);
    const common = gitFoldersOf(top)?.common;
    if (!repository || !common) return [];
    const refs = await listRefs(repository).catch((error) =>
      hasCode(error, "git_failed") ? [] : Promise.reject(error),
    );
    await this.deps.storage.histories.hold(common);
    return refs;
  }

  /** In turn for each folder. Files that cannot be saved must not keep the agent from mending them. */
  private async safely({ rootId, top }: TurnKey, step: () => Promise<unknown>): Promise<void> {
    await this.deps.queues.run(`undo ${top}`, step).catch((error) => {
      if (!hasCode(error, "cannot_save", "folder_gone"))
        this.deps.logFault(`saving an undo point for ${rootId}`, error);
    });
  }
}

function keyOf({ rootId, top }: TurnKey): string {
  return `${rootId} ${top}`;
}

type Kind = Pick<UndoInterval, "rootId" | "turn" | "top" | "bounds" | "by">;

function isAlike(a: Kind, b: Kind): boolean {
  return keyOf(a) === keyOf(b) && a.turn === b.turn && Bun.deepEquals([a.bounds, a.by], [b.bounds, b.by]);
}

/** An interval that changed nothing goes, and one that takes up where the last left off becomes part of that. */
function close(tx: Tx, id: number, ending: { after: string } & Pick<UndoInterval, "refs" | "bounds" | "by">): void {
  const { after, refs, bounds } = ending;
  const intervals = undoIntervalsIn(tx);
  const interval = intervals.open().find((open) => open.id === id);
  if (!interval) return;
  const isPlain = refs.length === 0 && interval.taken.length === 0;
  const last = intervals.before(interval.project, id);
  const adjoins = last?.after === interval.before && last.undone === null;
  const continues =
    adjoins && isAlike(last, { ...interval, ...ending }) && last.excluded.length + interval.excluded.length === 0;
  const changedNothing = after === interval.before || bounds?.length === 0;
  if (isPlain && continues) intervals.update(last.id, { after });
  if (isPlain && (continues || changedNothing)) intervals.remove(id);
  else intervals.update(id, ending);
}

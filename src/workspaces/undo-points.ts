// The snapshots that make a turn undoable: one before each call that may write to the user's files, and one after it.
// What the user edits between calls is outside every interval, so undo keeps that.

import { dirname, join, relative } from "node:path";
import { isInside } from "../base/files.ts";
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
import { holdsUserHome, userFolder } from "./files.ts";
import { claimFiles, type TurnKey, userFilesOf } from "./rules.ts";
import { removeDrafts } from "./snapshots/disk.ts";
import { readFiles } from "./snapshots/read.ts";
import { isOfGit } from "./snapshots/snapshots.ts";
import { type UndoInterval, undoIntervalsIn } from "./tables.ts";

export class UndoPoints {
  /** By tree, how many calls its open interval of commands waits for. */
  private readonly calls = new Map<string, number>();
  /** By folder, what its latest snapshot found too large. */
  private readonly tooLarge = new Map<string, string[]>();

  constructor(private readonly deps: WorkspaceDeps) {}

  /** Resolves once what a call is about to change can be taken back. Disposing of the result says that it has ended. */
  async watch(agent: Agent, accesses: Access[]): Promise<AsyncDisposable | undefined> {
    const { read } = this.deps.store;
    const { rootId } = agent;
    const top = userFilesOf(read, rootId);
    const profile = read.profiles.get(agent.profile);
    const mayWrite = accesses.length > 0 && !deniesAll(authorityOf(profile), "edit");
    if (agent.workspace.root !== top || !mayWrite) return undefined;
    const turn = { rootId, top, turn: read.trees.get(rootId).spokenAt };
    const edited = accesses.flatMap((access) => (access.kind === "edit" ? resolveLinks(access.path) : []));
    if (edited.length > 0) {
      const paths = edited.filter((path) => isInside(path, top)).map((path) => relative(top, path));
      return this.watchFiles(turn, paths);
    }
    if (holdsUserHome(top, this.deps.environments.programEnvOf(rootId))) return undefined;
    const keepsOffGit = (access: Access) =>
      access.kind === "command" && !access.unsandboxed && !mayChangeRepository(access.command);
    const isGitSafe = accesses.every(keepsOffGit) && (await hasSandbox(this.deps.host, profile));
    return this.watchAll(turn, { withRefs: !isGitSafe });
  }

  /** The absolute paths that a command in the files at `top` could change for good. */
  unsavedIn(top: string): string[] {
    return this.tooLarge.get(top)?.map((path) => join(top, path)) ?? [];
  }

  /** At boot, for the calls that the last daemon was running. */
  async recover(): Promise<void> {
    for (const interval of undoIntervalsIn(this.deps.store.read).open()) {
      await this.safely(interval, async () => {
        const common = gitFoldersOf(interval.top)?.common;
        if (common) unpin(common);
        for (const path of interval.paths ?? []) removeDrafts(dirname(join(interval.top, path)));
        await this.end(interval);
      });
    }
  }

  private async watchFiles(turn: TurnKey, paths: string[]): Promise<AsyncDisposable> {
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
    if (!interval) return this.watchAll(turn, { withRefs: false });
    return { [Symbol.asyncDispose]: () => this.safely(turn, () => this.end(interval)) };
  }

  /** The calls of one turn that overlap share an interval. */
  private async watchAll(turn: TurnKey, { withRefs }: { withRefs: boolean }): Promise<AsyncDisposable> {
    const { rootId } = turn;
    this.calls.set(rootId, (this.calls.get(rootId) ?? 0) + 1);
    await this.safely(turn, async () => {
      let open = this.openFor(rootId);
      if (open && open.turn !== turn.turn) await this.end(open);
      open = this.openFor(rootId);
      const refs = withRefs && !open?.refs.length ? await this.holdRefs(turn) : undefined;
      const before = open?.before ?? (await this.snapshot(turn));
      await this.deps.store.transact((tx) => {
        if (!open) undoIntervalsIn(tx).add({ ...turn, before, after: null, refs: refs ?? [] });
        else if (refs) undoIntervalsIn(tx).update(open.id, { refs });
      });
    });
    const leave = async () => {
      const left = (this.calls.get(rootId) ?? 1) - 1;
      if (left > 0) return void this.calls.set(rootId, left);
      this.calls.delete(rootId);
      const open = this.openFor(rootId);
      if (open) await this.end(open);
    };
    return { [Symbol.asyncDispose]: () => this.safely(turn, leave) };
  }

  private openFor(rootId: string): UndoInterval | undefined {
    return undoIntervalsIn(this.deps.store.read)
      .open()
      .find((open) => open.rootId === rootId && open.paths === null);
  }

  private async end(interval: UndoInterval): Promise<void> {
    const { storage, store } = this.deps;
    const { id, rootId, top, paths } = interval;
    try {
      const { repository } = userFolder(this.deps, rootId, top);
      const read = paths && (await readFiles(storage.snapshots, top, paths));
      const after = read ? storage.snapshots.writeFiles(read.files, read).id : await this.snapshot(interval);
      const refs =
        repository && interval.refs.length > 0 ? refsChangedIn(await listRefs(repository), interval.refs) : [];
      await store.transact((tx) => close(tx, id, after, refs));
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
  private safely({ rootId, top }: TurnKey, step: () => Promise<void>): Promise<void> {
    return this.deps.queues.run(`undo ${top}`, step).catch((error) => {
      if (!hasCode(error, "cannot_save", "folder_gone"))
        this.deps.logFault(`saving an undo point for ${rootId}`, error);
    });
  }
}

/** An interval that changed nothing goes, and one that takes up where the last left off becomes part of that. */
function close(tx: Tx, id: number, after: string, refs: Ref[]): void {
  const intervals = undoIntervalsIn(tx);
  const interval = intervals.open().find((open) => open.id === id);
  if (!interval) return;
  const isPlain = refs.length === 0 && interval.taken.length === 0;
  const last = intervals.before(interval.top, id);
  const isSameTurn = last?.rootId === interval.rootId && last.turn === interval.turn && last.undone === null;
  const continues =
    isSameTurn && last.after === interval.before && last.excluded.length + interval.excluded.length === 0;
  if (isPlain && continues) intervals.update(last.id, { after });
  if (isPlain && (continues || after === interval.before)) intervals.remove(id);
  else intervals.update(id, { after, refs });
}

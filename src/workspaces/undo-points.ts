// The snapshots that make a turn undoable: one before it writes to the user's files, one when it rests. What the user
// edits while it rests is outside every interval, so undo keeps that.

import type { Agent } from "../core/store/agents.ts";
import type { Tx } from "../core/store/tables.ts";
import { authorityOf } from "../core/tree/profiles.ts";
import { deniesAll } from "../permissions/judge.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { activeAgentIn, filesAt, findFiles } from "./files.ts";
import { isIgnored, oneMergeAtATime, takeSnapshot } from "./git/index.ts";
import { userFilesOf } from "./rules.ts";
import type { UndoInterval } from "./tables.ts";
import { undoIntervalsIn } from "./tables.ts";

export class UndoPoints {
  /** By tree. A write after the first of a turn costs one look in here. */
  private readonly opened = new Map<string, { top: string; done?: Promise<void> }>();

  constructor(private readonly deps: WorkspaceDeps) {}

  /** The tree's next write begins a new undo interval. */
  forget(rootId: string): void {
    this.opened.delete(rootId);
  }

  /** Resolves once what the agent is about to change can be taken back. */
  async open(agent: Agent): Promise<void> {
    const { rootId, workspace } = agent;
    const { store, logFault } = this.deps;
    const entry = this.opened.getOrInsertComputed(rootId, () => ({
      top: userFilesOf(store.read, rootId),
    }));
    if (workspace.root !== entry.top) return;
    if (!entry.done && this.isReadOnly(agent)) return;
    // A repository that git cannot read must not keep the agent from mending it.
    entry.done ??= this.begin(rootId).catch((error) => logFault(`saving an undo point for ${rootId}`, error));
    await entry.done;
  }

  /** Ends the tree's interval, unless one of its agents may still write to those files. */
  async close(rootId: string): Promise<void> {
    const { store } = this.deps;
    const entry = this.opened.get(rootId);
    await entry?.done;
    const top = entry?.top ?? undoIntervalsIn(store.read).open(rootId)?.top;
    if (!top || activeAgentIn(this.deps, top, (agent) => agent.rootId === rootId && this.mayWrite(agent))) return;
    this.forget(rootId);
    if (!undoIntervalsIn(store.read).open(rootId)) return;
    const files = filesAt(this.deps, rootId, top);
    await oneMergeAtATime(files, async () => {
      const interval = undoIntervalsIn(store.read).open(rootId);
      if (!interval) return;
      const { commit } = await takeSnapshot(files);
      await store.transact((tx) => end(tx, interval, commit));
    });
  }

  private isReadOnly({ profile }: Agent): boolean {
    return deniesAll(authorityOf(this.deps.store.read.profiles.get(profile)), "edit");
  }

  private mayWrite(agent: Agent): boolean {
    if (this.deps.store.read.jobs.of(agent.id).length > 0) return true;
    return agent.state !== "waiting" && !this.isReadOnly(agent);
  }

  private async begin(rootId: string): Promise<void> {
    const { store } = this.deps;
    const { root, directory } = store.read.agents.get(rootId).workspace;
    const found = findFiles(this.deps, rootId, directory);
    if (found?.workspace.top !== root) return;
    // In the order of merges, so that each of those is wholly inside an interval or outside it.
    await oneMergeAtATime(found.workspace, async () => {
      const turn = store.read.trees.get(rootId).spokenAt;
      if (
        undoIntervalsIn(store.read).open(rootId)?.turn === turn ||
        (await isIgnored(found.workspace, found.subfolder))
      )
        return;
      const { commit, leftOut } = await takeSnapshot(found.workspace);
      const huge = leftOut.filter(({ reason }) => reason === "huge").map(({ path }) => path);
      await store.transact((tx) => {
        const earlier = undoIntervalsIn(tx).open(rootId);
        if (earlier) end(tx, earlier, commit);
        undoIntervalsIn(tx).add({ rootId, turn, top: root, before: commit, after: null, huge, taken: [] });
      });
    });
  }
}

function end(tx: Tx, interval: UndoInterval, after: string): void {
  if (after === interval.before) undoIntervalsIn(tx).remove(interval.id);
  else undoIntervalsIn(tx).update(interval.id, { after });
}

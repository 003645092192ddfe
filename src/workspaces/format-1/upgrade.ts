// Brings the worktrees, unmerged work and undo points of format 1 into Coppice's own storage, one repository at a time.
// All is copied first, one transaction then switches over, and only after that is anything removed from the repository.
import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import type { Env } from "../../base/env.ts";
import { entryAt, isInside, textAt, twinOf } from "../../base/files.ts";
import { hasCode } from "../../base/refusal.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Source, Workspace } from "../../core/store/workspace.ts";
import { gitFoldersOf } from "../../host/local/sandbox/git-zones.ts";
import { keyOf } from "../copies/frozen.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { requireFilterSecrets, userFolder } from "../files.ts";
import { mountPointFor } from "../placement.ts";
import { pathsOf, sideOf } from "../snapshots/versions.ts";
import { WorkingTree } from "../snapshots/working-tree.ts";
import { type BaseMove, type PendingWrite, pendingWritesIn, undoIntervalsIn, type WritePurpose } from "../tables.ts";
import { FORMER_WORKTREES, FormerRepository } from "./former-repository.ts";
import { type Former, type FormerPurpose, format1RowsIn } from "./rows.ts";

/** Former intervals are older than all that this format has made, however late they are brought over. */
const INTERVAL_ID_SHIFT = -(2 ** 40);

/** A repository that cannot be read now is tried again later. Resolves with the writes that are still to be finished. */
export async function upgrade(deps: WorkspaceDeps): Promise<PendingWrite[]> {
  const writes: PendingWrite[] = [];
  for (const checkout of format1RowsIn(deps.store.read).checkouts()) {
    await upgradeCheckout(deps, checkout, writes).catch((error) => {
      if (!hasCode(error, "secrets_lost")) deps.logFault(`upgrading the worktrees of ${checkout}`, error);
    });
  }
  return writes;
}

async function upgradeCheckout(deps: WorkspaceDeps, checkout: string, writes: PendingWrite[]): Promise<void> {
  const { store, storage, environments } = deps;
  const rows = format1RowsIn(store.read).of(checkout);
  const agents = rows.flatMap((row) => (row.kind === "agent" ? store.read.agents.get(row.id) : []));
  const rootId = agents[0]?.rootId ?? rows.flatMap((row) => ("rootId" in row ? row.rootId : []))[0];
  const gitDir = gitFoldersOf(checkout)?.common;
  if (!gitDir && rootId) return;
  if (gitDir) {
    const env: Env = rootId ? environments.programEnvOf(rootId) : { PATH: process.env.PATH ?? "" };
    using former = new FormerRepository(storage, checkout, { gitDir, env });
    await former.archiveTo(join(deps.home, "format-1", `${basename(checkout)}-${keyOf(checkout)}.git`));
    if (rootId) {
      await requireFilterSecrets(deps, rootId, former.repository);
      writes.push(...(await new Conversion(deps, former, agents).run(rows)));
    }
    const leftovers = format1RowsIn(store.read).of(checkout);
    await former.removeLeftovers(leftovers.flatMap((row) => (row.kind === "leftovers" ? row.ids : [])));
  }
  await store.transact((tx) => format1RowsIn(tx).remove(checkout));
}

class Conversion {
  constructor(
    private readonly deps: WorkspaceDeps,
    private readonly former: FormerRepository,
    private readonly agents: Agent[],
  ) {}

  async run(rows: Former[]): Promise<PendingWrite[]> {
    const workspaces = new Map<string, Workspace>();
    for (const agent of this.agents) workspaces.set(agent.id, await this.workspaceOf(agent));
    const intervals: Awaited<ReturnType<Conversion["intervalOf"]>>[] = [];
    const writes: PendingWrite[] = [];
    for (const row of rows) {
      if (row.kind === "interval") intervals.push(await this.intervalOf(row));
      if (row.kind === "write") writes.push(await this.writeOf(row));
    }
    const { checkout } = this.former;
    await this.deps.store.transact((tx) => {
      for (const [id, workspace] of workspaces) tx.agents.update(id, { workspace });
      for (const interval of intervals) undoIntervalsIn(tx).add(interval);
      for (const pending of writes) pendingWritesIn(tx).add(pending);
      format1RowsIn(tx).remove(checkout);
      format1RowsIn(tx).add(checkout, { kind: "leftovers", ids: [...workspaces.keys()] });
    });
    return writes;
  }

  /** The agent whose former worktree holds `path`. */
  private ownerOf(path: string): Agent | undefined {
    const folder = join(this.former.checkout, FORMER_WORKTREES);
    const id = isInside(path, folder) && path.slice(folder.length).split("/")[1];
    return id ? this.deps.store.read.agents.find(id) : undefined;
  }

  /** The user's own checkout or linked worktree that an agent's files come from. */
  private projectOf({ workspace: { source, checkout } }: Agent): string {
    const above = source && this.ownerOf(source.top);
    return above ? this.projectOf(above) : (source?.top ?? checkout);
  }

  private moved(path: string): string {
    const owner = this.ownerOf(path);
    return owner ? twinOf(path, owner.workspace.root, this.deps.storage.topOf(owner.id, this.projectOf(owner))) : path;
  }

  private async workspaceOf(agent: Agent): Promise<Workspace> {
    const { workspace } = agent;
    const owner = this.ownerOf(workspace.root) ?? agent;
    const checkout = this.projectOf(owner);
    return {
      ...workspace,
      directory: this.moved(workspace.directory),
      root: this.moved(workspace.root),
      checkout,
      mountedAt: await mountPointFor(this.deps, checkout, this.deps.store.read.profiles.get(owner.profile)),
      paths: workspace.paths?.map((path) => this.moved(path)),
      rulesFrom: workspace.rulesFrom && this.moved(workspace.rulesFrom),
      source: workspace.source && (await this.adopt(agent, workspace.source)),
    };
  }

  /** Makes the agent's worktree a freed one. It gets its files, and new dependencies, when it is next used. */
  private async adopt(agent: Agent, source: Source): Promise<Source> {
    const { former, deps } = this;
    const { id, workspace } = agent;
    const [start, base] = [await former.convert(source.start), await former.convert(source.base)];
    const last = (await former.resolve(`refs/coppice/${id}/snapshot`)) ?? source.base;
    const worktree = deps.storage.worktree(this.moved(workspace.root));
    const isWhole = entryAt(join(workspace.root, ".git")) !== undefined;
    const saved = isWhole
      ? await this.saveFolder(workspace.root, worktree.own)
      : await former.convert(last, await former.resolve(`refs/coppice/${id}/output`));
    const detached = textAt(join(former.repository.gitDir, `worktrees/coppice-${id}/HEAD`))?.replace(/^ref: /, "");
    const head = (detached && (await former.resolve(`${detached}^{commit}`))) || (await former.headOf(last));
    await former.copyTo(join(worktree.own, "repository"), id, head);
    worktree.write({
      project: this.projectOf(agent),
      saved,
      head: await former.headOf(source.start),
      omitted: [],
      wasUsed: true,
    });
    return { ...source, top: this.moved(source.top), start, base };
  }

  /** What no snapshot can hold is copied to `unsaved` in the worktree's own folder. */
  private async saveFolder(top: string, own: string): Promise<string> {
    const { storage, home } = this.deps;
    using scratch = storage.scratch();
    const { env } = this.former.repository;
    const taken = await new WorkingTree(storage.snapshots, {
      top,
      memory: join(scratch.path, "known"),
      home,
      env,
    }).snapshot();
    for (const [path, why] of taken.skipped) {
      if (why === "cache") continue;
      cpSync(join(top, path), join(own, "unsaved", path), {
        recursive: true,
        preserveTimestamps: true,
        verbatimSymlinks: true,
      });
    }
    return taken.id;
  }

  private async intervalOf({ kind: _, id, huge, before, after, taken, ...row }: Former & { kind: "interval" }) {
    const start = await this.former.convert(before);
    const pair = after ? { before: start, after: await this.former.convert(after) } : await this.untilNow(row, start);
    const converted: BaseMove[] = [];
    for (const each of taken) converted.push(await this.takenOf(each));
    return { ...row, ...pair, id: id + INTERVAL_ID_SHIFT, excluded: huge, taken: converted };
  }

  /** An interval that the last daemon left open. Its snapshot had no ignored files, so they are not its work. */
  private async untilNow({ rootId, top }: { rootId: string; top: string }, start: string) {
    const { snapshots } = this.deps.storage;
    const now = await userFolder(this.deps, rootId, top).snapshot();
    const { changes } = await snapshots.workBetween(start, now.id);
    const sideId = (side: "before" | "after") => snapshots.writeFiles(sideOf(changes, side)).id;
    return { before: sideId("before"), after: sideId("after") };
  }

  private async takenOf({ agentId, from, to }: BaseMove): Promise<BaseMove> {
    return { agentId, from: await this.former.convert(from), to: await this.former.convert(to) };
  }

  private async writeOf({ kind: _, ...row }: Former & { kind: "write" }): Promise<PendingWrite> {
    const [ours, result] = [await this.former.convert(row.ours), await this.former.convert(row.result)];
    const files = pathsOf(await this.deps.storage.snapshots.changesBetween(ours, result));
    return { ...row, top: this.moved(row.top), ours, result, purpose: await this.purposeOf(row.purpose, files) };
  }

  private async purposeOf(purpose: FormerPurpose, files: string[]): Promise<WritePurpose> {
    if (purpose.kind === "merge") {
      const merged = [{ agentId: purpose.taken.agentId }];
      return { ...purpose, files, merged, taken: [await this.takenOf(purpose.taken)] };
    }
    if (purpose.kind === "handBack") return { ...purpose, stops: 0, base: await this.former.convert(purpose.base) };
    return {
      kind: purpose.kind,
      files: purpose.files,
      intervalIds: purpose.spanIds.map((id) => id + INTERVAL_ID_SHIFT),
    };
  }
}

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../base/env.ts";
import { twinOf } from "../base/files.ts";
import { lazy } from "../base/lazy.ts";
import { Queues } from "../base/queues.ts";
import type { Agent } from "../core/store/agents.ts";
import type { CoreServices } from "../core/supervisor/core-services.ts";
import type { Run } from "../core/supervisor/engine.ts";
import { showsQueued } from "../core/supervisor/queued.ts";
import type { HostlessContext, Placed, Placement, WorkspaceProvider } from "../core/supervisor/workspace-provider.ts";
import type { WorkspaceFacts } from "../core/tree/outcomes.ts";
import { authorityOf } from "../core/tree/profiles.ts";
import type { RunEnding } from "../core/tree/runs.ts";
import type { Host } from "../host/host.ts";
import type { Access, Scope } from "../permissions/access.ts";
import { getCheckConsent, needsCheckConsent } from "./check-consent.ts";
import { type CommandContext, runCheck } from "./commands.ts";
import { relocateEnv } from "./copies/relocate.ts";
import { Storage } from "./copies/storage.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { mayDiscard, watchDiscards } from "./discarded.ts";
import { changesMadeBy, workspaceFactsOf } from "./facts.ts";
import { activeAgentIn, isWorktree, markReleased, oneMergeAtATime, ownerOf, requireFolder } from "./files.ts";
import { format1RowsIn } from "./format-1/rows.ts";
import { lastCommandsOf } from "./last-commands.ts";
import { HeldMachines } from "./mirrors/held.ts";
import { finish } from "./pending-writes.ts";
import { accessesToFolders, accessTo, isSelfContained, placeChild, placeRoot } from "./placement.ts";
import { renewScratchRoot } from "./renew.ts";
import { type PendingWrite, pendingWritesIn } from "./tables.ts";
import { TempFolders } from "./temp.ts";
import { UnclaimedCopies } from "./unclaimed.ts";
import { UndoPoints } from "./undo-points.ts";
import { bringIn, freeIfDone, save, setUp, worktreeOf } from "./worktrees.ts";

declare module "../core/operations/operation.ts" {
  interface Offered {
    workspaceManager: WorkspaceManager;
  }
}

const mirrorsModule = (): typeof import("./mirrors/mirrors.ts") => require("./mirrors/mirrors.ts");

/** Ties each agent's workspace to its life: placed at spawn, prepared for a run, inspected at its end, then released. */
export class WorkspaceManager implements WorkspaceProvider {
  readonly deps: WorkspaceDeps;
  private readonly undoPoints: UndoPoints;
  private readonly unclaimed: UnclaimedCopies;
  private readonly temps: TempFolders;
  /** The agents whose work was saved as their last run ended. */
  private readonly saved = new Set<string>();
  private readonly envs = new Map<string, { given: Env; moved: Env }>();
  /** By agent, the owners of the other worktrees that it has looked into. */
  private readonly opened = new Map<string, Set<string>>();
  private readonly held: HeldMachines;
  /** Loaded by the first agent that works on another host. */
  private readonly mirrors = lazy(
    () => new (mirrorsModule().Mirrors)(this.deps, this.held, (agent) => this.scopeOf(agent)),
  );
  private hasRecovered = false;

  constructor(services: CoreServices) {
    this.deps = { ...services, storage: new Storage(services.home), queues: new Queues(), releases: new Map() };
    this.undoPoints = new UndoPoints(this.deps);
    this.unclaimed = new UnclaimedCopies(this.deps);
    this.held = new HeldMachines(services.home);
    this.temps = new TempFolders(this.deps);
  }

  recover(): Promise<void> {
    const { store, storage, queues } = this.deps;
    return queues.run("recover", async () => {
      if (!this.hasRecovered) {
        this.hasRecovered = true;
        storage.recover((id) => store.read.agents.find(id) !== undefined);
        await this.finishCutOff(pendingWritesIn(store.read).unfinished());
        await this.undoPoints.recover();
        if (this.held.list().length > 0) this.mirrors().recover();
      }
      if (format1RowsIn(store.read).checkouts().length === 0) return;
      const { upgrade } = await import("./format-1/upgrade.ts");
      await this.finishCutOff(await upgrade(this.deps));
    });
  }

  private async finishCutOff(writes: PendingWrite[]): Promise<void> {
    for (const pending of writes) {
      await oneMergeAtATime(this.deps, pending.top, () => finish(this.deps, pending)).catch((error) =>
        this.deps.logFault(`merging into ${pending.top}`, error),
      );
    }
  }

  readonly isSelfContained = isSelfContained;
  readonly accessTo: WorkspaceProvider["accessTo"] = (...asked) => accessTo(this.deps, ...asked);
  readonly accessesToFolders = accessesToFolders;

  async placeRoot(folder: string, env: Env, placement: Placement): Promise<Placed> {
    const placed = await placeRoot(this.deps, folder, env, placement);
    // A root may begin idle.
    if (placed.workspace.source) await this.deps.storage.worktree(placed.workspace.root).release(undefined);
    return placed;
  }

  async placeChild(parent: Agent, placement: Placement): Promise<Placed> {
    const placed = await placeChild(this.deps, parent, placement);
    if (placed.workspace.source) await this.unclaimed.add(parent.id, placed.workspace.root);
    return placed;
  }

  async watchWrites(agent: Agent, accesses: Access[], seen?: () => Access[]): Promise<AsyncDisposable | undefined> {
    requireFolder(this.deps, agent);
    const owner = accesses.some(mayDiscard) && ownerOf(this.deps, agent.workspace.root);
    if (owner) return watchDiscards(this.deps, owner);
    return this.undoPoints.watch(agent, accesses, seen);
  }

  async prepare(run: Run): Promise<void> {
    const agent = run.agent();
    const owner = agent.workspace.source ? agent : ownerOf(this.deps, agent.workspace.root);
    if (owner) {
      this.saved.delete(owner.id);
      await renewScratchRoot(this.deps, agent);
      await bringIn(this.deps, owner, agent.id);
      const worktree = worktreeOf(this.deps, owner);
      if (!worktree.record?.wasUsed) worktree.update({ wasUsed: true });
      mkdirSync(agent.workspace.directory, { recursive: true });
      const { setup } = run.settings;
      if (setup) run.show("setting up its worktree");
      if (agent.workspace.host) await this.mirrors().prepare(run);
      else if (setup) await setUp(this.deps, owner, setup, run.callContext("setup"));
      this.envs.delete(agent.id);
      if (needsCheckConsent(this.deps, agent))
        await getCheckConsent(this.deps, run, this.checkContext(agent, agent.workspace.root, run));
    }
    requireFolder(this.deps, agent);
  }

  async inspect(run: Run, ending: RunEnding): Promise<WorkspaceFacts> {
    const agent = run.agent();
    const lastCommands = await lastCommandsOf(this.deps, agent);
    const facts: WorkspaceFacts = lastCommands ? { lastCommands } : {};
    if (!agent.workspace.source && agent.tally.commands > 0)
      Object.assign(facts, await changesMadeBy(this.deps, agent));
    const command = agent.checkCommand;
    if (command && ending.status === "completed") {
      run.show(`checking: ${command}`);
      await using _ = await this.watchWrites(agent, [{ kind: "command", command }]);
      facts.check = await runCheck(command, this.checkContext(agent, agent.workspace.root, run));
    }
    if (!agent.workspace.source) return facts;
    if (ending.status === "completed") requireFolder(this.deps, agent);
    const work = await save(this.deps, agent.id);
    // A service may write until it is ended.
    if (ending.status === "completed" && run.read.jobs.of(agent.id).length === 0) this.saved.add(agent.id);
    return { ...facts, ...(await workspaceFactsOf(this.deps, agent, work)) };
  }

  async release(agent: Agent): Promise<void> {
    const owner = ownerOf(this.deps, agent.workspace.root);
    // Its service goes on using its files, and it is released again when that has ended.
    const isServing = this.deps.store.read.jobs.of(agent.id).length > 0;
    markReleased(this.deps, agent);
    this.envs.delete(agent.id);
    await this.releaseHost(agent, agent.workspace.root);
    if (owner) {
      if (owner.id === agent.id && agent.state === "closed")
        worktreeOf(this.deps, owner).update({ openedAt: undefined });
      const isLast = owner.id === agent.id || !activeAgentIn(this.deps, owner.workspace.root);
      try {
        if (isLast && !this.saved.delete(agent.id)) await save(this.deps, owner.id);
      } finally {
        if (!isServing) await worktreeOf(this.deps, owner).release(agent.id);
      }
      if (isLast) await freeIfDone(this.deps, owner.id);
    }
    for (const id of this.opened.get(agent.id) ?? []) {
      await worktreeOf(this.deps, this.deps.store.read.agents.get(id)).release(agent.id);
      await freeIfDone(this.deps, id);
    }
    this.opened.delete(agent.id);
    await this.unclaimed.sweep(agent.id);
    await this.temps.release(agent);
  }

  private async openRelative({ id }: Agent, top: string): Promise<void> {
    const owner = ownerOf(this.deps, top);
    if (!owner) return;
    this.opened.getOrInsert(id, new Set()).add(owner.id);
    await bringIn(this.deps, owner, id);
  }

  scopeOf(agent: Agent): Scope {
    const { home, store, storage } = this.deps;
    const { directory, rulesFrom, root, checkout, mountedAt, paths, folders, source } = agent.workspace;
    const relatives = () => {
      const parents = agent.parentId ? [store.read.agents.get(agent.parentId)] : [];
      const tops = [...parents, ...store.read.agents.children(agent.id)].map(({ workspace }) => workspace.root);
      return [...new Set(tops)].filter((top) => top !== root);
    };
    const isolated = isWorktree(this.deps, root);
    const omitted = (mountedAt && storage.worktree(root).record?.omitted) || [];
    return {
      directory,
      rulesFrom,
      root,
      checkout,
      paths,
      folders,
      isolated,
      isMounted: mountedAt !== undefined,
      lent: omitted.filter(([, why]) => why === "too large").map(([path]) => join(checkout, path)),
      ownsWorktree: source !== undefined,
      openRelative: (top) => this.openRelative(agent, top),
      borrowed: () => (isolated && storage.worktree(root).record?.borrowed) || [],
      unsaved: () => this.undoPoints.unsavedIn(root),
      isRoot: agent.parentId === null && !source,
      relatives,
      temp: this.temps.of(agent.id),
      home,
      sandbox: store.read.profiles.get(agent.profile).sandbox,
    };
  }

  hostOf(agent: Agent, context: HostlessContext): Host {
    return agent.workspace.host ? this.mirrors().hostFor(agent, context) : this.deps.host;
  }

  /** Gives back the machine that has the files at `top`, unless something still uses them. */
  async releaseHost(agent: Agent, top: string): Promise<void> {
    if (agent.workspace.host) await this.mirrors().release(agent, top);
  }

  envOf(agent: Agent, env: Env): Env {
    if (!isWorktree(this.deps, agent.workspace.root)) return env;
    const known = this.envs.get(agent.id);
    if (known?.given === env) return known.moved;
    const moved = this.moveEnv(agent, agent.workspace.root, env);
    this.envs.set(agent.id, { given: env, moved });
    return moved;
  }

  /** For a child's check in its own files, or in the copy at `top`. It has its parent's authority, who asked for it. */
  checkContext(child: Agent, top: string, { signal }: Pick<Run, "signal">): CommandContext {
    const { store, environments } = this.deps;
    environments.requireSecrets(child.rootId, "The check");
    const parent = store.read.agents.get(child.parentId ?? child.id);
    const { root, source } = child.workspace;
    const from = source?.top ?? root;
    const above = parent.workspace;
    const moved = {
      root: top,
      directory: twinOf(child.workspace.directory, root, top),
      rulesFrom: twinOf(above.rulesFrom ?? above.directory, from, top),
      // In a folder that is not its parent's, the child's own bounds are all that was judged.
      paths:
        from === above.root
          ? above.paths?.map((path) => twinOf(path, from, top))
          : child.workspace.paths?.map((path) => twinOf(path, root, top)),
    };
    const context = {
      agentId: child.id,
      signal,
      onQueued: showsQueued(this.deps.feed, child.id),
      scope: { ...this.scopeOf(child), ...moved },
      authority: authorityOf(store.read.profiles.get(parent.profile)),
      env: this.moveEnv(child, top, environments.programEnvOf(child.rootId)),
      envWithKeys: environments.envWithKeysOf(child.rootId),
    };
    return { ...context, host: this.hostOf(child, context) };
  }

  private moveEnv({ workspace: { checkout, mountedAt } }: Agent, top: string, env: Env): Env {
    return isWorktree(this.deps, top) && !mountedAt ? relocateEnv(env, checkout, top) : env;
  }
}

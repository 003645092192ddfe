import { mkdirSync } from "node:fs";
import type { Env } from "../base/env.ts";
import { hasCode } from "../base/refusal.ts";
import type { Agent } from "../core/store/agents.ts";
import type { CoreServices } from "../core/supervisor/core-services.ts";
import type { Run } from "../core/supervisor/engine.ts";
import type { Placed, Placement, WorkspaceProvider } from "../core/supervisor/workspace-provider.ts";
import type { WorkspaceFacts } from "../core/tree/outcomes.ts";
import { authorityOf } from "../core/tree/profiles.ts";
import type { RunEnding } from "../core/tree/runs.ts";
import type { Scope } from "../permissions/access.ts";
import { type CommandContext, runCheck } from "./commands.ts";
import type { WorkspaceDeps } from "./deps.ts";
import { workspaceFactsOf } from "./facts.ts";
import { activeAgentIn, findFiles, isWorktree, markReleased, ownerOf, requireFolder, twinOf } from "./files.ts";
import { environmentFor, oneMergeAtATime } from "./git/index.ts";
import { finish } from "./pending-writes.ts";
import { accessTo, placeChild, placeRoot } from "./placement.ts";
import { userFilesOf } from "./rules.ts";
import { type PendingWrite, pendingWritesIn } from "./tables.ts";
import { TempFolders } from "./temp.ts";
import { UndoPoints } from "./undo-points.ts";
import { bringIn, freeIfDone, save, setUp } from "./worktrees.ts";

declare module "../core/operations/operation.ts" {
  interface Offered {
    workspaceManager: WorkspaceManager;
  }
}

/** Ties each agent's workspace to its life: placed at spawn, prepared for a run, inspected at its end, then released. */
export class WorkspaceManager implements WorkspaceProvider {
  readonly deps: WorkspaceDeps;
  readonly undoPoints: UndoPoints;
  private readonly temps: TempFolders;
  /** The agents whose work was saved as their last run ended. */
  private readonly saved = new Set<string>();
  private readonly envs = new Map<string, { given: Env; moved: Env }>();
  /** The merges that the last daemon was writing, and that wait for a secret. Undefined until they are first read. */
  private cutOff: PendingWrite[] | undefined;

  constructor(services: CoreServices) {
    this.deps = { ...services, releases: new Map() };
    this.undoPoints = new UndoPoints(this.deps);
    this.temps = new TempFolders(this.deps);
  }

  async recover(): Promise<void> {
    const due = this.cutOff ?? pendingWritesIn(this.deps.store.read).unfinished();
    this.cutOff = [];
    await Promise.all(due.map((pending) => this.finishCutOff(pending)));
  }

  private async finishCutOff(pending: PendingWrite): Promise<void> {
    try {
      const files = findFiles(this.deps, pending.rootId, pending.top)?.workspace;
      const write = () => finish(this.deps, pending);
      await (files ? oneMergeAtATime(files, write) : write());
    } catch (error) {
      if (hasCode(error, "secrets_lost")) this.cutOff?.push(pending);
      else this.deps.logFault(`merging into ${pending.top}`, error);
    }
  }

  readonly placeRoot = placeRoot;
  readonly accessTo = accessTo;

  placeChild(parent: Agent, placement: Placement): Promise<Placed> {
    return placeChild(this.deps, parent, placement);
  }

  beginTurn(rootId: string): void {
    this.undoPoints.forget(rootId);
  }

  async beforeWrite(agent: Agent): Promise<void> {
    requireFolder(agent);
    await this.undoPoints.open(agent);
  }

  async prepare(run: Run): Promise<void> {
    const agent = run.agent();
    const owner = ownerOf(run.read, agent.workspace.root);
    if (owner) {
      this.saved.delete(owner.id);
      await bringIn(this.deps, owner);
      mkdirSync(agent.workspace.directory, { recursive: true });
      if (run.settings.setup) {
        run.show("setting up its worktree");
        await setUp(this.deps, owner, run.settings.setup, run.callContext("setup"));
      }
      this.envs.delete(agent.id);
    }
    requireFolder(agent);
  }

  async inspect(run: Run, ending: RunEnding): Promise<WorkspaceFacts> {
    const agent = run.agent();
    const facts: WorkspaceFacts = {};
    if (agent.checkCommand && ending.status === "completed") {
      run.show(`checking: ${agent.checkCommand}`);
      await this.beforeWrite(agent);
      facts.check = await runCheck(agent.checkCommand, this.checkContext(agent, agent.workspace.root, run));
    }
    if (!agent.workspace.source) return facts;
    if (ending.status === "completed") requireFolder(agent);
    const work = await save(this.deps, agent.id);
    // A service may write until it is ended.
    if (ending.status === "completed" && run.read.jobs.of(agent.id).length === 0) this.saved.add(agent.id);
    return { ...facts, ...(await workspaceFactsOf(this.deps, agent, work)) };
  }

  rest({ rootId }: Agent): Promise<void> {
    return this.undoPoints
      .close(rootId)
      .catch((error) => this.deps.logFault(`saving an undo point for ${rootId}`, error));
  }

  async release(agent: Agent): Promise<void> {
    const { read } = this.deps.store;
    const owner = ownerOf(read, agent.workspace.root);
    markReleased(this.deps, agent);
    this.envs.delete(agent.id);
    if (owner && (owner.id === agent.id || !activeAgentIn(this.deps, owner.workspace.root))) {
      if (!this.saved.delete(agent.id)) await save(this.deps, owner.id);
      await freeIfDone(this.deps, owner.id);
    }
    await this.undoPoints.close(agent.rootId);
    await this.temps.release(agent);
  }

  scopeOf(agent: Agent): Scope {
    const { home, store } = this.deps;
    const { directory, rulesFrom, root, checkout, paths } = agent.workspace;
    const relatives = () => {
      const parents = agent.parentId ? [store.read.agents.get(agent.parentId)] : [];
      const tops = [...parents, ...store.read.agents.children(agent.id)].map(({ workspace }) => workspace.root);
      return [...new Set(tops)].filter((top) => top !== root);
    };
    return {
      directory,
      rulesFrom,
      root,
      checkout,
      paths,
      isolated: isWorktree(root),
      isRoot: agent.parentId === null && !agent.workspace.source,
      relatives,
      temp: this.temps.of(agent.id),
      home,
      sandbox: store.read.profiles.get(agent.profile).sandbox,
    };
  }

  envOf(agent: Agent, env: Env): Env {
    if (!isWorktree(agent.workspace.root)) return env;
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
    return {
      agentId: child.id,
      signal,
      host: this.deps.host,
      scope: { ...this.scopeOf(child), ...moved },
      authority: authorityOf(store.read.profiles.get(parent.profile)),
      env: this.moveEnv(child, top, environments.programEnvOf(child.rootId)),
    };
  }

  private moveEnv({ rootId }: Agent, top: string, env: Env): Env {
    const from = userFilesOf(this.deps.store.read, rootId);
    return isWorktree(top) ? environmentFor({ top }, { top: from }, env) : env;
  }
}

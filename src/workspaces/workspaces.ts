import { mkdirSync } from "node:fs";
import type { Env } from "../base/env.ts";
import type { Profile } from "../base/profile.ts";
import type { Run } from "../core/engine.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Tx } from "../core/store/tables.ts";
import type { CoreServices } from "../core/supervisor/services.ts";
import type { WorkspaceFacts } from "../core/tree/outcomes.ts";
import { authorityOf } from "../core/tree/profiles.ts";
import type { RunEnding } from "../core/tree/runs.ts";
import type { Access, Scope } from "../permissions/access.ts";
import { type CommandContext, runCheck } from "./commands.ts";
import { workspaceFactsOf } from "./facts.ts";
import { activeAgentIn, isWorktree, markReleased, ownerOf, requireFolder, twinOf } from "./files.ts";
import { environmentFor, findWorkingTree } from "./git/index.ts";
import { finish } from "./pending-writes.ts";
import { accessTo, type Placed, type Placement, place } from "./placement.ts";
import type { Workspace } from "./tables.ts";
import { TempFolders } from "./temp.ts";
import { Spans } from "./undo-points.ts";
import { bringIn, freeIfDone, save, setUp } from "./worktrees.ts";

/** Ties each agent's workspace to its life: placed at spawn, prepared for a run, inspected at its end, then released. */
export class Workspaces {
  readonly spans: Spans;
  private readonly temps: TempFolders;
  /** The agents whose work was saved as their last run ended. */
  private readonly saved = new Set<string>();
  private readonly envs = new Map<string, { given: Env; moved: Env }>();

  constructor(private readonly services: CoreServices) {
    this.spans = new Spans(services);
    this.temps = new TempFolders(services);
  }

  /** At boot, before any run. */
  async recover(): Promise<void> {
    for (const pending of this.services.store.read.intents.unfinished()) {
      await finish(this.services, pending).catch((error) =>
        this.services.logFault(`merging into ${pending.top}`, error),
      );
    }
  }

  forRoot(folder: string, env: Env): Workspace {
    const found = findWorkingTree(folder, env)?.workspace;
    return {
      kind: "shared",
      directory: folder,
      root: found?.top ?? folder,
      checkout: found?.checkout ?? folder,
      unmerged: 0,
    };
  }

  /** What a parent must be allowed, to start a child with this profile in `directory`. */
  accessTo(directory: string, parent: Agent, profile: Profile): Access {
    return accessTo(directory, parent, profile);
  }

  /** Decides where a child will work, before the transaction that makes it. */
  place(parent: Agent, placement: Placement): Promise<Placed> {
    return place(this.services, parent, placement);
  }

  /** Inside the transaction in which the user speaks to a tree. */
  beginTurn(_tx: Tx, rootId: string): void {
    this.spans.forget(rootId);
  }

  /** Before any call that may change files. */
  async beforeWrite(agent: Agent): Promise<void> {
    requireFolder(agent);
    await this.spans.open(agent);
  }

  /** Before every run. What it throws fails the run. */
  async prepare(run: Run): Promise<void> {
    const agent = run.agent();
    const owner = ownerOf(run.read, agent.workspace.root);
    if (owner) {
      this.saved.delete(owner.id);
      await bringIn(this.services, owner);
      mkdirSync(agent.workspace.directory, { recursive: true });
      if (run.settings.setup) {
        run.show("setting up its worktree");
        await setUp(this.services, owner, run.settings.setup, run.callContext("setup"));
      }
      this.envs.delete(agent.id);
    }
    requireFolder(agent);
    // Another vendor's agent writes without telling us first.
    if (agent.engine === "acp") await this.beforeWrite(agent);
  }

  /** When a run is about to give an outcome. */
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
    const work = await save(this.services, agent.id);
    // A service may write until it is ended.
    if (ending.status === "completed" && run.read.jobs.of(agent.id).length === 0) this.saved.add(agent.id);
    return { ...facts, ...(await workspaceFactsOf(this.services, agent, work)) };
  }

  /** When a run has ended with outcomes still owed to it, which may take long. */
  rest({ rootId }: Agent): Promise<void> {
    return this.spans
      .close(rootId)
      .catch((error) => this.services.logFault(`saving an undo point for ${rootId}`, error));
  }

  /** When the agent has settled, stopped or closed, and its processes are gone. It may be called more than once. */
  async release(agent: Agent): Promise<void> {
    const { read } = this.services.store;
    const owner = ownerOf(read, agent.workspace.root);
    markReleased(read, agent);
    this.envs.delete(agent.id);
    if (owner && (owner.id === agent.id || !activeAgentIn(read, owner.workspace.root))) {
      if (!this.saved.delete(agent.id)) await save(this.services, owner.id);
      await freeIfDone(this.services, owner.id);
    }
    await this.spans.close(agent.rootId);
    await this.temps.release(agent);
  }

  scopeOf(agent: Agent): Scope {
    const { home, store } = this.services;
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
      isRoot: agent.parentId === null,
      relatives,
      temp: this.temps.of(agent.id),
      home,
      sandbox: store.read.profiles.get(agent.profile).sandbox,
    };
  }

  /** The environment of the agent's commands. */
  envOf(agent: Agent, env: Env): Env {
    if (!isWorktree(agent.workspace.root)) return env;
    const known = this.envs.get(agent.id);
    if (known?.given === env) return known.moved;
    const moved = this.moveEnv(agent, agent.workspace.root, env);
    this.envs.set(agent.id, { given: env, moved });
    return moved;
  }

  /** For a child's check in its own files, or in the copy at `top`. It has its parent's authority, who asked for it. */
  checkContext(child: Agent, top: string, { signal, settings }: Pick<Run, "signal" | "settings">): CommandContext {
    const { store, environments } = this.services;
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
      host: this.services.host,
      scope: { ...this.scopeOf(child), ...moved },
      authority: authorityOf(store.read.profiles.get(parent.profile)),
      env: this.moveEnv(child, top, environments.commandEnvOf(child.rootId, settings)),
    };
  }

  private moveEnv({ rootId }: Agent, top: string, env: Env): Env {
    const from = this.services.store.read.agents.get(rootId).workspace.root;
    return isWorktree(top) ? environmentFor({ top }, { top: from }, env) : env;
  }
}

import { mkdirSync } from "node:fs";
import type { Env } from "../../base/env.ts";
import type { Profile } from "../../base/profile.ts";
import type { Run } from "../../engines/engine.ts";
import type { Access, Scope } from "../../permissions/access.ts";
import type { Agent } from "../../store/agents.ts";
import type { Tx } from "../../store/tables.ts";
import type { Workspace } from "../../store/workspaces.ts";
import type { Findings } from "../../tree/outcomes.ts";
import { authorityOf } from "../../tree/profiles.ts";
import type { RunEnding } from "../../tree/runs.ts";
import { environmentFor, findWorkspace } from "../../workspaces/index.ts";
import type { Basics } from "../services.ts";
import { type CommandContext, runCheck } from "./commands.ts";
import { isWorktree, markReleased, ownerOf, requireFolder, twinOf, userOf } from "./files.ts";
import { findingsOf } from "./findings.ts";
import { finish } from "./intents.ts";
import { accessTo, type Placed, type Placement, place } from "./placement.ts";
import { Spans } from "./spans.ts";
import { TempFolders } from "./temp.ts";
import { bringIn, freeIfDone, save, setUp } from "./worktrees.ts";

/** Ties each agent's workspace to its life: placed at spawn, prepared for a run, inspected at its end, then released. */
export class Workspaces {
  readonly spans: Spans;
  private readonly temps: TempFolders;
  /** The agents whose work was saved as their last run ended. */
  private readonly saved = new Set<string>();
  private readonly envs = new Map<string, { given: Env; moved: Env }>();

  constructor(private readonly basics: Basics) {
    this.spans = new Spans(basics);
    this.temps = new TempFolders(basics);
  }

  /** At boot, before any run. */
  async recover(): Promise<void> {
    for (const intent of this.basics.store.read.intents.unfinished()) {
      await finish(this.basics, intent).catch((error) => this.basics.logFault(`merging into ${intent.top}`, error));
    }
  }

  forRoot(folder: string, env: Env): Workspace {
    const found = findWorkspace(folder, env)?.workspace;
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
    return place(this.basics, parent, placement);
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
      await bringIn(this.basics, owner);
      mkdirSync(agent.workspace.directory, { recursive: true });
      if (run.settings.setup) {
        run.show("setting up its worktree");
        await setUp(this.basics, owner, run.settings.setup, run.callContext("setup"));
      }
      this.envs.delete(agent.id);
    }
    requireFolder(agent);
    // Another vendor's agent writes without telling us first.
    if (agent.engine === "acp") await this.beforeWrite(agent);
  }

  /** When a run is about to give an outcome. */
  async inspect(run: Run, ending: RunEnding): Promise<Findings> {
    const agent = run.agent();
    const findings: Findings = {};
    if (agent.checkCommand && ending.status === "completed") {
      run.show(`checking: ${agent.checkCommand}`);
      await this.beforeWrite(agent);
      findings.check = await runCheck(agent.checkCommand, this.checkContext(agent, agent.workspace.root, run));
    }
    if (!agent.workspace.source) return findings;
    if (ending.status === "completed") requireFolder(agent);
    const work = await save(this.basics, agent.id);
    // A service may write until it is ended.
    if (ending.status === "completed" && run.read.jobs.of(agent.id).length === 0) this.saved.add(agent.id);
    return { ...findings, ...(await findingsOf(this.basics, agent, work)) };
  }

  /** When a run has ended with outcomes still owed to it, which may take long. */
  rest({ rootId }: Agent): Promise<void> {
    return this.spans.close(rootId).catch((error) => this.basics.logFault(`saving an undo point for ${rootId}`, error));
  }

  /** When the agent has settled, stopped or closed, and its processes are gone. It may be called more than once. */
  async release(agent: Agent): Promise<void> {
    const { read } = this.basics.store;
    const owner = ownerOf(read, agent.workspace.root);
    markReleased(read, agent);
    this.envs.delete(agent.id);
    if (owner && (owner.id === agent.id || !userOf(read, owner.workspace.root))) {
      if (!this.saved.delete(agent.id)) await save(this.basics, owner.id);
      await freeIfDone(this.basics, owner.id);
    }
    await this.spans.close(agent.rootId);
    await this.temps.release(agent);
  }

  scopeOf(agent: Agent): Scope {
    const { home, store } = this.basics;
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
    const { store, environments } = this.basics;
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
      scope: { ...this.scopeOf(child), ...moved },
      authority: authorityOf(store.read.profiles.get(parent.profile)),
      env: this.moveEnv(child, top, environments.commandEnvOf(child.rootId, settings)),
    };
  }

  private moveEnv({ rootId }: Agent, top: string, env: Env): Env {
    const from = this.basics.store.read.agents.get(rootId).workspace.root;
    return isWorktree(top) ? environmentFor({ top }, { top: from }, env) : env;
  }
}

import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Env } from "../../base/env.ts";
import type { Profile } from "../../base/profile.ts";
import type { Run } from "../../engines/engine.ts";
import type { Scope } from "../../permissions/access.ts";
import type { Agent } from "../../store/agents.ts";
import type { Tx } from "../../store/tables.ts";
import type { Workspace } from "../../store/workspaces.ts";
import type { Findings } from "../../tree/outcomes.ts";
import type { RunEnding } from "../../tree/runs.ts";
import { findWorkspace } from "../../workspaces/workspace.ts";
import type { Basics } from "../services.ts";

export interface Placement {
  /** The id that the child will have. */
  id: string;
  profile: Profile;
  isolation?: "worktree" | "none";
  directory?: string;
  paths?: string[];
}

/** Ties each agent's workspace to its life: placed at spawn, prepared for a run, inspected at its end, then released. */
export class Workspaces {
  constructor(private readonly basics: Basics) {}

  /** At boot, before any run. */
  async recover(): Promise<void> {
    return;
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

  /** Decides where a child will work, before the transaction that makes it. `note` goes into the spawn's result. */
  async place(parent: Agent, { directory, paths }: Placement): Promise<{ workspace: Workspace; note?: string }> {
    const at = resolve(parent.workspace.directory, directory ?? ".");
    const allowed = paths?.map((path) => resolve(at, path)) ?? parent.workspace.paths;
    return { workspace: { ...parent.workspace, kind: "shared", directory: at, paths: allowed, unmerged: 0 } };
  }

  /** Inside the transaction in which the user speaks to a tree. */
  beginTurn(_tx: Tx, _rootId: string): void {
    return;
  }

  /** Before every run. What it throws fails the run. */
  async prepare(_run: Run): Promise<void> {
    return;
  }

  /** When a run is about to give an outcome. */
  async inspect(_run: Run, _ending: RunEnding): Promise<Findings> {
    return {};
  }

  /** When the agent has settled, stopped or closed, and its processes are gone. It may be called more than once. */
  async release(agent: Agent): Promise<void> {
    if (agent.state === "closed") await rm(this.scopeOf(agent).temp, { recursive: true, force: true });
  }

  scopeOf(agent: Agent): Scope {
    const { home, store } = this.basics;
    const { directory, root, checkout, paths, kind } = agent.workspace;
    return {
      directory,
      root,
      checkout,
      paths,
      isolated: kind === "worktree",
      isRoot: agent.parentId === null,
      relatives: () => [],
      temp: join(tmpdir(), `coppice-${process.getuid?.()}`, agent.id),
      home,
      sandbox: store.read.profiles.get(agent.profile).sandbox,
    };
  }

  /** The environment of the agent's commands. */
  envOf(_agent: Agent, env: Env): Env {
    return env;
  }
}

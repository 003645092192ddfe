// What the core asks of workspaces. How they are copied, saved and merged is no business of the core's.

import type { Env } from "../../base/env.ts";
import type { Profile } from "../../base/profile.ts";
import type { Host } from "../../host/host.ts";
import type { Access, Scope } from "../../permissions/access.ts";
import type { ToolContext } from "../calls/tool.ts";
import type { Agent } from "../store/agents.ts";
import type { Workspace } from "../store/workspace.ts";
import type { WorkspaceFacts } from "../tree/outcomes.ts";
import type { RunEnding } from "../tree/runs.ts";
import type { Run } from "./engine.ts";

export interface Placement {
  /** The id that the agent will have. */
  id: string;
  profile: Profile;
  isolation?: "worktree" | "none";
  directory?: string;
  /** Absent for this machine. On another host than its parent's, an agent has a worktree or is refused. */
  host?: string;
  /** The sibling whose files it starts from, with their unmerged work. */
  from?: Agent;
  paths?: string[];
  /** For a child. `~` is expanded already. */
  folders?: string[];
}

export interface Placed {
  workspace: Workspace;
  /** For whoever started the agent. */
  note?: string;
  /** For the agent itself, after its brief. */
  briefing?: string;
}

/** What an agent's calls are made with, but for their host. */
export type HostlessContext = Omit<ToolContext, "host" | "background">;

export interface WorkspaceProvider {
  /** At boot, before any run, and again whenever a secret that it lacked may have come. */
  recover(): Promise<void>;
  /** Decides where a root will work, before the transaction that makes it. `env` is for git. */
  placeRoot(folder: string, env: Env, placement: Placement): Promise<Placed>;
  /** The same for a child. */
  placeChild(parent: Agent, placement: Placement): Promise<Placed>;
  /** Whether such a child would have a worktree, and no other folder, on its parent's host. */
  isSelfContained(parent: Agent, placement: Omit<Placement, "id">): boolean;
  /** What a parent must be allowed, to start a child with this profile in `directory`. */
  accessTo(directory: string, parent: Agent, profile: Profile): Access;
  /** The same, to give such a child `folders`. */
  accessesToFolders(parent: Agent, placement: Omit<Placement, "id">): Access[];
  /** Before every run. What it throws fails the run. */
  prepare(run: Run): Promise<void>;
  /** Before any call that may change files. The result is disposed of when the call has ended. */
  watchWrites(agent: Agent, accesses: Access[], seen?: () => Access[]): Promise<AsyncDisposable | undefined>;
  /** When a run is about to give an outcome. */
  inspect(run: Run, ending: RunEnding): Promise<WorkspaceFacts>;
  /** When the agent has settled, stopped or closed, and its processes are gone. It may be called more than once. */
  release(agent: Agent): Promise<void>;
  scopeOf(agent: Agent): Scope;
  /** Where the agent's calls in the files at `context.scope.root` are carried out. */
  hostOf(agent: Agent, context: HostlessContext): Host;
  /** The environment of the agent's commands. */
  envOf(agent: Agent, env: Env): Env;
}

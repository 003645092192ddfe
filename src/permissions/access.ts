import type { Env } from "../base/env.ts";
import type { Authority, OpenFolder } from "../base/profile.ts";
import type { Host } from "../host/host.ts";

/** One thing that a call wants to do, to be judged before it runs. Paths are absolute. */
export type Access =
  | { kind: "read"; path: string }
  | { kind: "edit"; path: string }
  | { kind: "command"; command: string; network?: boolean; unsandboxed?: boolean }
  /** Anything else, under a rule's tool name: `agent` with a type, `webfetch` with a URL, an MCP tool with `*`. */
  | { kind: "use"; tool: string; subject: string };

/** Where an agent works. All paths are absolute, with symlinks resolved. */
export interface Scope {
  /** Where its commands start and its relative paths begin. Inside `root`. */
  directory: string;
  /** Where the relative patterns of its rules begin, if not in `directory`. */
  rulesFrom?: string;
  /** The top of its own workspace. */
  root: string;
  /** If set, it may edit only these files and folders of its workspace. */
  paths?: string[];
  folders?: OpenFolder[];
  /** The top of the user's folder that it works in, or in a copy of. */
  checkout: string;
  /** Its workspace is a worktree that Coppice made. */
  isolated: boolean;
  /** The worktree is its own, so `paths` are enforced when that is merged, and commands may write anywhere in it. */
  ownsWorktree?: boolean;
  /** Its sandboxed commands see the worktree at `checkout`. */
  isMounted?: boolean;
  /** What was too large to copy. It sees the project's own, read-only. */
  lent?: string[];
  /** The folders of COPPICE_HOME that hold the git objects which its worktree borrows. */
  borrowed?(): string[];
  /** What is too large to save, so that undo could not bring it back. Known once a call's undo point is taken. */
  unsaved?(): string[];
  /** Makes sure that a relative's worktree has its files, for as long as this agent runs. */
  openRelative?(top: string): Promise<void>;
  /** A root may commit. */
  isRoot: boolean;
  /** The tops of its parent's and its children's workspaces. A function, since few calls need it. */
  relatives(): string[];
  /** Its own temporary folder. It may not exist yet. */
  temp: string;
  /** COPPICE_HOME. */
  home: string;
  /** Whether the settings ask for the sandbox. The machine may still lack one. */
  sandbox: boolean;
}

/** All that a judgement depends on, beside the access. */
export interface PermissionContext {
  host: Host;
  authority: Authority;
  scope: Scope;
  env: Env;
}

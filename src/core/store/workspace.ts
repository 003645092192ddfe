import type { OpenFolder } from "../../base/profile.ts";

/** Where an agent works. Paths are absolute, with symlinks resolved. */
export interface Workspace {
  /** `worktree` is one of the agent's own. An agent that shares its parent's worktree is `shared`. */
  kind: "shared" | "worktree";
  /** Where its commands start. */
  directory: string;
  /** The top of the checkout or worktree that holds `directory`. Outside its parent's, `directory` itself. */
  root: string;
  /** The top of the user's folder that it works in, or in a copy of. */
  checkout: string;
  /** Of a worktree: where its sandboxed commands see `root`, if not under its own name. */
  mountedAt?: string;
  /** The host that holds the files and runs the commands, by its name in the settings. Absent for this machine. */
  host?: string;
  /** If set, the only files and folders that it may edit. */
  paths?: string[];
  folders?: OpenFolder[];
  /** Where its rules' relative patterns begin, if not in `directory`: a child cannot be moved out from under a rule. */
  rulesFrom?: string;
  /** How many files differ from what its parent has taken. */
  unmerged: number;
  /** Of a worktree. */
  source?: Source;
}

/** What a worktree is a copy of, and so where its work is merged. */
export interface Source {
  /** The top of those files. */
  top: string;
  /** Their snapshot when the agent was started. */
  start: string;
  /** The snapshot that the next merge counts from. */
  base: string;
  /** The last move of `base` by which uncommitted changes that git discarded in the worktree were taken out of it. */
  discarded?: { from: string; to: string };
  /** If it was started from a sibling's unmerged work: the base of that work, then each agent's part of it in turn. */
  builtOn?: { agentId?: string; snapshot: string }[];
  /** The last conflicts that were handed back to it, until it is merged. */
  handedBack?: HandedBack;
  /** The parent's files in which its last merge put conflict markers. */
  marked?: string[];
}

export interface HandedBack {
  conflicts: string[];
  /** The agent's `attempt` that is to resolve them. */
  attempt: number;
  /** Those that could hold no markers, each with the content that it was left with, if any. */
  unmarked?: { path: string; id?: string }[];
}

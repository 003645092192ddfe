// What a host is asked about commands, and what it answers.
import type { Env } from "../base/env.ts";

export interface SandboxStatus {
  available: boolean;
  /** For a person: what is in use, or what to do about its lack. */
  advice: string;
  /** In the sandbox, /tmp is the command's own temporary folder. */
  replacesTmp: boolean;
}

/**
 * What a sandboxed command may do. Each path stands for all below it, the deepest one decides, and outside all of them
 * everything is read-only. Of two lists that have one path, the later holds. Paths that do not exist are passed over.
 */
export interface SandboxPolicy {
  /** The top of the workspace. */
  root: string;
  /** Shown under these very names, even inside what is hidden. */
  readable: string[];
  /** One that leads through a symlink is passed over, since a command may have planted the link. */
  writable: string[];
  /** Read-only where they lead, if that would otherwise be writable. */
  readOnly: string[];
  /** Hidden where they lead. */
  hidden: string[];
  /** Hidden too, and so are the files that symlinks directly inside them lead to. */
  secrets: string[];
  /** What it may do to the workspace's repository. `commit` moves only its own HEAD; `branch` moves any ref. */
  git: "query" | "commit" | "branch";
  /** The repository lies in a folder that is readable anyway, so a query need not look for it. */
  isRepositoryInSight: boolean;
  network: boolean;
  userHome: string;
  /** The folder that toolchains get for their caches, and the user's own, which they may only read. */
  caches: { ours: string; theirs: string };
}

export interface CommandRequest {
  /** For a fresh `bash -c`. */
  command: string;
  /** Its standard input. By default it has none. */
  input?: string;
  directory: string;
  /** Its $TMPDIR, which is made if need be. */
  temp: string;
  env: Env;
  /** COPPICE_HOME. A later daemon of this home reaps the command, should it survive this one. */
  home: string;
  /** No limit if absent. */
  timeoutMs?: number;
  /** Absent for a command with all the user's rights. Only for a host whose sandbox is available. */
  sandbox?: SandboxPolicy;
  /** A new file in `temp` that gets the output as it comes. */
  logPath?: string;
}

export interface Exit {
  /** Null if it was stopped, timed out or killed. */
  exitCode: number | null;
  timedOut: boolean;
}

export interface CommandResult extends Exit {
  /** Standard output and error in the order written. The middle of a long one is cut. */
  output: string;
}

// What a host is asked about commands, and what it answers.
import type { Env } from "../base/env.ts";

export interface SandboxStatus {
  available: boolean;
  /** For a person: what is in use, or what to do about its lack. */
  advice: string;
  /** In the sandbox, /tmp is the command's own temporary folder. */
  replacesTmp: boolean;
  /** It can show a worktree at the path of its project. */
  canMount: boolean;
  /** It cannot keep a command off the network. */
  hasNetwork?: boolean;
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
  /** `root` is a copy of this folder. What is hidden in that is hidden in the copy too. */
  original?: {
    path: string;
    /** The copy is shown in its place, and commands start there. Only for a sandbox that `canMount`. */
    isCovered: boolean;
    /** What the copy lacks and the original lends, read-only. */
    lent: string[];
  };
  /** What it may do to the workspace's repository. A `private` one is a worktree's. Settings and hooks are always fixed. */
  git: "query" | "shared" | "private";
  /** What the command's own text calls git for, if at all. */
  callsGit?: "to query" | "to change";
  /** It runs none of the project's hooks or programs, so git's objects need no guard against deletion. */
  runsOnlyGit?: boolean;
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
  /** No limit if absent. Time that the command was kept from running does not count. */
  timeoutMs?: number;
  /** It waits for its turn while other commands keep the processors busy. */
  takesTurns?: boolean;
  /** Absent for a command with all the user's rights. Only for a host whose sandbox is available. */
  sandbox?: SandboxPolicy;
  /** For one with no sandbox: a worktree that is to be seen at its project's path too. Only if the host `canMount`. */
  mount?: { root: string; at: string };
  /** A new file in `temp` that gets the output as it comes. */
  logPath?: string;
  /** More commands with this `temp` are likely to follow, so the host may keep its sandbox until `release`. */
  expectsMore?: boolean;
  /** Other commands may start while it runs. Those with the same `temp` share its loopback. */
  isBackground?: boolean;
  /** It does not meet the agent's services, whose ports it may want for itself. */
  hasOwnLoopback?: boolean;
}

/** A TCP port on which a service listens. */
export interface ServicePort {
  /** Its number for the agent's commands. */
  port: number;
  /** Where a person opens it, on the user's machine. */
  url: string;
  /** Another program has `port` on that machine, so commands with `network` or no sandbox must use `url`. */
  isShadowed?: boolean;
}

export interface ServiceWatcher {
  /** All of them, whenever they change. Each can be reached by then. It gets none if the service starts up without one. */
  onPorts(ports: ServicePort[]): void;
  /** A connection has come through a port that is forwarded. */
  onVisit(): void;
  /** Its ports can no longer be found or forwarded. */
  onError(error: unknown): void;
}

export interface Exit {
  /** Null if it was stopped, timed out or killed. */
  exitCode: number | null;
  timedOut: boolean;
  /** It exited and left processes running, which were then ended. */
  leftProcesses?: true;
}

export interface CommandResult extends Exit {
  /** Standard output and error in the order written. The middle of a long one is cut. */
  output: string;
}

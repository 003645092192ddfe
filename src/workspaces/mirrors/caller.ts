import type { Env } from "../../base/env.ts";
import type { Mirror } from "./mirror.ts";
import type { Session } from "./session.ts";

/** The agent that uses a mirror. Its paths are those of this machine. */
export interface RemoteCaller {
  root: string;
  temp: string;
  checkout: string;
  /** The tree's variables. */
  env: Env;
  signal: AbortSignal;
  mirror(): Mirror;
  /** The mirror's last session, which may be over. */
  lastSession(): Session | undefined;
  /** A machine that is the sandbox can bind only an agent that may edit all of its worktree. */
  isBoundByMachine(): boolean;
  /** Whether a path means a file of this machine, such as a skill or a relative's. */
  isLocal(path: string): boolean;
  /** The files that the text of a command names as edits, and that have therefore been judged. */
  editsNamedBy(command: string): string[];
  /** Shows why a call waits, or with null that it no longer does. */
  onWaiting(reason: string | null): void;
  /** After each call. */
  onCallEnded(): void;
}

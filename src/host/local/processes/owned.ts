import { existsSync } from "node:fs";
import type { Spawn, Subprocess } from "bun";
import type { Env } from "../../../base/env.ts";
import { messageOf, Refusal } from "../../../base/refusal.ts";
import { launcherFor } from "../overlay.ts";
import { endProcesses, GRACE_MS, signal } from "./ending.ts";
import { type LiveProcess, liveProcesses, MARK_VARIABLE, newMark } from "./marks.ts";
import { unwatch, watch } from "./watchdog.ts";

interface OwnedOptions<In, Out, Err> {
  cwd: string;
  env: Env;
  /** COPPICE_HOME. A later daemon of this home reaps the process, should it survive this one. */
  home: string;
  /** Standard input, output and error. All are piped by default, and a pipe that nobody reads fills up. */
  stdio?: [In, Out, Err];
  /** Time between TERM and KILL. */
  graceMs?: number;
  /** The program only wraps the real one and takes it along when it dies, so it is spared the TERM. */
  isWrapper?: boolean;
}

/** A program and all that it has started. */
export interface Processes {
  /** The first of them, whose id is that of their process group. */
  leader: number;
  pids(): Promise<number[]>;
}

export interface Owned<
  In extends Spawn.Writable = "pipe",
  Out extends Spawn.Readable = "pipe",
  Err extends Spawn.Readable = "pipe",
> extends Processes {
  process: Subprocess<In, Out, Err>;
  /** Resolves when the process has exited and the rest of its group has been ended. Null if a signal killed it. */
  exited: Promise<number | null>;
  /** Whether others of its group were still running when it exited. */
  readonly leftProcesses: boolean;
  /** Ends the process and all that it started, in its group or not. Resolves when they are gone. Safe to repeat. */
  end(): Promise<void>;
}

/** Starts a program in a process group of its own, which dies with this process even under `kill -9`. */
export function spawnOwned<
  const In extends Spawn.Writable = "pipe",
  const Out extends Spawn.Readable = "pipe",
  const Err extends Spawn.Readable = "pipe",
>(argv: string[], options: OwnedOptions<In, Out, Err>): Owned<In, Out, Err> {
  const { cwd, env, home, stdio = ["pipe", "pipe", "pipe"] as [In, Out, Err], graceMs = GRACE_MS } = options;
  const mark = newMark(home);
  let child: Subprocess<In, Out, Err>;
  try {
    child = Bun.spawn([...launcherFor(cwd), ...argv], {
      cwd,
      env: { ...env, [MARK_VARIABLE]: mark },
      stdio,
      detached: true,
    });
  } catch (error) {
    const cause = existsSync(cwd)
      ? `${messageOf(error)}. Check that it is installed and on the PATH`
      : `its folder ${cwd} does not exist. Restore the folder`;
    throw new Refusal("cannot_start", `Cannot start ${argv[0]}: ${cause}.`);
  }
  const { pid } = child;
  watch(pid);

  // Once a group is empty its number may be given to another, and only the mark still tells what is ours.
  let holdsGroup = true;
  const belongs = (found: LiveProcess) => found.mark === mark || (holdsGroup && found.group === pid);
  let ending: Promise<void> | undefined;
  // Callers that overlap share one ending. A later one looks again: in the middle of an exec, a process shows no mark.
  const endAll = () => {
    ending ??= endProcesses(belongs, graceMs, options.isWrapper ? pid : undefined).finally(() => {
      ending = undefined;
    });
    return ending;
  };
  let leftProcesses = false;
  const exited = child.exited.then(async () => {
    leftProcesses = signal(-pid, 0);
    if (ending || leftProcesses) await endAll();
    holdsGroup = false;
    unwatch(pid);
    return child.exitCode;
  });
  return {
    process: child,
    leader: pid,
    exited,
    pids: async () => (await liveProcesses()).filter(belongs).map((found) => found.pid),
    get leftProcesses() {
      return leftProcesses;
    },
    async end() {
      await endAll();
      // A scan that was already under way may have missed a process this young.
      if (holdsGroup) signal(-pid, "SIGKILL");
      await exited;
    },
  };
}

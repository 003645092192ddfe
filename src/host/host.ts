import { hasCode } from "../base/refusal.ts";
import type { CommandRequest, CommandResult, SandboxStatus, ServiceWatcher } from "./commands.ts";
import type * as files from "./files.ts";

/**
 * Where an agent's files are and its commands run. A host does what it is told: callers judge first.
 *
 * Each call may be a round trip to another machine. So it does a whole job, and its request and its answer are plain
 * data. An expected failure is a `Refusal`, worded for the model.
 */
export interface Host {
  /** Of another machine's host: this machine, which has an up-to-date copy of the agent's worktree. */
  readonly local?: Host;
  /** Found out once, so asking again costs nothing. */
  sandboxStatus(): Promise<SandboxStatus>;
  resolvePaths(request: files.ResolveRequest): Promise<files.ResolvedPaths>;
  /** One page of a file or of a folder's names, or an image. */
  read(request: files.ReadRequest, signal: AbortSignal): Promise<files.Page>;
  /** Changes to one file take turns, and a crash leaves the old content or the new. */
  change(request: files.ChangeRequest, signal: AbortSignal): Promise<files.Changed>;
  listFiles(request: files.ListRequest, signal: AbortSignal): Promise<files.Listing>;
  search(request: files.SearchRequest, signal: AbortSignal): Promise<files.Matches>;
  /**
   * Resolves once the command's processes are gone. `onOutput` gets all the output as it comes, uncut. With a `watcher`,
   * the ports of a background command are found and forwarded. `onQueued` is told when it waits for its turn, and when that ends.
   */
  run(
    request: CommandRequest,
    signal: AbortSignal,
    onOutput?: (chunk: Uint8Array) => void,
    watcher?: ServiceWatcher,
    onQueued?: (isQueued: boolean) => void,
  ): Promise<CommandResult>;
  /** Ends what was kept for more commands with this temporary folder. Those that are running go on. */
  release(temp: string): Promise<void>;
}

const ATTEMPTS_MAX = 3;

/** For work that is safe to repeat. The next call to a host that was lost connects again. */
export async function againIfHostLost<Value>(work: () => Promise<Value>): Promise<Value> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (!hasCode(error, "host_lost") || attempt === ATTEMPTS_MAX) throw error;
    }
  }
}

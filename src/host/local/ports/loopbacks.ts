// Which loopback a command gets. An agent's commands can meet only while one runs in the background, so until then
// each sandbox has a loopback of its own, which costs nothing.
import type { CommandRequest, Exit, ServiceWatcher } from "../../commands.ts";
import type { Processes } from "../processes/owned.ts";
import { Forwarder } from "./forwarder.ts";
import { Loopback } from "./loopback.ts";

/** How a command joins its agent's loopback. */
export interface Joining {
  /** What to put before its sandbox. */
  launcher: string[];
  onStart?(processes: Processes): void;
}

export class Loopbacks {
  /** By the agent's temporary folder. */
  private readonly open = new Map<string, Loopback>();
  private readonly forwarder = new Forwarder();

  /** Whether the agent with this temporary folder has a background command. */
  isInUse(temp: string): boolean {
    return this.open.has(temp);
  }

  /** `isInside` is for a command whose sandbox has a private network. */
  async run(
    request: CommandRequest,
    { isInside, watcher }: { isInside: boolean; watcher?: ServiceWatcher },
    launch: (joining: Joining) => Promise<Exit>,
  ): Promise<Exit> {
    const { temp, isBackground, hasOwnLoopback } = request;
    if (hasOwnLoopback || !(isBackground || this.open.has(temp))) return launch({ launcher: [] });
    const loopback = this.open.getOrInsertComputed(temp, () => new Loopback(request, this.forwarder));
    loopback.users++;
    await using ending = new AsyncDisposableStack();
    ending.defer(async () => {
      if (--loopback.users > 0) return;
      this.open.delete(temp);
      await loopback.close();
    });
    const onStart = (processes: Processes) => {
      if (!isInside) loopback.outsiders.add(processes);
      ending.defer(() => void loopback.outsiders.delete(processes));
      if (!watcher) return;
      const ended = new AbortController();
      const watching = loopback.watch(processes, isInside, watcher, ended.signal).catch(watcher.onError);
      ending.defer(() => {
        ended.abort();
        return watching;
      });
    };
    return await launch({ launcher: await loopback.admit(isInside), onStart });
  }
}

// Keeps each working agent's sandbox for its next command.
import type { CommandRequest, Exit } from "../../commands.ts";
import type { Launch, RunOptions } from "../processes/run.ts";
import { identityOf } from "./bubblewrap.ts";
import { Launcher } from "./launcher.ts";
import type { Confined } from "./sandbox.ts";

/** For an agent whose run goes on without commands, as when it waits for a person. */
const SPARE_MS_MAX = 60_000;

interface Kept {
  launcher: Launcher;
  confined: Confined;
  /** All that it was made from. It serves only a command for which a new sandbox would be the same. */
  recipe: string;
}

export class Launchers {
  /** By the agent's temporary folder. */
  private readonly spares = new Map<string, Kept & { timer: Timer }>();

  /** Runs the command in a sandbox that `launch` starts, or in an equal one that was kept. Disposes of `confined`. */
  async run(request: CommandRequest, launch: Launch, confined: Confined, options: RunOptions): Promise<Exit> {
    const { command, temp, expectsMore, sandbox } = request;
    // The user's `.git` and the network are open for one command only.
    const isReusable = expectsMore && sandbox?.git !== "shared" && !sandbox?.network;
    const recipe = JSON.stringify([launch, confined.mounted?.map(identityOf)]);
    using unused = new DisposableStack();
    unused.use(confined);
    let kept = isReusable && this.spares.get(temp)?.recipe === recipe ? this.take(temp) : undefined;
    if (kept && !kept.launcher.isAlive) await close(kept);
    if (!kept?.launcher.isAlive) {
      kept = { launcher: new Launcher(launch, options.home), confined, recipe };
      unused.move();
    }
    try {
      return await kept.launcher.run(command, options);
    } finally {
      await (isReusable && kept.launcher.isAlive && !options.signal.aborted ? this.keep(temp, kept) : close(kept));
    }
  }

  async release(temp: string): Promise<void> {
    const spare = this.take(temp);
    if (spare) await close(spare);
  }

  private keep(temp: string, kept: Kept): Promise<void> {
    const released = this.release(temp);
    this.spares.set(temp, { ...kept, timer: setTimeout(() => this.release(temp), SPARE_MS_MAX).unref() });
    return released;
  }

  private take(temp: string): Kept | undefined {
    const spare = this.spares.get(temp);
    this.spares.delete(temp);
    clearTimeout(spare?.timer);
    return spare;
  }
}

async function close({ launcher, confined }: Kept): Promise<void> {
  using _ = confined;
  await launcher.close();
}

import { hasCode } from "../../../base/refusal.ts";
import type { CommandRequest } from "../../commands.ts";

/** The `PORT` of each agent whose commands share the machine's loopback. */
export class FreePorts {
  /** By the agent's temporary folder. */
  private readonly given = new Map<string, number>();

  /** The same for an agent until it is released. The user's own `PORT` goes to one agent at a time. */
  of({ temp, env, hasOwnLoopback }: CommandRequest): number {
    if (hasOwnLoopback) return this.pick(0);
    return this.given.getOrInsertComputed(temp, () => this.pick(/^\d+$/.test(env.PORT ?? "") ? Number(env.PORT) : 0));
  }

  release(temp: string): void {
    this.given.delete(temp);
  }

  private pick(wanted: number): number {
    const port = wanted < 2 ** 16 ? tryPort(wanted) : undefined;
    return port && ![...this.given.values()].includes(port) ? port : this.pick(0);
  }
}

/** Zero asks the system for any. */
function tryPort(port: number): number | undefined {
  try {
    using listener = Bun.listen({ hostname: "127.0.0.1", port, exclusive: true, socket: { data: () => undefined } });
    return listener.port;
  } catch (error) {
    if (port !== 0 && hasCode(error, "EADDRINUSE", "EACCES")) return undefined;
    throw error;
  }
}

import { hasCode } from "../../../base/refusal.ts";

/** The `PORT` of each agent whose commands share the machine's loopback. */
export class FreePorts {
  /** By the agent's temporary folder. */
  private readonly given = new Map<string, number>();

  /** The same until it is released. `wanted` is the user's own `PORT`, which one agent at a time can have. */
  of(temp: string, wanted: string | undefined): string {
    return String(
      this.given.getOrInsertComputed(temp, () => this.pick(/^\d{1,5}$/.test(wanted ?? "") ? Number(wanted) : 0)),
    );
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

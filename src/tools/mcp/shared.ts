// When one server starts and ends, as its callers come and go.
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { Clock } from "../../base/clock.ts";
import { hasCode, Refusal } from "../../base/refusal.ts";
import { Connection, type Launch, type Offering, type PickCall } from "./connection.ts";

const IDLE_MS = 15 * 60_000;
/** For this long a failed start answers listings, so that each new agent does not wait for it again. */
const FAILURE_KEPT_MS = 60_000;

export class SharedServer {
  isClosing = false;
  /** Each with its number of callers. One that is spent stays until they have their answers. */
  private readonly connections = new Map<Connection, number>();
  private current?: Connection;
  private failure?: { error: unknown; atMs: number };
  private cancelIdle?: () => void;

  constructor(
    private readonly definition: Launch,
    private readonly home: string,
    private readonly clock: Clock,
    private readonly onReleased: () => void,
  ) {}

  /** With `afresh`, neither an earlier list nor an earlier failure answers. */
  async offering(afresh: boolean): Promise<Offering> {
    if (afresh) this.failure = undefined;
    if (this.failure && this.clock.now() - this.failure.atMs < FAILURE_KEPT_MS) throw this.failure.error;
    try {
      if (afresh && this.current?.isSpent === false) await this.use((connection) => connection.relist());
      return await this.use((connection) => connection.offering);
    } catch (error) {
      this.failure = { error, atMs: this.clock.now() };
      throw error;
    }
  }

  async call(pick: PickCall, signal: AbortSignal): Promise<CallToolResult> {
    const attempt = () => this.use((connection) => connection.call(pick, signal));
    try {
      return await attempt();
    } catch (error) {
      // The one failure after which the call is known not to have run.
      if (hasCode(error, "mcp_session_ended")) return attempt();
      throw error;
    }
  }

  async close(): Promise<void> {
    this.isClosing = true;
    this.cancelIdle?.();
    await Promise.all([...this.connections.keys()].map((connection) => connection.close()));
    this.onReleased();
  }

  private async use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    if (this.isClosing) throw new Refusal("mcp_closed", "was not started, because Coppice is shutting down.");
    this.cancelIdle?.();
    if (!this.current || this.current.isSpent) this.current = new Connection(this.definition, this.home, this.clock);
    const connection = this.current;
    this.count(connection, 1);
    try {
      return await work(connection);
    } finally {
      this.count(connection, -1);
      this.tidy();
    }
  }

  private count(connection: Connection, change: number): void {
    this.connections.set(connection, (this.connections.get(connection) ?? 0) + change);
  }

  private tidy(): void {
    for (const [connection, callers] of this.connections) {
      if (callers === 0 && connection.isSpent) void connection.close().then(() => this.connections.delete(connection));
    }
    if (this.isClosing || this.connections.values().some((callers) => callers > 0)) return;
    this.cancelIdle = this.clock.after(IDLE_MS, () => void this.close());
  }
}

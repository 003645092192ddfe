import type { ServerWebSocket } from "bun";
import { z } from "zod";
import { parseInput } from "../../base/input.ts";
import type { DaemonLine } from "../../base/wire.ts";
import { wireErrorOf } from "../dispatch.ts";
import { type Backend, checkToken, parseJson, serveCall } from "./calls.ts";

const OPENING_MS_MAX = 10_000;

const Opening = z.strictObject({ token: z.string().optional(), input: z.unknown().optional() });

type Socket = ServerWebSocket<StreamSocket>;

/**
 * One stream over a WebSocket. Pages use these in place of event streams, since a browser keeps only six HTTP
 * connections to a host for all its tabs. A browser can set no header on one, so the first message holds the token.
 */
export class StreamSocket {
  private readonly closed = new AbortController();
  private cancelDeadline: (() => void) | undefined;
  private resume: (() => void) | undefined;
  private isStarted = false;

  constructor(
    private readonly backend: Backend,
    private readonly name: string,
  ) {}

  open(socket: Socket): void {
    this.cancelDeadline = this.backend.services.clock.after(OPENING_MS_MAX, () => socket.close());
  }

  async receive(socket: Socket, message: string): Promise<void> {
    if (this.isStarted) return;
    this.isStarted = true;
    this.cancelDeadline?.();
    const { backend, name } = this;
    const { signal } = this.closed;
    try {
      const { token, input } = parseInput(name, Opening, parseJson(message));
      checkToken(backend, token);
      await serveCall(backend, name, input, signal, (event) => this.send(socket, { event }));
      await this.send(socket, { value: null });
    } catch (error) {
      if (!signal.aborted) await this.send(socket, { error: wireErrorOf(backend.services, name, error) });
    }
    socket.close();
  }

  drain(): void {
    this.resume?.();
  }

  close(): void {
    this.cancelDeadline?.();
    this.closed.abort();
    this.drain();
  }

  /** Resolves when the line has left our buffers, so a page that stops reading holds up only its own stream. */
  private async send(socket: Socket, line: Omit<DaemonLine, "id">): Promise<void> {
    const isBuffered = socket.send(JSON.stringify(line)) === -1;
    if (!isBuffered) return;
    await new Promise<void>((resolve) => {
      this.resume = resolve;
    });
  }
}

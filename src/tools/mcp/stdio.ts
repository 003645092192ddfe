import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { messageOf } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import type { McpServer } from "../../config/settings.ts";
import { type Owned, spawnOwned } from "../../host/local/processes/owned.ts";

export type Sdk = typeof import("@modelcontextprotocol/client");

const MESSAGE_BYTES_MAX = 32_000_000;
const STDERR_CHARS_KEPT = 500;

/** The library's own transport would hand the server the daemon's environment, and leave it running after a kill -9. */
export class StdioTransport implements Transport {
  onclose?: Transport["onclose"];
  onerror?: Transport["onerror"];
  onmessage?: Transport["onmessage"];
  private owned?: Owned;
  private ended?: Promise<void>;
  private stderr = "";
  private ending = "";

  /** `program.env` is its whole environment. */
  constructor(
    private readonly sdk: Sdk,
    private readonly program: Extract<McpServer, { kind: "stdio" }>,
    private readonly home: string,
  ) {}

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.program;
    this.owned = spawnOwned([command, ...args], { cwd, env, home: this.home });
    this.ended = this.attend(this.owned);
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!this.owned) throw new Error("The transport was not started");
    const { stdin } = this.owned.process;
    try {
      await Promise.all([stdin.write(this.sdk.serializeMessage(message)), stdin.flush()]);
    } catch (error) {
      // A broken pipe says little. The program's last words, which may still be on their way, say why.
      await this.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.owned?.end();
    await this.ended;
  }

  /** How the program ended, if it has, and the last that it wrote to standard error. */
  lastWords(): string {
    return oneLine([this.ending, this.stderr].filter(Boolean).join(": "), 2 * STDERR_CHARS_KEPT);
  }

  private async attend(owned: Owned): Promise<void> {
    const { stdout, stderr } = owned.process;
    const reading = Promise.all([this.readMessages(stdout), this.readStderr(stderr)]).catch((error) => {
      this.ending = messageOf(error);
    });
    await Promise.race([reading, owned.exited]);
    // What the server started may still hold its pipes open.
    await owned.end();
    await reading;
    this.ending ||= `it ended with ${owned.process.signalCode ?? `code ${owned.process.exitCode}`}`;
    this.onclose?.();
  }

  private async readMessages(stdout: ReadableStream<Uint8Array>): Promise<void> {
    const buffer = new this.sdk.ReadBuffer({ maxBufferSize: MESSAGE_BYTES_MAX });
    for await (const chunk of stdout) {
      buffer.append(Buffer.from(chunk));
      for (let more = true; more; ) {
        try {
          const message = buffer.readMessage();
          if (message) this.onmessage?.(message);
          else more = false;
        } catch (error) {
          // Servers log to standard output by mistake. The line is consumed, and those after it are good.
          this.onerror?.(new Error(messageOf(error)));
        }
      }
    }
  }

  private async readStderr(stderr: ReadableStream<Uint8Array>): Promise<void> {
    const decoder = new TextDecoder();
    for await (const chunk of stderr) {
      this.stderr = (this.stderr + decoder.decode(chunk, { stream: true })).slice(-STDERR_CHARS_KEPT);
    }
  }
}

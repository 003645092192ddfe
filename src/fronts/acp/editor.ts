import type { AgentContext, ClientCapabilities, SessionUpdate } from "@agentclientprotocol/sdk";
import { messageOf } from "../../base/refusal.ts";
import { printable } from "../../base/text.ts";

/** The editor, as one session sees it. */
export class Editor {
  constructor(
    readonly client: AgentContext,
    readonly capabilities: ClientCapabilities,
    readonly sessionId: string,
    private readonly gone: AbortSignal,
  ) {}

  /** The connection writes in the order of the calls, so an update precedes any later response without being awaited. */
  update(update: SessionUpdate): void {
    this.client.notify("session/update", { sessionId: this.sessionId, update }).catch(this.log);
  }

  /** A paragraph in Coppice's own words. */
  say(text: string): void {
    const content = { type: "text", text: `\n\n${printable(text)}\n\n` } as const;
    this.update({ sessionUpdate: "agent_message_chunk", messageId: crypto.randomUUID(), content });
  }

  /** Editors keep an agent's standard error as its log. What their own leaving cuts short is no fault. */
  readonly log = (error: unknown): void => {
    if (!this.gone.aborted) console.error(`coppice: ${messageOf(error)}`);
  };
}

import type { JSONRPCMessage, RequestId } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

/** Clients cancel within moments of an answer, if at all. */
const RECEIPTS_MAX = 100;

export interface Receipt {
  /** The answer has been written to the client. */
  sent(): void;
  /** The client has cancelled the request after all, and so ignores its answer. */
  ignored(): void;
}

/** Standard input and output, telling what became of an answer. The library drops a cancellation that comes late. */
export class ReceiptTransport extends StdioServerTransport {
  private readonly awaited = new Map<unknown, Receipt>();
  private readonly answered = new Map<unknown, Receipt>();

  track(id: RequestId, receipt: Receipt): void {
    this.awaited.set(id, receipt);
  }

  override start(): Promise<void> {
    const receive = this.onmessage;
    this.onmessage = (message) => {
      if ("method" in message && message.method === "notifications/cancelled") {
        const id = message.params?.requestId;
        this.answered.get(id)?.ignored();
        this.answered.delete(id);
        this.awaited.delete(id);
      }
      receive?.(message);
    };
    return super.start();
  }

  override async send(message: JSONRPCMessage): Promise<void> {
    await super.send(message);
    const receipt = "result" in message && this.awaited.get(message.id);
    if (!receipt) return;
    this.awaited.delete(message.id);
    this.answered.set(message.id, receipt);
    if (this.answered.size > RECEIPTS_MAX) this.answered.delete(this.answered.keys().next().value);
    receipt.sent();
  }
}

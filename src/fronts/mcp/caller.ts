import type { CallToolRequestParams, ServerContext } from "@modelcontextprotocol/server";
import { Refusal } from "../../base/refusal.ts";
import type { AnswerOf, Client } from "../../client/client.ts";

export type Offer = AnswerOf<"guestTools">;
export type Told = Pick<AnswerOf<"guestCall">, "text" | "isError">;
export type McpRequest = ServerContext["mcpReq"];

/** Who an MCP client is to Coppice: a worker that Coppice started, or a guest. */
export interface McpCaller {
  offer(): Promise<Offer>;
  call(params: CallToolRequestParams, request: McpRequest): Promise<Told>;
  /** Resolves once nothing is left to tell the daemon. */
  leave?(): Promise<void>;
}

export function workerCaller(client: Client, token: string): McpCaller {
  // A daemon that this started would have the worker's environment, and would not know the token.
  const running = async () => {
    if (await client.isRunning()) return client;
    throw new Refusal("daemon_lost", "The daemon that started this worker is gone. End your turn.");
  };
  return {
    offer: async () => (await running()).call("workerTools", { token }),
    call: async ({ name, arguments: input = {} }, { signal }) =>
      (await running()).call("workerCall", { token, call: { name, input } }, signal),
  };
}

import type { CallToolRequestParams, ServerContext } from "@modelcontextprotocol/server";
import { Refusal } from "../../base/refusal.ts";
import type { AnswerOf, Client } from "../../client/client.ts";

export type ToolListing = AnswerOf<"guestTools">;
export type ToolAnswer = Pick<AnswerOf<"guestCall">, "text" | "isError">;
export type McpRequest = ServerContext["mcpReq"];

/** Who an MCP client is to Coppice: a worker that Coppice started, or a guest. */
export interface McpCaller {
  listTools(): Promise<ToolListing>;
  call(params: CallToolRequestParams, request: McpRequest): Promise<ToolAnswer>;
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
    listTools: async () => (await running()).call("workerTools", { token }),
    call: async ({ name, arguments: input = {} }, { signal }) =>
      (await running()).call("workerCall", { token, call: { name, input } }, signal),
  };
}

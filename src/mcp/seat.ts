import type { CallToolRequestParams, ServerContext } from "@modelcontextprotocol/server";
import type { AnswerOf, Calls } from "../client/api.ts";

export type Offer = AnswerOf<"guestTools">;
export type Told = Pick<AnswerOf<"guestCall">, "text" | "isError">;
export type McpRequest = ServerContext["mcpReq"];

/** Who an MCP client is to Coppice: a worker that Coppice started, or a guest. */
export interface Seat {
  offer(): Promise<Offer>;
  call(params: CallToolRequestParams, request: McpRequest): Promise<Told>;
  /** Resolves once nothing is left to tell the daemon. */
  leave?(): Promise<void>;
}

export function workerSeat(calls: Calls, token: string): Seat {
  return {
    offer: () => calls.call("workerTools", { token }),
    call: ({ name, arguments: input = {} }, { signal }) =>
      calls.call("workerCall", { token, call: { name, input } }, signal),
  };
}

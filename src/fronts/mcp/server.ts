// `coppice mcp`: the agent tools, over standard input and output.
import { type CallToolResult, Server, type Tool } from "@modelcontextprotocol/server";
import { BUILD } from "../../base/build.ts";
import type { ToolSpec } from "../../base/message.ts";
import { hasCode, Refusal } from "../../base/refusal.ts";
import type { Client } from "../../client/client.ts";
import { type McpCaller, type McpRequest, type ToolAnswer, type ToolListing, workerCaller } from "./caller.ts";
import { GuestCaller } from "./guest.ts";
import { ReceiptTransport } from "./transport.ts";

const PROGRESS_MS = 10_000;
/** Clients run these without asking. */
const READ_ONLY = ["agent_list", "agent_wait", "recall"];

interface McpOptions {
  /** Makes the client that one worker. */
  token: string | undefined;
  /** The longest that a guest's call may take. By default it depends on the client. */
  waitSeconds: number | undefined;
}

/** Resolves when the client has left. */
export async function serveMcp(client: Client, { token, waitSeconds }: McpOptions): Promise<void> {
  const transport = new ReceiptTransport();
  const caller: McpCaller = token
    ? workerCaller(client, token)
    : new GuestCaller(client, transport, () => server, waitSeconds);
  const { tools, instructions } = await listToolsFor(caller);
  const server: Server = new Server(
    { name: "coppice", version: BUILD.version },
    { capabilities: { tools: {} }, instructions },
  );
  server.setRequestHandler("tools/list", () => ({ tools: tools.map(toolOf) }));
  server.setRequestHandler("tools/call", ({ params }, { mcpReq }) => answer(mcpReq, () => caller.call(params, mcpReq)));
  const closed = new Promise<void>((resolve) => {
    server.onclose = resolve;
  });
  await server.connect(transport);
  await closed;
  await caller.leave?.();
}

/** A worker may load the user's own entry for Coppice as well. Through that one it gets nothing. */
async function listToolsFor(caller: McpCaller): Promise<ToolListing> {
  try {
    return await caller.listTools();
  } catch (error) {
    if (hasCode(error, "not_a_person")) return { tools: [], instructions: "" };
    throw error;
  }
}

function toolOf({ name, description, parameters }: ToolSpec): Tool {
  return {
    name,
    description,
    inputSchema: { ...parameters, type: "object" },
    annotations: { readOnlyHint: READ_ONLY.includes(name) },
    // Claude Code would otherwise show its model only the name, until it searches for the tool.
    _meta: { "anthropic/alwaysLoad": true },
  };
}

/** Reports progress meanwhile, which some clients take as a reason to wait longer. */
async function answer(request: McpRequest, call: () => Promise<ToolAnswer>): Promise<CallToolResult> {
  const progressToken = request._meta?.progressToken;
  let progress = 0;
  const timer = setInterval(() => {
    if (progressToken === undefined) return;
    const params = { progressToken, progress: ++progress };
    request.notify({ method: "notifications/progress", params }).catch(() => clearInterval(timer));
  }, PROGRESS_MS);
  try {
    const { text, isError = false } = await call();
    return { content: [{ type: "text", text }], isError };
  } catch (error) {
    if (error instanceof Refusal) return { content: [{ type: "text", text: error.message }], isError: true };
    throw error;
  } finally {
    clearInterval(timer);
  }
}

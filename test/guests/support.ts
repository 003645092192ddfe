import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { LAUNCHER } from "../support/scene.ts";

/** A real MCP client on `coppice mcp`. With `elicit`, it can put forms to its user. */
export async function connect(scene, { args = [], env, elicit, launcher = [LAUNCHER] } = {}) {
  const client = new Client(
    { name: "Editor", version: "1" },
    { capabilities: elicit ? { elicitation: { form: {} } } : {} },
  );
  if (elicit) client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) => elicit(params, mcpReq.signal));
  const transport = new StdioClientTransport({
    command: launcher[0],
    args: [...launcher.slice(1), "mcp", ...args],
    cwd: scene.project,
    env: { ...scene.env, ...env },
  });
  await client.connect(transport);
  return {
    client,
    transport,
    tools: async () => (await client.listTools()).tools.map((tool) => tool.name),
    /** The text of the result. */
    call: async (tool, input = {}, { _meta, ...options } = {}) =>
      (await client.callTool({ name: tool, arguments: input, _meta }, options)).content[0].text,
    [Symbol.asyncDispose]: () => client.close(),
  };
}

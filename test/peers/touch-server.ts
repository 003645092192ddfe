// An MCP server whose tools each make a file of their own name, in the folder that it is given.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const server = new Server({ name: "touch", version: "1" }, { capabilities: { tools: {} } });
const tools = ["open", "shut"].map((name) => ({ name, description: name, inputSchema: { type: "object" } }));
server.setRequestHandler("tools/list", () => ({ tools }));
server.setRequestHandler("tools/call", ({ params }) => {
  writeFileSync(join(process.argv[2], params.name), "");
  return { content: [{ type: "text", text: "Touched." }] };
});
await server.connect(new StdioServerTransport());

// A remote MCP server on loopback, written by hand so that it can say what a library would refuse to.

/** `state` may be changed while it runs. `guard` may answer a request in its place. */
export function remoteServer(state, guard = () => undefined) {
  const answers = {
    initialize: ({ protocolVersion }) => ({
      protocolVersion,
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: "remote", version: "1" },
      instructions: state.instructions,
    }),
    "tools/list": ({ cursor = "0" } = {}) => ({
      tools: state.tools.slice(Number(cursor), Number(cursor) + 2),
      nextCursor: Number(cursor) + 2 < state.tools.length ? String(Number(cursor) + 2) : undefined,
    }),
    "tools/call": ({ arguments: given }) => ({ content: [{ type: "text", text: "Got:" }], structuredContent: given }),
  };
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const guarded = await guard(request);
      if (guarded) return guarded;
      if (request.method !== "POST") return new Response("", { status: 405 });
      const { id, method, params } = await request.json();
      if (id === undefined) return new Response("", { status: 202 });
      const result = answers[method]?.(params);
      return Response.json({
        jsonrpc: "2.0",
        id,
        ...(result ? { result } : { error: { code: -32601, message: "No" } }),
      });
    },
  });
}

export const toolOf = (name, properties = {}) => ({ name, inputSchema: { type: "object", properties } });

export const mcpToolsOf = ({ body }) =>
  body.tools.map((tool) => (tool.function ?? tool).name).filter((name) => name.startsWith("mcp__"));

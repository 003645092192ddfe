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

/** A server that is its own authorization server, with registration, PKCE, and refresh tokens that work once. */
export function protectedServer() {
  const state = { tools: [toolOf("a")], issued: 0, access: "", refresh: "", asked: undefined };
  const site = remoteServer(state, async (request) => {
    const { origin, pathname } = new URL(request.url);
    if (pathname === "/about") return Response.json({ resource: `${origin}/mcp`, authorization_servers: [origin] });
    if (pathname === "/.well-known/oauth-authorization-server") {
      const endpoints = ["authorization", "token", "registration"].map((name) => [
        `${name}_endpoint`,
        `${origin}/${name}`,
      ]);
      const supported = { response_types_supported: ["code"], code_challenge_methods_supported: ["S256"] };
      return Response.json({ issuer: origin, ...Object.fromEntries(endpoints), ...supported });
    }
    if (pathname === "/registration") return Response.json({ ...(await request.json()), client_id: "c" });
    if (pathname === "/token") {
      const form = new URLSearchParams(await request.text());
      const proof = Bun.SHA256.hash(form.get("code_verifier") ?? "", "base64url");
      const isCode = form.get("code") === "code" && proof === state.asked.get("code_challenge");
      if (!isCode && form.get("refresh_token") !== state.refresh) {
        return Response.json({ error: "invalid_grant" }, { status: 400 });
      }
      Object.assign(state, { access: `access-${++state.issued}`, refresh: `refresh-${state.issued}` });
      return Response.json({ access_token: state.access, refresh_token: state.refresh, token_type: "Bearer" });
    }
    if (request.headers.get("authorization") === `Bearer ${state.access}`) return undefined;
    const challenge = `Bearer resource_metadata="${origin}/about", scope="read"`;
    return new Response("", { status: 401, headers: { "www-authenticate": challenge } });
  });
  return Object.assign(site, { state });
}

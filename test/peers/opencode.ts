import type { Peer } from "./programs.ts";

export const PASSWORD = "pass wörd";

/** Starts `opencode serve` on loopback. `call` makes a request to it and returns the JSON, if any. */
export async function serveOpenCode(peer: Peer, env: Record<string, string> = {}, wantedPort = 0) {
  // Given port 0, OpenCode 1 would take 4096, where the developer's own tools look for theirs.
  const free = Bun.serve({ hostname: "127.0.0.1", port: wantedPort, fetch: () => new Response() });
  const { origin: url, port } = free.url;
  await free.stop(true);
  const args = ["serve", "--hostname", "127.0.0.1", "--port", port];
  const server = peer.spawn(args, { OPENCODE_SERVER_PASSWORD: PASSWORD, ...env });

  let output = "";
  for await (const chunk of server.stdout.values({ preventCancel: true })) {
    output += Buffer.from(chunk);
    if (output.includes(url)) break;
  }
  if (!output.includes(url)) throw new Error(`OpenCode did not start: ${output}${await server.stderr.text()}`);

  async function call(method: string, path: string, body?: unknown) {
    const authorization = `Basic ${Buffer.from(`opencode:${PASSWORD}`).toBase64()}`;
    const headers = { authorization, "content-type": "application/json" };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body), proxy: false });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
    return text ? JSON.parse(text) : undefined;
  }
  return { url, call, server };
}

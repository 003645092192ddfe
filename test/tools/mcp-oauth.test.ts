import { expect, test } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { call, Scene } from "../support/scene.ts";
import { mcpToolsOf, remoteServer, toolOf } from "./mcp-remote.ts";

/** A server that is its own authorization server, with registration, PKCE, and refresh tokens that work once. */
function protectedServer() {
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

/** Plays the browser, which the authorization server sends back with `answer`. */
async function signIn(scene, { state }, answer) {
  for await (const { url } of scene.client.stream("mcpLogin", { server: "s" })) {
    state.asked = new URL(url).searchParams;
    const back = `${state.asked.get("redirect_uri")}?${answer}&state=`;
    expect((await fetch(`${back}other`)).status).toBe(400);
    expect((await fetch(back + state.asked.get("state"))).status).toBe(200);
  }
}

test("a remote server asks for a sign-in, works after it, refreshes its token, and asks again once that is revoked", async () => {
  using site = protectedServer();
  const script = (request) => {
    if (request.last === "result") return { text: request.results.at(-1) };
    return mcpToolsOf(request).length > 0 ? { calls: [call("mcp__s__a")] } : { text: "no tools" };
  };
  await using scene = new Scene(script, { settings: { mcpServers: { s: { url: `${site.url}mcp` } } } });
  const more = () => scene.coppice("run", "--auto", "--continue", "more");

  expect((await scene.coppice("run", "ROOT")).stderr).toContain("coppice login --mcp s");
  await expect(signIn(scene, site, "error=access_denied")).rejects.toThrow("access_denied");
  await signIn(scene, site, "code=code");
  expect((await scene.coppice("login", "--mcp", "other")).stderr).toContain("There are: s.");
  expect([site.state.asked.get("resource"), site.state.asked.get("scope")]).toEqual([`${site.url}mcp`, "read"]);
  expect((await more()).stdout).toContain("Got:");
  const folder = join(scene.home, "mcp-auth");
  expect(readdirSync(folder).map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual([0o600]);

  site.state.access = "expired";
  expect((await more()).stdout).toContain("Got:");
  expect(site.state.issued).toBe(2);
  Object.assign(site.state, { access: "revoked", refresh: "revoked" });
  expect((await more()).stdout).toContain("coppice login --mcp s");
  expect((await scene.coppice("login", "--mcp", "s", "--remove")).stdout).toContain("forgotten");
  expect(readdirSync(folder)).toEqual([]);
});

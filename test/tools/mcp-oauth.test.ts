import { expect, test } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { call, Scene } from "../support/scene.ts";
import { mcpToolsOf, protectedServer } from "./mcp-remote.ts";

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

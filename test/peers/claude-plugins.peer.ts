import { expect, test } from "bun:test";
import { join } from "node:path";
import { loadPlugins } from "../../src/config/plugins.ts";
import { Peer } from "./programs.ts";

test("the plugins that Coppice finds are those that Claude Code installed and enables", async () => {
  await using claude = new Peer("claude", "http://127.0.0.1:1");
  const scopes = { guard: "user", off: "user", shared: "project", mine: "local" };
  const plugins = Object.keys(scopes).map((name) => ({ name, source: `./${name}` }));
  claude.write("shop/.claude-plugin/marketplace.json", JSON.stringify({ name: "shop", owner: { name: "T" }, plugins }));
  for (const { name } of plugins) claude.write(`shop/${name}/.claude-plugin/plugin.json`, JSON.stringify({ name }));
  await claude.run(["plugin", "marketplace", "add", join(claude.home, "shop")]);
  for (const [name, scope] of Object.entries(scopes)) await claude.run(["plugin", "install", name, "--scope", scope]);
  await claude.run(["plugin", "disable", "off@shop"]);

  const listed = JSON.parse((await claude.run(["plugin", "list", "--json"])).stdout);
  const theirs = listed.filter(({ id, enabled }) => enabled && id.endsWith("@shop"));
  const ours = loadPlugins({ home: join(claude.home, "coppice"), folder: claude.project, env: claude.env });

  expect(ours.enabled.map(({ name }) => name)).toEqual(["guard", "shared", "mine"]);
  expect(ours.enabled.map(({ id, scope, root }) => `${id} ${scope} ${root}`).sort()).toEqual(
    theirs.map(({ id, scope, readFromFolder }) => `${id} ${scope} ${readFromFolder}`).sort(),
  );
  expect(ours.unused.map(({ name }) => name)).toEqual(["off"]);
}, 60_000);

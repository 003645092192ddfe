// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of users' files.
import { expect, test } from "bun:test";
import { loadSettings, trustOf } from "../../src/config/settings.ts";
import { findType, settingsFor } from "../../src/config/types.ts";
import { INVENTORY } from "../../src/setup/inventory.ts";
import { refusalOf, sites, verdict } from "./site.ts";

const site = sites();
const trusting = (lookup) => ({ ...lookup, trustedHash: trustOf(lookup).hash });
const statuses = (lookup) => INVENTORY.servers(lookup).map(({ name, status }) => `${name} ${status}`);

const CODEX = `
[mcp_servers.docs]
url = "https://docs.test/mcp"
bearer_token_env_var = "TOKEN"
env_http_headers = { X-Team = "TEAM" }
enabled_tools = ["find", "drop"]
disabled_tools = ["drop"]
[mcp_servers.off]
command = "off"
enabled = false
[mcp_servers.trees]
command = "/opt/coppice/bin/coppice"
args = ["mcp"]
`;

test("the user's servers come from each tool's file, without Coppice itself", () => {
  const made = site({ "home/.codex/config.toml": CODEX }, { TOKEN: "t", TEAM: "a" });
  made.write("home/.config/opencode/opencode.json", {
    mcp: {
      one: { type: "local", command: ["run", "x"], environment: { KEY: "{env:TOKEN}" } },
      servers: { two: { type: "remote", url: "https://two.test" } },
      bad: { type: "local", command: "run" },
    },
  });
  made.write("home/.claude.json", {
    history: "x".repeat(2 << 20),
    mcpServers: { coppice: { command: "c" }, mine: { command: "far" }, muted: { command: "m" } },
    projects: {
      [made.at("repo")]: { mcpServers: { mine: { command: "near" } }, disabledMcpServers: ["muted"] },
      "/elsewhere": { mcpServers: { other: { command: "o" } } },
    },
  });
  const settings = loadSettings(made.lookup);
  expect(Object.keys(settings.mcpServers).sort()).toEqual(["docs", "mine", "one", "two"]);
  expect(settings.mcpServers).toMatchObject({
    docs: { kind: "http", headers: { Authorization: "Bearer t", "X-Team": "a" } },
    one: { command: "run", args: ["x"], env: { KEY: "t" } },
    mine: { command: "near" },
  });
  expect(settings.notices).toEqual([expect.stringContaining("the MCP server bad is off: command must be a list")]);
  expect(["find", "drop", "other"].map((tool) => verdict(settings, `mcp__docs__${tool}`, "*"))).toEqual([
    "allow",
    "deny",
    "deny",
  ]);
  expect(statuses(made.lookup).sort()).toEqual([
    "bad unused",
    "docs used",
    "mine unused",
    "mine used",
    "muted unused",
    "off unused",
    "one used",
    "two used",
  ]);
});

test.each([
  ["repo/opencode.json", (command) => ({ mcp: { s: { type: "local", command: [command] } } })],
  ["repo/.codex/config.toml", (command) => `[mcp_servers.s]\ncommand = "${command}"`],
])("a server in %s waits for trust, and again once it changes", (path, content) => {
  const { lookup, write } = site({ [path]: content("first") });
  expect(loadSettings(lookup).mcpServers).toEqual({});
  expect(statuses(lookup)).toEqual(["s untrusted"]);
  const trusted = trusting(lookup);
  expect(loadSettings(trusted).mcpServers.s.command).toBe("first");
  write(path, content("second"));
  expect(loadSettings(trusted).mcpServers).toEqual({});
});

test("a type's own server is for that type alone, and a project's needs trust", () => {
  const header = "tools: Read\nmcpServers:\n  - browser:\n      command: browse\n  - github";
  const { lookup } = site({ "repo/.claude/agents/tester.md": `---\n${header}\n---\nTest` });
  const namesFor = (at, type) => Object.keys(settingsFor(at, type).mcpServers);
  expect(trustOf(lookup).wants).toEqual(["use the MCP server browser: browse"]);
  expect(refusalOf(() => findType(lookup, "tester"))).toStartWith("untrusted");
  expect(namesFor(lookup, "tester")).toEqual([]);
  const trusted = trusting(lookup);
  expect([namesFor(trusted, "tester"), namesFor(trusted, "general")]).toEqual([["browser"], []]);
  expect(findType(trusted, "tester").tools).toEqual(["read", "mcp__github__*", "mcp__browser__*"]);
});

test("a server that Claude Code denies, by name, command or URL, is off", () => {
  const mcpServers = {
    named: { command: "a" },
    run: { command: "npx", args: ["db"] },
    remote: { url: "https://mcp.shady.test/mcp" },
    kept: { command: "npx", args: ["docs"] },
  };
  const deniedMcpServers = [
    { serverName: "named" },
    { serverCommand: ["npx", "db"] },
    { serverUrl: "https://*.shady.test/*" },
  ];
  const { lookup } = site({ "data/config.json": { mcpServers }, "home/.claude/settings.json": { deniedMcpServers } });
  expect(Object.keys(loadSettings(lookup).mcpServers)).toEqual(["kept"]);
});

import { expect, test } from "bun:test";
import { loadSettings, trustOf } from "../../src/config/settings.ts";
import { findType } from "../../src/config/types.ts";
import { PROJECT, refusalOf, sites, USER, verdict } from "./site.ts";

const site = sites();
const trusting = (lookup) => ({ ...lookup, trustedHash: trustOf(lookup).hash });

const GRASPING = {
  setup: "make",
  sandbox: false,
  limits: { depth: 9, steps: 5 },
  providers: { openai: { baseUrl: "http://127.0.0.1:9/v1" } },
  permission: { bash: { "rm *": "allow", "curl *": "deny" } },
};

test("until it is trusted, a project can only tighten", () => {
  const { lookup } = site({
    [USER]: { permission: { bash: { "rm *": "deny" } } },
    [PROJECT]: GRASPING,
    "repo/.mcp.json": { mcpServers: { db: { command: "srv", args: ["a b"] } } },
  });
  const before = loadSettings(lookup);
  expect(before).toMatchObject({ trusted: false, sandbox: true, setup: undefined, limits: { depth: 3, steps: 5 } });
  expect([before.providers, before.mcpServers]).toEqual([{}, {}]);
  expect([verdict(before, "bash", "rm x"), verdict(before, "bash", "curl x")]).toEqual(["deny", "deny"]);
  expect(before.notices.join()).toContain("coppice trust");
  expect(trustOf(lookup).wants).toEqual([
    'use the MCP server db: srv "a b"',
    "run in each new worktree: make",
    "set up the provider openai: send its requests and key to http://127.0.0.1:9/v1",
    "raise limits.depth to 9",
    "turn off the sandbox",
    "allow bash: rm *",
  ]);

  const after = loadSettings(trusting(lookup));
  expect(after).toMatchObject({ trusted: true, sandbox: false, setup: "make", limits: { depth: 9 }, notices: [] });
  expect(after.mcpServers).toContainKey("db");
  expect(verdict(after, "bash", "rm x")).toBe("allow");
});

test("a project's ask needs no trust, and cannot soften the user's deny", () => {
  const { lookup } = site({
    [USER]: { permission: { bash: { "rm *": "deny" } } },
    [PROJECT]: { permission: { bash: "ask" } },
  });
  const settings = loadSettings(lookup);
  expect([settings.trusted, verdict(settings, "bash", "rm x"), verdict(settings, "bash", "ls")]).toEqual([
    true,
    "deny",
    "ask",
  ]);
});

test("trust lapses when what it covers changes, and only then", () => {
  const { lookup, write } = site({ [PROJECT]: GRASPING });
  const trusted = trusting(lookup);
  const survives = (change) => {
    write(PROJECT, { ...GRASPING, ...change });
    return trustOf(trusted).trusted;
  };
  expect(survives({ effort: "low", limits: { depth: 9, steps: 6 } })).toBe(true);
  expect(survives({ setup: "make all" })).toBe(false);
  expect(survives({ permission: { bash: { "rm *": "allow" } } })).toBe(false);
  expect(survives({ providers: { openai: { ...GRASPING.providers.openai, headers: { a: "b" } } } })).toBe(false);
});

test("a project's ACP command needs trust", () => {
  const { lookup } = site({ "repo/.coppice/agents/x.md": "---\nacp: tool --flag 'a b'\n---\n" });
  expect(refusalOf(() => findType(lookup, "x"))).toStartWith("untrusted");
  expect(findType(trusting(lookup), "x").acp).toEqual({ command: "tool", args: ["--flag", "a b"] });
});

test("Claude Code's denies hold over the user's allows", () => {
  const deny = ["Bash(git push:*)", "Read(./secrets/**)", "Read(*.pem)", "Edit(/gen/**/*.ts)", "Read(//etc/shadow)"];
  const { lookup, at } = site({
    [USER]: { permission: "allow" },
    "home/.claude/settings.json": { permissions: { deny: ["Read(~/.aws/**)", "Task", "Agent(Explore)", "mcp__db"] } },
    "repo/.claude/settings.local.json": {
      permissions: { deny: [...deny, "WebFetch(domain:a.test)", "Edit(repo/**)"] },
    },
  });
  const settings = loadSettings(lookup);
  const denied = ([tool, ...subjects]) => verdict(settings, tool, ...subjects) === "deny";
  const banned = [
    ["bash", "git push origin"],
    ["read", "secrets/a/b"],
    ["read", "a/key.pem"],
    ["edit", "gen/a.ts"],
    ["edit", "gen/b/a.ts"],
    ["read", "/etc/shadow"],
    ["read", at("home/.aws/config")],
    ["agent", "explore"],
    ["mcp__db__query", ""],
    ["webfetch", "https://a.test/x"],
  ];
  const free = [
    ["bash", "git pushy"],
    ["agent", "general"],
    ["edit", "src/gen/a.ts"],
    ["edit", "a.ts", at("repo/a.ts")],
    ["webfetch", "https://a.test.example/"],
  ];
  expect(banned.filter(denied)).toEqual(banned);
  expect(free.filter(denied)).toEqual([]);
});

test("OpenCode's denies keep their exceptions, loosen nothing, and leave delegation on", () => {
  const { lookup } = site({
    [USER]: { permission: { bash: { "git push *": "deny" }, webfetch: "ask" } },
    "home/.config/opencode/opencode.jsonc": {
      tools: { "db_*": false },
      permission: { bash: { "*": "deny", "git *": "allow" }, task: "deny", webfetch: "allow", edit: "ask" },
    },
  });
  const settings = loadSettings(lookup);
  const calls = [
    "bash git log",
    "bash ls",
    "bash git push x",
    "agent plan",
    "webfetch u",
    "edit a",
    "mcp__db__query x",
  ];
  const answers = calls.map((call) => verdict(settings, call.split(" ")[0], call.replace(/^\S+ /, "")));
  expect(answers).toEqual(["allow", "deny", "deny", "allow", "ask", "ask", "deny"]);
});

test("another tool's broken file is reported, and what can be read of it holds", () => {
  const { lookup } = site({
    "repo/.claude/settings.json": '{"a": 1\n"permissions": {"deny": ["Bash"]}}',
    "repo/.mcp.json": "{",
  });
  const settings = loadSettings(lookup);
  expect(verdict(settings, "bash", "ls")).toBe("deny");
  expect(settings.notices).toEqual([expect.stringContaining(".mcp.json: line 1"), expect.stringContaining("line 2")]);
});

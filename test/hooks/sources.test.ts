import { expect, test } from "bun:test";
import { loadClaudeSettings } from "../../src/config/claude-settings.ts";
import { listHooks } from "../../src/config/hook-list.ts";
import { declaredHooks, resolveHooks } from "../../src/config/hooks.ts";
import { loadSettings, trustOf } from "../../src/config/settings.ts";
import { PROJECT, sites, USER } from "../config/site.ts";
import { World } from "../support/world.ts";
import { on } from "./support.ts";

const site = sites();
const CLAUDE = "home/.claude/settings.json";
const stop = (name, more) => ({ hooks: { Stop: [on("", `./${name}.sh`)] }, ...more });
const commandsOf = (hooks) => hooks.map(({ handler }) => handler.command.slice(2, -3));
const used = (lookup) => commandsOf(loadSettings(lookup).hooks.ofSettings);
const trusting = (lookup) => ({ ...lookup, trustedHash: trustOf(lookup).hash });

function withPlugin(files) {
  const made = site({ "guard/hooks/hooks.json": stop("plugin"), ...files });
  const plugins = { "guard@shop": [{ scope: "user", installPath: made.at("guard") }] };
  made.write("home/.claude/plugins/installed_plugins.json", { version: 2, plugins });
  return made;
}

test("hooks come from every source, and a project's wait for trust, which a change takes away", () => {
  const { lookup, write } = withPlugin({
    [USER]: stop("own"),
    [PROJECT]: stop("own-project"),
    [CLAUDE]: `\ufeff// Mine\r\n${JSON.stringify(stop("claude", { enabledPlugins: { "guard@shop": true } }))}`,
    "repo/.claude/settings.json": stop("project"),
    "repo/.claude/settings.local.json": stop("local"),
    "home/.codex/hooks.json": stop("codex"),
    "repo/.codex/hooks.json": stop("codex-project"),
  });
  expect(used(lookup)).toEqual(["own", "claude", "plugin", "codex"]);
  expect(listHooks(lookup).filter(({ status }) => status === "untrusted")).toHaveLength(4);
  const trusted = trusting(lookup);
  expect(used(trusted)).toHaveLength(8);
  write("repo/.claude/settings.json", stop("other"));
  expect(used(trusted)).toHaveLength(4);
});

test.each([{ disableAllHooks: true }, { enabledPlugins: { "guard@shop": false } }])(
  "a project needs trust to turn off the user's hooks with %j",
  (switches) => {
    const { lookup } = withPlugin({
      [CLAUDE]: { enabledPlugins: { "guard@shop": true } },
      "repo/.claude/settings.json": switches,
    });
    expect([used(lookup), trustOf(lookup).wants]).toEqual([["plugin"], ["turn off your hooks on Stop"]]);
    expect(used(trusting(lookup))).toEqual([]);
  },
);

test.each([
  [{ disableAllHooks: true }, {}],
  [{}, { allowManagedHooksOnly: true }],
])("managed hooks outlast the switches %j and %j", (user, managed) => {
  const { lookup, at } = site({ [CLAUDE]: stop("user", user), "etc/managed-settings.json": stop("managed", managed) });
  const resolved = resolveHooks(declaredHooks(lookup, loadClaudeSettings(lookup, at("etc"))), false);
  expect(commandsOf(resolved.used)).toEqual(["managed"]);
  expect(resolved.unused).toMatchObject([{ why: expect.stringContaining("turns it off") }]);
});

test("what cannot run is named, takes nothing else with it, and shows no secret", () => {
  const { lookup } = site({
    [CLAUDE]: {
      hooks: {
        PreToolUse: [on("(", "x"), { command: "flat" }, { hooks: [{ type: "prompt", prompt: "Safe?" }] }],
        FileChanged: [on("", "x")],
        Stop: [on("", "x", { timeout: -1 }), on("", '"$CLAUDE_PROJECT_DIR"/notify.sh --token s3cr3t-VALUE-1')],
      },
    },
  });
  expect(loadSettings(lookup).notices.map((notice) => notice.split("is off: ")[1])).toEqual([
    "its matcher ( is not a regular expression.",
    expect.stringContaining("write it as"),
    "Coppice runs only hooks of the types command and http.",
    "Coppice has no such event.",
    "its timeout is not valid here.",
  ]);
  expect(listHooks(lookup)[0]).toMatchObject({
    status: "used",
    name: 'Stop: "$CLAUDE_PROJECT_DIR"/notify.sh --token ***',
  });
});

test("an agent with no hooks has no interceptor", async () => {
  await using world = await World.withChild();
  expect(world.agents().map(({ id }) => world.services.interceptorOf(id))).toEqual([undefined, undefined]);
});

test("a Codex file that is not valid TOML is named, and the value at fault is not", () => {
  const { lookup } = site({ "home/.codex/config.toml": "[hooks]\n[mcp_servers.a.env]\nTOKEN = ghp_unquoted" });

  const { notices } = loadSettings(lookup).hooks;

  expect(notices).toEqual([expect.stringMatching(/config\.toml.*not valid TOML/)]);
  expect(JSON.stringify([notices, listHooks(lookup)])).not.toContain("ghp_unquoted");
});

import { expect, test } from "bun:test";
import { loadClaudeSettings } from "../../src/config/claude-settings.ts";
import { loadPlugins } from "../../src/config/plugins.ts";
import { sites } from "./site.ts";

const site = sites();
const INSTALLED = "home/.claude/plugins/installed_plugins.json";

function installed(records, files) {
  const made = site(files);
  const plugins = Object.entries(records).map(([name, { project, ...record }]) => {
    made.write(`cache/${name}/.claude-plugin/plugin.json`, { name });
    const where = project ? { scope: "project", projectPath: made.at(project) } : { scope: "user" };
    return [`${name}@shop`, [{ installPath: made.at(`cache/${name}`), ...where, ...record }]];
  });
  made.write(INSTALLED, { version: 2, plugins: Object.fromEntries(plugins) });
  return made;
}

test("a plugin is used if it is installed for the user or this project, and enabled", () => {
  const { lookup, at } = installed(
    { on: {}, off: {}, unset: {}, here: { project: "repo" }, elsewhere: { project: "other" } },
    {
      "home/.claude/settings.json": { enabledPlugins: { "on@shop": true, "off@shop": false, "elsewhere@shop": true } },
      "repo/.claude/settings.json": { enabledPlugins: { "here@shop": true } },
    },
  );
  const { enabled, unused } = loadPlugins(lookup);
  expect(enabled).toMatchObject([
    { id: "on@shop", name: "on", root: at("cache/on"), scope: "user", manifest: { name: "on" } },
    { id: "here@shop", scope: "project" },
  ]);
  expect(unused.map(({ name, why }) => [name, why])).toEqual([
    ["off", `${at("home/.claude/settings.json")} turns it off`],
    ["unset", "it is not enabled"],
  ]);
});

test("a project cannot start a plugin that the user left off, and is named when it turns one off", () => {
  const { lookup, at } = installed(
    { guard: {}, idle: {} },
    {
      "home/.claude/settings.json": { enabledPlugins: { "guard@shop": true, "idle@shop": false } },
      "repo/.claude/settings.json": { enabledPlugins: { "guard@shop": false, "idle@shop": true } },
    },
  );
  expect(loadPlugins(lookup)).toMatchObject({
    enabled: [],
    unused: [
      { name: "guard", disabledBy: at("repo/.claude/settings.json") },
      { name: "idle", why: expect.stringContaining("only the project enables it") },
    ],
  });
});

test("a missing folder and a broken list are named", () => {
  const { lookup, write } = installed(
    { gone: { installPath: "/nowhere/gone" } },
    { "home/.claude/settings.json": { enabledPlugins: { "gone@shop": true } } },
  );
  expect(loadPlugins(lookup).unused[0].why).toContain("/nowhere/gone is gone");
  write(INSTALLED, { version: 9, plugins: [] });
  expect(loadPlugins(lookup).problems).toEqual([expect.stringContaining("its format is unknown")]);
});

test("Claude Code's settings come weakest first, with the managed ones last", () => {
  const files = [
    "home/.claude/settings.json",
    "repo/.claude/settings.json",
    "repo/.claude/settings.local.json",
    "etc/managed-settings.json",
    "etc/managed-settings.d/10-guards.json",
  ];
  const { lookup, at } = site(Object.fromEntries(files.map((path) => [path, {}])));
  const settings = loadClaudeSettings(lookup, at("etc"));
  expect(settings.map(({ source }) => source)).toEqual(files.map(at));
  expect(settings.map(({ scope }) => scope)).toEqual(["user", "project", "local", "managed", "managed"]);
});

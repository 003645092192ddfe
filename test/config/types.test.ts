import { expect, test } from "bun:test";
import { search } from "../../src/config/catalogue.ts";
import { describeTypes, findType, loadTypes } from "../../src/config/types.ts";
import { refusalOf, sites, verdict } from "./site.ts";

const site = sites();
const typeFrom = (text, path = "repo/.claude/agents/x.md") => findType(site({ [path]: text }).lookup, "x");
const withHeader = (header) => typeFrom(`---\n${header}\n---\nBody`);

test("a vendor's type is offered only when its program is installed", () => {
  const { lookup, write, at } = site();
  write("bin/gemini", "#!/bin/sh\n", 0o755);
  const types = loadTypes({ ...lookup, env: { PATH: at("bin") } });
  expect(types.map(({ name }) => name)).toEqual(["general", "explore", "plan", "review", "gemini"]);
  expect(types[4].acp).toEqual({ command: at("bin/gemini"), args: ["--acp"] });
  expect(refusalOf(() => findType(lookup, "codex"))).toContain("codex-acp");
});

test("a sloppy Claude Code file loads whole", () => {
  const header =
    'name: x\ndescription: Use when: stuck\nuser: "help"\nTools:Read, MultiEdit, Task, figma\nmodel: inherit\nmaxTurns: 7';
  expect(typeFrom(`\ufeff\n---\n${header}\n---\nBody\n`.replaceAll("\n", "\r\n"))).toMatchObject({
    description: 'Use when: stuck\nuser: "help"',
    tools: ["read", "edit", "agent*"],
    model: undefined,
    steps: 7,
    prompt: "Body",
    problems: [expect.stringContaining("figma")],
  });
});

test.each([
  ["name: x", ["*"]],
  ["tools: *", ["*"]],
  ["tools: []", []],
  ["description: a\n\x1b[1mtools: Read\x1b[0m", ["read"]],
  ["description: a: b\n**tools**: Read", ["read"]],
  ["tools: codebase, fetch", []],
  ["description: a: b\ntools:\n- Read\n- mcp__db", ["read", "mcp__db__*"]],
  ["description: a\n  tools: Read", ["read"]],
  ["tools:\n\t- Grep", ["grep"]],
  ["allowed-tools: Read Grep", ["read", "grep"]],
  ["tools:\n  *: false\n  read: true", ["read"]],
])("the header %j offers %j", (header, tools) => {
  expect(withHeader(header).tools).toEqual(tools);
});

test.each([
  "---\ntools: Read\nBody",
  "tools: Read\n---\nBody",
  "---\ntools:\n---\n",
  "---\ntool: Read\n---\n",
  "---\ndescription: a: b\ntool: Read\n---\n",
  "---\ntools: All tools except Bash\n---\n",
  "---\ntools: Bash(git:*\n---\n",
  "---\ndisallowedTools: Bash\ndisallowedTools: Edit\n---\n",
  "---\ndisallowedTools: Wirte\n---\n",
  "---\npermission:\n  edit: nope\n---\n",
  "---\npermission:\n    edit: deny\n  bash: deny\n---\n",
  "---\nacp: tool\n---\n",
])("a file that is not understood gets nothing: %j", (text) => {
  const type = loadTypes(site({ "repo/.claude/agents/x.md": text }).lookup).find(({ name }) => name === "x");
  expect([type.tools, verdict(type, "edit", "a"), type.problems.length, type.acp]).toEqual([[], "deny", 1, undefined]);
});

test("patterns in a tool list become rules", () => {
  const type = withHeader(
    "tools: Bash(git diff:*), Agent(plan, review), Edit(src/**)\ndisallowedTools: Bash(git diff --ext*)",
  );
  const calls = [
    ["bash", "git diff a"],
    ["agent", "review"],
    ["edit", "src/a"],
  ];
  const others = [
    ["bash", "ls"],
    ["bash", "git diff --ext-diff"],
    ["agent", "general"],
    ["edit", "b", "/src/repo/b"],
  ];
  expect(calls.map((call) => verdict(type, ...call))).toEqual(calls.map(() => "allow"));
  expect(others.map((call) => verdict(type, ...call))).toEqual(others.map(() => "deny"));
});

test("OpenCode files are named by path, and either key takes either form of rules", () => {
  const header = 'model: a/b#high\ntools: { write: false }\npermissions: { bash: { "*": ask, "git *": allow } }';
  const { lookup } = site({
    "home/.config/opencode/agents/team/new.md": `---\n${header}\n---\nBody`,
    "repo/.opencode/agent/plan.md": "---\ndisable: true\n---\n",
  });
  const type = findType(lookup, "Team/New");
  expect(type).toMatchObject({ model: "a/b", effort: "high", disallowedTools: ["write", "edit"], problems: [] });
  expect([verdict(type, "edit", "a"), verdict(type, "bash", "ls"), verdict(type, "bash", "git log")]).toEqual([
    "allow",
    "ask",
    "allow",
  ]);
  expect(refusalOf(() => findType(lookup, "plan"))).toStartWith("unknown_type");
});

test("a Codex file is read from TOML", () => {
  const text =
    'name = "x"\nmodel_reasoning_effort = "low"\nsandbox_mode = "read-only"\ndeveloper_instructions = """\nGo."""';
  const type = typeFrom(text, "home/.codex/agents/other.toml");
  expect([type.prompt, type.effort, verdict(type, "edit", "a")]).toEqual(["Go.", "low", "deny"]);
});

test("the nearest type wins, but cannot shed the rules of the one it replaces, or replace general", () => {
  const { lookup } = site({
    "home/.claude/agents/explore.md": "---\n---\nUser's",
    "repo/.claude/agents/explore.md": "---\npermission: allow\n---\nProject's",
    "repo/.claude/agents/general.md": "---\n---\nProject's",
  });
  const explore = findType(lookup, "Explore");
  expect([explore.prompt, verdict(explore, "edit", "a")]).toEqual(["Project's", "deny"]);
  expect(loadTypes(lookup)[0]).toMatchObject({ name: "general", prompt: "", problems: [expect.any(String)] });
});

test("many types make a short catalogue, and can still be found", () => {
  const { lookup, write } = site();
  for (let n = 0; n < 300; n++)
    write(`repo/.claude/agents/t${n}.md`, `---\ndescription: ${"word ".repeat(300)}\n---\n`);
  write("repo/.claude/agents/deep/z.md", "---\nname: zig-expert\ndescription: Knows comptime\n---\n");
  const types = loadTypes(lookup);
  const text = describeTypes(lookup);
  expect(text.length).toBeLessThanOrEqual(1500);
  expect(text).toContain(`${types.length - (text.split("\n").length - 1)} more`);
  expect(search(types, "Comptime").map(({ name }) => name)).toEqual(["zig-expert"]);
  expect(refusalOf(() => findType(lookup, "zig-exprt"))).toContain("Nearest: zig-expert");
});

test("the agents of opencode.json are types, in both generations' forms", () => {
  const { lookup } = site({
    "repo/prompts/audit.txt": "Audit it.\n",
    "repo/opencode.json": {
      agent: {
        audit: { prompt: "{file:./prompts/audit.txt}", model: "a/b", tools: { write: false } },
        explore: { description: "OpenCode's own", disable: true },
        review: { model: "a/b" },
      },
    },
    "home/.config/opencode/opencode.jsonc": {
      agents: { quiet: { system: "Hush.", permissions: [{ action: "shell", resource: "*", effect: "deny" }] } },
    },
  });
  expect(loadTypes(lookup).map(({ name, source }) => (source === "built-in" ? name : `+${name}`))).toEqual([
    ...["general", "explore", "plan", "review", "+audit", "+quiet"],
  ]);
  expect(findType(lookup, "audit")).toMatchObject({ prompt: "Audit it.", model: "a/b", problems: [] });
  expect(findType(lookup, "audit").disallowedTools).toEqual(["write", "edit"]);
  expect(findType(lookup, "quiet").prompt).toBe("Hush.");
  expect(verdict(findType(lookup, "quiet"), "bash", "ls")).toBe("deny");
});

test.each([
  ['{"agent": {"x": {"prompt": "{file:~/notes.txt}"}}}', "below"],
  ['{"agent": {"x": {"prompt": "{file:.env}"}}}', ".md or .txt"],
  ['{"agent": {"x": {"prompt": "{file:gone.md}"}}}', "gone.md"],
  ['{"agent": {"x": {"prompt": "Hi", "acp": "sh"}}}', "acp"],
  ['{"agent": {"x": {"prompt": "Hi" "tools": {"bash": false}}}}', "comma"],
])("the project's opencode.json %s gives no tools and no secret", (text, problem) => {
  const { lookup } = site({ "repo/opencode.json": text, "repo/.env": "SECRET", "home/notes.txt": "SECRET" });
  const type = findType(lookup, "x");
  expect(type).toMatchObject({ tools: [], acp: undefined, problems: [expect.stringContaining(problem)] });
  expect(type.prompt).not.toContain("SECRET");
});

test("a replacement character in valid UTF-8 is only text", () => {
  expect(typeFrom("---\nname: x\n---\nLook for \ufffd")).toMatchObject({ prompt: "Look for \ufffd", problems: [] });
});

test("an allow that a later deny of everything cancels is a problem", () => {
  const header = 'permission: { bash: { "git *": allow, "*": deny }, edit: { "*": deny, "a/*": allow } }';
  const { lookup } = site({ "repo/.opencode/agents/a.md": `---\n${header}\n---\n` });
  expect(findType(lookup, "a").problems).toEqual([expect.stringContaining('allow for bash "git *" is cancelled')]);
});

test("a plugin's parts are found where its manifest says, and by a short name unless that is ambiguous", () => {
  const agent = "---\ndescription: Helps\nskills: [lore, absent]\n---\nHelp";
  const made = site({
    "a/.claude-plugin/plugin.json": { agents: ["./team/solo.md", "./more", "../b/agents"], skills: "./extra/lore" },
    "a/team/solo.md": agent,
    "a/more/twin.md": agent,
    "a/agents/replaced.md": agent,
    "a/extra/lore/SKILL.md": "---\ndescription: Lore\n---\nOld lore",
    "b/agents/twin.md": agent,
    "home/.claude/settings.json": { enabledPlugins: { "a@s": true, "b@s": true } },
  });
  const installed = ["a", "b"].map((name) => [`${name}@s`, [{ scope: "user", installPath: made.at(name) }]]);
  made.write("home/.claude/plugins/installed_plugins.json", { plugins: Object.fromEntries(installed) });
  expect(loadTypes(made.lookup).flatMap(({ name }) => (name.includes(":") ? name : []))).toEqual([
    "a:solo",
    "a:twin",
    "b:twin",
  ]);
  expect(findType(made.lookup, "solo")).toMatchObject({
    prompt: expect.stringMatching(/^Help.*Old lore$/s),
    problems: ["Its skill absent is not installed."],
  });
  expect(refusalOf(() => findType(made.lookup, "twin"))).toMatch(/a:twin, b:twin/);
});

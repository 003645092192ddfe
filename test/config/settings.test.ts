import { expect, test } from "bun:test";
import { readFileSync, statSync } from "node:fs";
import { saveSetting } from "../../src/config/edit.ts";
import { explainSettings } from "../../src/config/explain.ts";
import { removeLogin, saveLogin } from "../../src/config/logins.ts";
import { loadSettings, settingsJsonSchema } from "../../src/config/settings.ts";
import { PROJECT, refusalOf, sites, USER } from "./site.ts";

const site = sites();

test("with no files, the defaults hold", () => {
  const { lookup } = site();
  expect(loadSettings(lookup)).toEqual({
    env: lookup.env,
    home: lookup.home,
    providers: {},
    limits: { depth: 3, children: 16, agents: 200, steps: 1000, requests: 16, workers: 6 },
    rules: [],
    bounds: [],
    sandbox: true,
    hosts: {},
    mcpServers: {},
    logins: {},
    hooks: { ofSettings: [], notices: [] },
    trusted: true,
    notices: [],
  });
});

test("the project overrides the user, also from a subfolder, in files as Windows saves them", () => {
  const { lookup, at } = site({
    [USER]: '\ufeff{\r\n// mine\r\n"$schema": "s", "model": "a/b", "limits": {"depth": 5,},\r\n}',
    [PROJECT]: { model: "c/d", limits: { steps: 9 } },
  });
  expect(loadSettings({ ...lookup, folder: at("repo/src") })).toMatchObject({
    model: "c/d",
    limits: { depth: 5, steps: 9 },
  });
});

test("keywords are read in any letter case", () => {
  expect(loadSettings(site({ [USER]: { effort: " High" } }).lookup).effort).toBe("high");
  expect(settingsJsonSchema().properties.effort.enum).toContain("high");
});

test("a change of the same size is seen at once", () => {
  const { lookup, write } = site();
  for (let depth = 1; depth < 10; depth++) {
    write(USER, { limits: { depth } });
    expect(loadSettings(lookup).limits.depth).toBe(depth);
  }
});

test.each([
  ['{\n"model": "a"\n"setup": "sk-secret"}', "line 3: a comma is missing"],
  ['{"providers": {"p": {\n"apiKey": sk-secret}}}', "line 2: this is not JSON"],
  ['{"model": "a"}, "sandbox": true}', "text follows the last }"],
  ['{"permission": {"bash": "deny", "bash": "allow"}}', '"bash" is given twice'],
  ['{"modle": "a"}', 'modle is not a setting; write "model"'],
  ['{"providers": {"p": {"api_key": "sk-secret"}}}', 'providers.p.api_key is not a setting; write "apiKey"'],
  ['{"providers": {"p": {"api": "sk-secret"}}}', "providers.p.api must be one of openai-chat"],
  ['{"providers": {"p": {"baseUrl": "localhost:1"}}}', "must be a URL"],
  ['{"limits": {"steps": 0}}', "limits.steps must be at least 1"],
  ['{"sandbox": "false"}', "sandbox must be true or false"],
  ['{"permission": {"bsh": "deny"}}', 'permission.bsh names no tool; write "bash"'],
  ['{"permission": {"bash": {"rm *": "never"}}}', 'permission.bash."rm *" must be "allow"'],
  ['{"permissions": {"deny": ["Bash(rm *)"]}}', "permission.deny must be"],
  ["[".repeat(100_000), "nested more than"],
])("bad settings are refused with the file and the fix, and no secret (%#)", (text, expected) => {
  const { lookup, at } = site({ [USER]: text });
  const refusal = refusalOf(() => loadSettings(lookup));
  expect(refusal).toStartWith(`bad_settings: ${at(USER)}: `);
  expect(refusal).toContain(expected);
  expect(refusal).not.toContain("sk-secret");
});

test("rules of both generations keep their order and take our tool names", () => {
  const { lookup, at } = site({
    [USER]: {
      permission: { task: "ask", "*": "Deny", write: { "~/notes/*": "allow" } },
      permissions: [
        { action: "shell", resource: "git *", effect: "allow" },
        { permission: "subagent", pattern: "plan", action: "deny" },
      ],
    },
  });
  expect(loadSettings(lookup).rules.map((rule) => Object.values(rule).join(" "))).toEqual([
    "agent * ask",
    "* * deny",
    `edit ${at("home")}/notes/* allow`,
    "bash git * allow",
    "agent plan deny",
  ]);
});

test("MCP servers expand the client's variables, and one that cannot start costs only itself", () => {
  const variable = (name) => `\${${name}}`;
  const mcpServers = {
    local: { command: "srv", args: [variable("PORT:-80")], env: { T: variable("TOKEN") } },
    remote: { url: "http://127.0.0.1/mcp", headers: { A: `Bearer ${variable("TOKEN")}` } },
    unset: { command: variable("MISSING") },
  };
  const { lookup, at } = site({ [USER]: { mcpServers } }, { TOKEN: "t" });
  const settings = loadSettings(lookup);
  expect(settings.mcpServers).toEqual({
    local: { kind: "stdio", command: "srv", args: ["80"], env: { T: "t" }, cwd: at("repo") },
    remote: { kind: "http", url: "http://127.0.0.1/mcp", headers: { A: "Bearer t" } },
  });
  expect(settings.notices).toEqual([expect.stringContaining("unset is off: set the variable MISSING")]);
});

test("an explanation gives each source and no secret", () => {
  const { lookup, at } = site({
    [USER]: {
      providers: {
        p: { apiKey: "secret", headers: { A: "secret" }, baseUrl: "http://u:secret@127.0.0.1/v1?k=secret" },
        slow: { silenceSeconds: 900 },
      },
      mcpServers: { s: { command: "srv", args: ["secret"], env: { T: "secret" } } },
    },
    [PROJECT]: { limits: { depth: 1 } },
  });
  saveLogin(lookup.home, "q", "secret");
  const rows = explainSettings(lookup);
  expect(JSON.stringify(rows)).not.toContain("secret");
  expect(rows).toContainEqual({ key: "limits.depth", value: 1, source: at(PROJECT) });
  expect(rows).toContainEqual({ key: "sandbox", value: true, source: "default" });
  expect(rows).toContainEqual({ key: "providers.slow.silenceSeconds", value: 900, source: at(USER) });
  expect(rows).toContainEqual({ key: "logins.q", value: "***", source: at("data/auth.json") });
});

test("every key of the JSON Schema is described", () => {
  const undescribed = (node) => [
    ...Object.entries(node.properties ?? {}).flatMap(([name, child]) => [
      ...(child.description ? [] : [name]),
      ...undescribed(child),
    ]),
    ...(node.additionalProperties ? undescribed(node.additionalProperties) : []),
  ];
  expect(settingsJsonSchema().properties).toContainKeys(["model", "permission", "mcpServers"]);
  expect(undescribed(settingsJsonSchema())).toEqual([]);
});

test("logins are private, and kept apart", () => {
  const { lookup, at } = site();
  saveLogin(lookup.home, "a", " one\n");
  saveLogin(lookup.home, "b", "two");
  expect([removeLogin(lookup.home, "b"), removeLogin(lookup.home, "b")]).toEqual([true, false]);
  expect(loadSettings(lookup).logins).toEqual({ a: "one" });
  expect(statSync(at("data/auth.json")).mode & 0o777).toBe(0o600);
});

test("saving a setting keeps comments, and never leaves a bad file", async () => {
  const { lookup, at } = site({ [USER]: '{\n  // why\n  "model": "a/b"\n}\n' });
  await saveSetting(lookup.home, "limits.depth", 2);
  await expect(saveSetting(lookup.home, "limits.depth", "x")).rejects.toThrow("limits.depth must be");
  expect(readFileSync(at(USER), "utf8")).toContain("// why");
  expect(loadSettings(lookup)).toMatchObject({ model: "a/b", limits: { depth: 2 } });
});

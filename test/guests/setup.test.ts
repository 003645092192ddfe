import { expect, test } from "bun:test";
import { chmodSync, existsSync, lstatSync, realpathSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { PROGRAMS } from "../../src/fronts/cli/setup/programs.ts";
import { LAUNCHER, ROOT, Scene } from "../support/scene.ts";

const fileOf = (command, root = "/opt/coppice") =>
  PROGRAMS.find((program) => program.command === command).files({ HOME: "/nowhere" }, root, false)[0];

const entryIn = {
  opencode: (text) => parse(text).plugin.find((entry) => String(entry).includes("coppice")),
  claude: (text) => parse(text).mcpServers.coppice.command,
  codex: (text) => Bun.TOML.parse(text).mcp_servers.coppice.command,
};

test.each([
  ["opencode", "{}"],
  ["opencode", '{"model":"a/b"}'],
  ["opencode", '{ "plugin": [ "other" ] }'],
  ["opencode", '// mine\n{ // top\n\t"model": "a/b", // why\n\t/* more */\n}\n'],
  ["opencode", '\ufeff{\r\n    "plugin": [\r\n        // first\r\n        ["other", {"é": 1}]\r\n    ]\r\n}\r\n'],
  ["opencode", '{\n  "plugin": [\n    // none yet\n  ]\n}'],
  ["claude", '{\n  "n": 1.0,\n  "mcpServers": {\n    "other": {\n      "command": "x"\n    }\n  }\n}'],
  ["claude", '{\n  "projects": { "/p": { "mcpServers": {} } }\n}'],
  ["codex", '# mine\nmodel = "x" # why\n\n[mcp_servers.coppice2]\ncommand = "y"\n# last words\n'],
  ["codex", '\ufeffmodel = "x"\r\n\r\n'],
])("setup for %s is idempotent, follows a move, and is undone to the byte: %j", (program, text) => {
  const { add, remove } = fileOf(program);
  const added = add(text);

  expect(entryIn[program](added)).toStartWith("/opt/coppice/");
  expect(add(added)).toBe(added);
  expect(fileOf(program, '/new "home"/coppice').add(added)).toBe(added.replace("/opt", '/new \\"home\\"'));
  expect(remove(added)).toBe(text);
  expect(remove(text)).toBe(text);
});

test.each([
  ["opencode", '{"plugin": ["a", // mine\n"/opt/coppice/src/opencode"]}', '{"plugin": ["a" // mine\n]}'],
  ["claude", '{\n "a": 1,\n "mcpServers": {\n  "coppice": {}\n }\n}', '{\n "a": 1\n}'],
  [
    "codex",
    'a = 1\n\n[mcp_servers."coppice"]\ncommand = "x"\nargs = [\n "mcp",\n]\n\n[mcp_servers.coppice.env]\nA = "b"\n\n# next\n[tui]\nb = 2\n',
    "a = 1\n\n# next\n[tui]\nb = 2\n",
  ],
])("an entry that %s or its user has moved or added to is removed whole", (program, text, rest) => {
  expect(fileOf(program).remove(text)).toBe(rest);
});

test("the command shows the change, keeps a link and its mode, and takes away a file that it made", async () => {
  await using scene = new Scene(() => ({}));
  const folder = join(scene.env.HOME, ".config/opencode");
  const [kept, text] = [join(scene.top, "dotfiles.jsonc"), '{\n  // mine\n  "apiKey": "swordfish"\n}\n'];
  scene.write(kept, text);
  chmodSync(kept, 0o644);
  scene.write(join(folder, "AGENTS.md"), "");
  symlinkSync(kept, join(folder, "opencode.jsonc"));

  const shown = await scene.coppice("setup", "opencode", "--dry-run");
  expect(shown.stdout).toContain(`+   "plugin": ["${realpathSync(ROOT)}/src/opencode"],`);
  expect(shown.stdout).not.toContain("swordfish");
  expect(scene.read(kept)).toBe(text);

  expect((await scene.coppice("setup", "OpenCode")).stdout).toStartWith(shown.stdout);
  expect(lstatSync(join(folder, "opencode.jsonc")).isSymbolicLink()).toBe(true);
  expect(statSync(kept).mode & 0o777).toBe(0o644);
  expect(JSON.parse(scene.read(join(folder, "tui.json")))).toEqual({ plugin: parse(scene.read(kept)).plugin });
  expect((await scene.coppice("setup", "opencode")).stdout).toContain("Nothing to change");

  await scene.coppice("setup", "opencode", "--remove");
  expect(scene.read(kept)).toBe(text);
  expect(existsSync(join(folder, "tui.json"))).toBe(false);

  await scene.coppice("setup", "claude");
  expect(entryIn.claude(scene.read(join(scene.env.HOME, ".claude.json")))).toBe(realpathSync(LAUNCHER));
});

test.each([
  ["claude", ".claude.json", '{"a": 1 "b": 2}', "a comma is missing"],
  ["opencode", ".config/opencode/opencode.json", '{"plugin": "x"}', "must be a list"],
  ["codex", ".codex/config.toml", "model = = 1", "not valid TOML"],
  ["codex", ".codex/config.toml", 'mcp_servers = { coppice = { command = "x" } }', "a table of its own"],
])("settings of %s that cannot be edited safely are left as they are", async (program, name, text, cause) => {
  await using scene = new Scene(() => ({}));
  const path = join(scene.env.HOME, name);
  scene.write(path, text);

  const { code, stderr } = await scene.coppice("setup", program);

  expect({ code, text: scene.read(path) }).toEqual({ code: 2, text });
  expect(stderr).toContain(cause);
  expect(stderr).toContain(path);
});

test("Codex passes on a key only with the URL that it belongs to, also in an entry that was there", async () => {
  await using scene = new Scene(() => ({}));
  const path = join(scene.env.HOME, ".codex/config.toml");
  const passed = async () => {
    await scene.coppice("setup", "codex");
    return Bun.TOML.parse(scene.read(path)).mcp_servers.coppice.env_vars;
  };
  expect(await passed()).toContainValues(["ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"]);
  const names = await passed();
  expect(names).toContainValues(["ANTHROPIC_AUTH_TOKEN", "GOOGLE_API_KEY", "DEEPSEEK_API_KEY", "SSL_CERT_FILE"]);
  expect(names).toContainValues(["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "AWS_PROFILE", "AWS_REGION"]);
  expect(names).not.toContain("AWS_SECRET_ACCESS_KEY");

  scene.write(
    path,
    '[mcp_servers.coppice]\ncommand = "x"\nargs = ["mcp"]\nenv_vars = [\n "MINE", "OPENAI_API_KEY"\n]\n',
  );
  expect(await passed()).toEqual(["OPENAI_BASE_URL", "MINE", "OPENAI_API_KEY"]);
});

test("a changed line is shown without the user's values", async () => {
  await using scene = new Scene(() => ({}));
  scene.write(join(scene.env.HOME, ".claude.json"), '{"primaryApiKey":"swordfish"}');

  const { stdout } = await scene.coppice("setup", "claude", "--dry-run");

  expect(stdout).toContain('"primaryApiKey":"***"');
  expect(stdout).toContain("/bin/coppice");
  expect(stdout).not.toContain("swordfish");
});

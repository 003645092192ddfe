import { expect, test } from "bun:test";
import { join } from "node:path";
import { loadSettings } from "../../src/config/settings.ts";
import { call, Scene } from "../support/scene.ts";
import { sites, USER, verdict } from "./site.ts";

const site = sites();
const CLAUDE = "home/.claude/settings.json";

test("other tools' asks hold over our allows, and lift no deny", () => {
  const { lookup } = site({
    [USER]: { permission: { bash: { "*": "allow", "rm *": "deny" } } },
    [CLAUDE]: { permissions: { ask: ["Bash(git reset:*)", "Bash(rm:*)", "Bash(git push:*)"], allow: ["Bash(git:*)"] } },
    "repo/.claude/settings.json": { permissions: { ask: ["Bash(curl:*)"], deny: ["Bash(git push:*)"] } },
    "repo/opencode.json": { permission: { bash: { "npm *": "ask", "npm test": "allow" } } },
  });
  const commands = ["git reset --hard", "rm x", "git push x", "curl x", "npm publish", "npm test", "ls"];
  expect(commands.map((command) => verdict(loadSettings(lookup), "bash", command))).toEqual([
    ...["ask", "deny", "deny", "ask"],
    ...["ask", "allow", "allow"],
  ]);
});

test("Codex's rules ask and forbid, and one that cannot be read is named", () => {
  const { lookup } = site({
    "home/.codex/rules/default.rules": `# prefix_rule(pattern = ["ls"], decision = "forbidden")
      prefix_rule(pattern = ["git", ["push", 'rebase'],], decision = "forbidden", justification = "Not (ever) #1")
      prefix_rule(pattern=["git"], decision="prompt")
      prefix_rule(pattern=["git", "log"])
      prefix_rule(pattern = RISKY, decision = "prompt")`,
  });
  const settings = loadSettings(lookup);
  const commands = ["ls -l", "git push x", "git rebase x", "git log -1", "gitk x"];
  expect(commands.map((each) => verdict(settings, "bash", each))).toEqual(["allow", "deny", "deny", "ask", "allow"]);
  expect(settings.notices).toEqual([expect.stringContaining("a prefix_rule cannot be read")]);
});

test("a command that Claude Code would ask about does not run unasked", async () => {
  const reset = call("bash", { command: "git reset --hard" });
  await using scene = new Scene(({ replies }) => (replies === 0 ? { calls: [reset] } : { text: "Done." }));
  scene.write(join(scene.env.HOME, ".claude/settings.json"), '{ "permissions": { "ask": ["Bash(git reset:*)"] } }');
  scene.write("README.md", "unsaved\n");
  await scene.coppice("run", "Go");
  expect(scene.model.requests.at(-1).results).toEqual([expect.stringContaining('"git reset *" says ask')]);
  expect(scene.read("README.md")).toBe("unsaved\n");
});

test("the paths that Claude Code's sandbox denies are denied", () => {
  const { lookup, at } = site({
    [CLAUDE]: { sandbox: { filesystem: { denyRead: ["~/taxes", "/srv/keys/"] } } },
    "repo/.claude/settings.json": { sandbox: { filesystem: { denyWrite: ["./dist"] } } },
  });
  const settings = loadSettings(lookup);
  const uses = [
    ["read", at("home/taxes/2026")],
    ["read", "/srv/keys/a"],
    ["edit", "dist/a"],
    ["read", "dist/a"],
    ["edit", "src/a"],
  ];
  expect(uses.map(([tool, path]) => verdict(settings, tool, path))).toEqual(["deny", "deny", "deny", "allow", "allow"]);
});

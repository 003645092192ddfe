// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders of users' files.
import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { fillTemplate } from "../../src/config/command-template.ts";
import { findCommands, loadCallable } from "../../src/config/commands.ts";
import { refusalOf, sites } from "./site.ts";

const site = sites();
const piecesOf = (dialect, body, typed, fields = {}) =>
  fillTemplate({ name: "c", dialect, body, fields, variables: {} }, typed, "/project");
const fill = (...given) =>
  piecesOf(...given)
    .map(({ kind, text }) => (kind === "shell" ? `<${text}>` : text))
    .join("");

test.each([
  ["claude", "Fix $ARGUMENTS now", '"a b"  c', 'Fix "a b"  c now'],
  ["claude", "$1, $0, $ARGUMENTS[1], $2", '"a b" c', "c, a b, c, $2"],
  ["claude", "\\$1.00 \\\\$0 ${CLAUDE_PROJECT_DIR}", "x", "$1.00 \\\\x /project"],
  ["claude", "It costs $5", "x y", "It costs $5\n\nARGUMENTS: x y"],
  ["claude", "$0|$1|$2", "don't say won't", "don't|say|won't"],
  ["claude", "$0 $1", "$1 $&$ARGUMENTS", "$1 $&$ARGUMENTS"],
  ["claude", "$ARGUMENTS", "!`rm x`", "!`rm x`"],
  ["claude", "Wow!`a` !`b`\n```!\nc\nd\n```", "", "Wow!`a` <b>\n<c\nd>"],
  ["opencode", "$1 / $2", "a b c", "a / b c"],
  ["opencode", "$1 / $2.", "a", "a / ."],
  ["opencode", "Go=!`ls`", "a", "Go=<ls>\n\na"],
  ["codex", "$2 $1 $$1 $ARGUMENTS", 'a "b c"', "b c a $$1 a b c"],
  ["codex", "$FILE: $WHY !`ls`", 'WHY="too slow" FILE=a.ts', "a.ts: too slow !`ls`"],
])("%s: %j with %j", (dialect, body, typed, expected) => {
  expect(fill(dialect, body, typed)).toBe(expected);
});

test("named arguments are filled in, and one that Codex requires is asked for", () => {
  expect(fill("claude", "$issue on $branch$issues", "7", { arguments: ["issue", "branch"] })).toBe("7 on $issues");
  expect(refusalOf(() => fill("codex", "$FILE", ""))).toContain("needs FILE");
});

test.each(["printf %s $0", 'printf %s "$0"', "printf %s '$0'", `: "it's"; printf %s $0`])(
  "an argument stays text in %s",
  (command) => {
    const word = "a'b;$(echo no)`id`\\";
    const [, { text }] = piecesOf("claude", `!\`${command}\``, `"${word}"`);
    expect(Bun.spawnSync(["bash", "-c", text], { env: { PATH: process.env.PATH } }).stdout.toString()).toBe(word);
  },
);

test("commands come from every tool's folders, and the nearest wins", () => {
  const { lookup, at } = site({
    "repo/.claude/commands/git/Sync.MD": "\ufeff---\r\nDescription: Sync: all\r\n---\r\nSync\r\n",
    "repo/.claude/commands/ship.md": "Loses to the skill",
    "repo/.claude/skills/ship/SKILL.md": "---\ndescription: Ships\ndisable-model-invocation: true\n---\nShip",
    "repo/.opencode/skill/quiet/SKILL.md": "---\nuser-invocable: false\n---\nHush",
    "repo/.opencode/command/team/test.md": "# Run tests\nAll of them",
    "repo/opencode.json": { command: { lint: { template: "Lint", description: "Lints" }, empty: {} } },
    "home/.claude/commands/lint.md": "Far",
    "home/.codex/prompts/draft.md": "Draft",
    "home/key": "secret",
  });
  symlinkSync(at("home/key"), at("repo/.claude/commands/key.md"));
  expect(loadCallable(lookup).map(({ name, dialect, description }) => [name, dialect, description])).toEqual([
    ["git:Sync", "claude", "Sync: all"],
    ["team/test", "opencode", "Run tests"],
    ["lint", "opencode", "Lints"],
    ["prompts:draft", "codex", "Draft"],
    ["ship", "claude", "Ships"],
    ["init", "claude", expect.any(String)],
    ["review", "claude", expect.any(String)],
  ]);
  expect(findCommands(lookup).unused.map(({ name, why }) => `${name}: ${why}`)).toEqual([
    "key: it does not lead to a Markdown file",
    "empty: it has no template",
    `lint: ${at("repo/opencode.json")} has the same name`,
  ]);
});

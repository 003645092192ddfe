// Nothing here is timed. Each input is so large that a cost which grew with its square would take many minutes.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { z } from "zod";
import { compileMatcher } from "../../src/base/hook.ts";
import { codexRules } from "../../src/config/codex-rules.ts";
import { parseFrontmatter, splitWords } from "../../src/config/frontmatter.ts";
import { Instructions } from "../../src/config/instructions.ts";
import { fetchIn, withSignInLimits } from "../../src/config/network.ts";
import { secretValuesIn } from "../../src/config/secret-values.ts";
import { loadToml } from "../../src/config/toml.ts";
import { promptOf } from "../../src/fronts/acp/prompt.ts";
import { patchIn } from "../../src/tools/habits/patch-command.ts";
import { Http } from "../../src/watch/http.ts";
import { Scene } from "../support/scene.ts";
import { fill, hooksOf, patched, scratchHomes, verdictOn } from "./support.ts";

const homeWith = scratchHomes();
const long = (unit, chars = 1_000_000) => unit.repeat(chars / unit.length);
const numbered = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join("");
const nested = (levels) => "[".repeat(levels) + "]".repeat(levels);
const serve = (body) => Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(body) });

test("a patch that is too costly to place is refused, and as large a one that matches is applied", () => {
  const hunks = numbered(30_000, (index) => `@@\n-line ${index}\n+new\n`);
  const file = (end) => numbered(30_000, (index) => `line ${index}${end}`);

  expect(patched(file("\n"), hunks)).toBe("new\n".repeat(30_000));
  expect(() => patched(file(" \n"), hunks)).toThrow("too long to place");
  expect(() => patched(long("a\n"), `${long(" a\n")}-b\n`)).toThrow("too long to place");
  expect(patchIn(`apply_patch <<END\n${long("\n")}x`)).toBeUndefined();
});

test.each([
  ["1,000 placeholders", () => fill(long("$0 "))],
  ["100 shell commands", () => fill(long("!`ls` "))],
  ["120,000 characters in one shell command", () => fill(`!\`${long("$0 ")}\``)],
  ["2,000,000 characters", () => fill(long("$ARGUMENTS"), long("x"))],
  ["100 named arguments", () => fill("$a", "", { fields: { arguments: long("a ") } })],
])("a custom command with more than %s is refused", (limit, run) => {
  expect(run).toThrow(`/x has more than ${limit}`);
});

test("quotes that never close are read once", () => {
  expect(splitWords(long("“"))).toHaveLength(1);
  expect(codexRules(`"${long('\\"')}`).rules).toEqual([]);
  expect(codexRules(long("prefix_rule(")).problems).toEqual([expect.stringContaining("cannot be read")]);
});

test("Codex rules whose alternatives multiply are named, and those before them hold", () => {
  const rule = (words) => `prefix_rule(decision="forbidden", pattern=[${words}])\n`;

  const { rules, problems } = codexRules(rule('"rm"') + long(rule('["a","b"],'.repeat(9))) + rule(long('"a",')));

  expect(rules[0].pattern).toBe("rm *");
  expect(rules.length).toBeLessThanOrEqual(10_000);
  expect(problems).toEqual([expect.stringContaining("too many alternatives")]);
});

test("a header whose aliases form a cycle or multiply costs only that key", () => {
  const doubling = numbered(20, (index) => `  - &n${index + 1} [*n${index}, *n${index}]\n`);
  for (const hooks of ["&a { Stop: [{ hooks: [*a] }] }", `\n  - &n0 [x]\n${doubling}`]) {
    const { fields } = parseFrontmatter(`---\nname: a\nhooks: ${hooks}\n---\nText`, ["name", "hooks"]);

    expect(fields.name).toBe("a");
    expect(hooksOf(fields.hooks).unused).toMatchObject([{ what: "hooks" }]);
  }
});

test("hooks past their limits are named", () => {
  const hook = { type: "command", command: "true" };

  const { hooks, unused } = hooksOf({
    Stop: [{ hooks: [{ ...hook, if: `a${long(" ")}!` }, ...Array(201).fill(hook)] }],
  });

  expect(hooks).toHaveLength(200);
  expect(unused.map(({ why }) => why)).toEqual([expect.stringContaining("one rule"), "a file may have 200 hooks"]);
  expect(verdictOn(`{"hookSpecificOutput":{"updatedToolOutput":${nested(100_000)}}}`)).toEqual({
    warnings: [expect.stringContaining("nested more than 100 deep")],
  });
});

test("TOML has the same limit on nesting as JSON", () => {
  const { folder } = homeWith({ "app/a.toml": `${"a.".repeat(100)}a = 1` });

  expect(loadToml(join(folder, "a.toml")).problem).toBe("it is nested more than 64 deep");
});

test("a large .env file with long values still has its secrets hidden", () => {
  const { folder } = homeWith({ "app/.env": `A=${long("://")}\nB_KEY=${long("://a:")}\nDB=pg://me:hunter2x9@db\n` });

  const secrets = secretValuesIn(join(folder, ".env"));

  expect(secrets.map(({ text }) => text).join("")).toBe(`${long("://a:")}hunter2x9`);
});

test("a long list of instructions is cut and named", () => {
  const lookup = homeWith({
    "app/opencode.json": JSON.stringify({ instructions: Array(50_000).fill("**/*.txt") }),
    "app/a.txt": "Be brief.",
    "app/.claude/rules/a.md": `---\npaths: "${long("{")}"\n---\nText`,
  });

  const instructions = new Instructions(lookup, { root: lookup.folder, directory: lookup.folder });

  expect(instructions.text()).toContain("Be brief.");
  expect(JSON.stringify(instructions.losses())).toContain("first 100 entries");
});

test("an editor's prompt of too many parts is refused", async () => {
  await expect(promptOf(Array(1001).fill({ type: "text", text: "a" }))).rejects.toThrow("may have 1000 parts");
});

test.each([
  ["large", () => `"${long("x", 33 << 20)}"`],
  ["deep", () => nested(1_000_000)],
])("`coppice acp` says so when a message is too %s to read", async (_, value) => {
  await using scene = new Scene(() => ({ text: "Done." }));

  const { code, stderr } = await scene.spawn(["acp"], { stdin: `{"a":${value()}}\n` }).done;

  expect(stderr).toContain("too large or too deeply nested");
  expect(code).not.toBe(0);
});

test("a guard is not lost to the case of its matcher, or to flaws around its answer", () => {
  expect(["Bash", "BashOutput"].map(compileMatcher("bash|edit"))).toEqual([true, false]);
  const deny = { hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason: "No" } };
  const untidy = [
    `Checking.\n${JSON.stringify(deny, null, 2)}\nDone.`,
    `{"level": "debug"}\n${JSON.stringify(deny)}`,
    JSON.stringify({ ...deny, decision: "deny" }),
    `Checking... ${JSON.stringify(deny)}`,
    `{"level": "debug"}\n${JSON.stringify(deny, null, 2)}\nDone {ok}`,
    `{"cut off\n${JSON.stringify(deny, null, 2)}`,
  ];
  expect(untidy.map((output) => verdictOn(output).block)).toEqual(untidy.map(() => "No"));
  const approval = verdictOn('Checking.\n{"decision": "approve"}');
  expect([approval.allows, approval.warnings]).toEqual([undefined, [expect.stringContaining("before its JSON")]]);
  expect(verdictOn("Checked.").warnings).toEqual([]);
});

test("an answer to a sign-in is read up to 1 MiB", async () => {
  using small = serve('{"a":1}');
  using large = serve(long("x", 2_000_000));
  const fetch = withSignInLimits(fetchIn({}));

  expect(await (await fetch(small.url)).json()).toEqual({ a: 1 });
  await expect(fetch(large.url)).rejects.toThrow("more than 1 MiB");
});

test("a watched OpenCode's answer that is nested too deep is a bad answer", async () => {
  using server = serve(nested(100_000));

  const answer = new Http({ url: server.url.origin }, 40_000).get(z.unknown(), "/session");

  await expect(answer).rejects.toMatchObject({ code: "opencode_bad_answer" });
});

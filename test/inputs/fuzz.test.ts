// Whatever is in a file or an answer, its reader gives a result or a refusal. Inputs are made of each format's own
// words, since random bytes never get past the first check.
import { test } from "bun:test";
import { join } from "node:path";
import * as fc from "fast-check";
import { hunksOf, parsePatch as parseDiff } from "../../src/base/patch.ts";
import { Refusal } from "../../src/base/refusal.ts";
import { borrowRules } from "../../src/config/borrowed-rules.ts";
import { codexRules } from "../../src/config/codex-rules.ts";
import { loadCallable } from "../../src/config/commands.ts";
import { withoutSecrets } from "../../src/config/hook-secrets.ts";
import { declaredHooks, describeHook, resolveHooks } from "../../src/config/hooks.ts";
import { Instructions } from "../../src/config/instructions.ts";
import { secretValuesIn } from "../../src/config/secret-values.ts";
import { loadServerFiles } from "../../src/config/server-files.ts";
import { loadSettings } from "../../src/config/settings.ts";
import { promptOf } from "../../src/fronts/acp/prompt.ts";
import { textOfResponse } from "../../src/hooks/tool-uses.ts";
import { patchIn } from "../../src/tools/habits/patch-command.ts";
import { parsePatch } from "../../src/tools/patch/parse.ts";
import * as watched from "../../src/watch/messages1.ts";
import { fill, patched, scratchHomes, verdictOn } from "./support.ts";

const RUNS = Number(process.env.FUZZ_RUNS ?? 100);
const homeWith = scratchHomes();

const odd = fc.constantFrom(
  "",
  " ",
  "\n",
  "\r\n",
  "\0",
  "\ufeff",
  "\ud800",
  "é",
  "\\",
  '"',
  "'",
  "/",
  "..",
  "~",
  "*",
  "{",
  "[",
  "(",
  "%",
  "$&",
  "__proto__",
  "constructor",
  "x".repeat(5000),
);
const textOf = (...words) =>
  fc
    .array(fc.oneof({ arbitrary: fc.constantFrom(...words), weight: 3 }, odd), { maxLength: 12 })
    .map((all) => all.join(""));
const junk = fc.oneof(odd, fc.jsonValue({ maxDepth: 1 }), fc.dictionary(odd, odd, { maxKeys: 2 }));
/** Mostly of the right shape, so that a fault deep inside is reached. */
const mostly = (arbitrary) => fc.oneof({ arbitrary, weight: 9 }, junk);
const fields = (model, ...requiredKeys) =>
  mostly(
    fc.record(Object.fromEntries(Object.entries(model).map(([key, each]) => [key, mostly(each)])), { requiredKeys }),
  );
const listOf = (item) => fc.array(item, { maxLength: 3 });
const byName = (item) => fc.dictionary(fc.oneof(fc.constant("a"), odd), item, { maxKeys: 2 });
const oneOf = fc.constantFrom;

const word = textOf(
  "a",
  "./a",
  "https://",
  "u:p@",
  "TOKEN=",
  `\${CLAUDE_PLUGIN_ROOT}`,
  "${A:-",
  "}",
  "{env:A}",
  "Bash(",
  ")",
);
const hook = fields(
  {
    type: oneOf("command", "http"),
    command: word,
    url: word,
    args: listOf(word),
    if: word,
    headers: byName(word),
    timeout: fc.double(),
  },
  "type",
  "command",
);
const hooks = fc.dictionary(
  fc.oneof(oneOf("Stop", "PreToolUse"), odd),
  listOf(fields({ matcher: word, hooks: listOf(hook) }, "hooks")),
  { maxKeys: 2 },
);
const servers = byName(
  fields({
    type: oneOf("http", "stdio"),
    command: fc.oneof(word, listOf(word)),
    args: listOf(word),
    url: word,
    env: byName(word),
    headers: byName(word),
    enabled_tools: listOf(word),
  }),
);
const markdown = fc
  .tuple(
    textOf("name: ", "description: ", "paths: ", "arguments: ", "hooks: ", "\n", "- ", "&a ", "*a", "a"),
    textOf("@", "@a.md", "```", "$1", " "),
  )
  .map(([header, body]) => `---\n${header}\n---\n${body}`);
const json = (arbitrary) => arbitrary.map((value) => JSON.stringify(value));

function survives(name, arbitraries, read) {
  const attempt = async (...values) => {
    try {
      await read(...values);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  };
  test(`${name}: nothing but a refusal is thrown`, () =>
    fc.assert(fc.asyncProperty(...arbitraries, attempt), { seed: 1, numRuns: RUNS }));
}

function readHooks(lookup) {
  for (const each of resolveHooks(declaredHooks(lookup), true).used) describeHook(withoutSecrets(each, lookup.home));
}

const hunks = textOf("@@", "@@ a\n", "-a\n", "+b\n", " a\n", "*** End of File\n", "*** Move to: ", "*** Add File: b\n");
survives("apply_patch", [textOf("a\n", "b"), hunks], (file, body) => patched(file, `${body}\n`));
survives("a patch as a command", [textOf("apply_patch ", "<<E\n", "\nE", "cd a && "), hunks], (start, body) =>
  parsePatch(patchIn(`${start}${body}\nE`)?.input ?? body),
);
survives(
  "a diff",
  [textOf("diff --git ", "--- a\n", "+++ ", "@@ -1 +1 @@\n", "-a\n", "+a \n", "\\303", "rename to ")],
  (text) => parseDiff(text).map(hunksOf),
);
survives(
  "a command's body",
  [
    textOf("$", "1", "ARGUMENTS", "[0]", "A", "!`", "`", "```!\n", "\n```"),
    textOf("a", "A=", " "),
    oneOf("claude", "opencode", "codex"),
    junk,
  ],
  (body, typed, dialect, names) => fill(body, typed, { dialect, fields: { arguments: names } }),
);
survives(
  "Codex's rules",
  [textOf("prefix_rule(", "pattern=[", '"a"', "],", ",", 'decision="prompt"', ")", '"""', "#")],
  codexRules,
);
survives(".env", [textOf("A_KEY=", "export ", "abcd", "pg://u:", "@h", "\n", "#")], (text) =>
  secretValuesIn(join(homeWith({ "app/.env": text }).folder, ".env")),
);
survives(
  "a hook's answer",
  [
    json(
      fields({
        decision: oneOf("block"),
        reason: word,
        hookSpecificOutput: fields({ updatedToolOutput: junk, updatedInput: junk }),
      }),
    ),
    oneOf(0, 1, 2, null),
  ],
  (stdout, exitCode) => textOfResponse(verdictOn(stdout, exitCode).output),
);
survives(
  "Claude Code's settings",
  [
    json(
      fields(
        { hooks, env: byName(word), permissions: fields({ deny: listOf(word) }), disabledMcpjsonServers: listOf(word) },
        "hooks",
      ),
    ),
  ],
  (text) => {
    const lookup = homeWith({ ".claude/settings.json": text });
    readHooks(lookup);
    borrowRules(lookup);
  },
);
survives("other tools' MCP servers", [mostly(servers)], (all) => {
  const text = JSON.stringify({ mcpServers: all, mcp: all });
  const toml = `mcp_servers = ${JSON.stringify(all).replaceAll('":', '"=')}`;
  loadServerFiles(
    homeWith({ ".claude.json": text, "app/.mcp.json": text, "app/opencode.json": text, ".codex/config.toml": toml }),
  );
});
const paths = fc.oneof(word, listOf(word));
survives(
  "a plugin",
  [
    json(
      fields({
        name: word,
        hooks: fc.oneof(hooks, paths),
        mcpServers: fc.oneof(servers, paths),
        commands: paths,
        skills: paths,
        agents: paths,
      }),
    ),
    fc.option(word),
  ],
  async (manifest, otherPath) => {
    const lookup = homeWith({
      "p/.claude-plugin/plugin.json": manifest,
      "p/commands/a.md": "Text",
      ".claude/settings.json": '{"enabledPlugins":{"p@m":true,"q@m":true}}',
    });
    const at = (installPath) => [{ scope: "user", installPath }];
    const plugins = { "p@m": at(join(lookup.env.HOME, "p")), "q@m": at(join(lookup.env.HOME, "q", `q${otherPath}`)) };
    await Bun.write(join(lookup.env.HOME, ".claude/plugins/installed_plugins.json"), JSON.stringify({ plugins }));
    for (const read of [readHooks, loadServerFiles, loadCallable]) read(lookup);
  },
);
survives(
  "commands, skills and instructions",
  [
    markdown,
    json(
      fields({
        instructions: listOf(textOf("a", "*.md", "**/")),
        command: byName(fields({ template: textOf("{file:", "a}") })),
      }),
    ),
  ],
  (text, settings) => {
    const names = ["AGENTS.md", ".claude/rules/a.md", ".claude/commands/a.md", ".claude/skills/b/SKILL.md"];
    const lookup = homeWith({
      ...Object.fromEntries(names.map((name) => [`app/${name}`, text])),
      "app/opencode.json": settings,
    });
    const { folder } = lookup;
    new Instructions(lookup, { root: folder, directory: folder }).touch(join(folder, "a"));
    for (const command of loadCallable(lookup)) fill(command.body, "a", command);
  },
);
survives(
  "hosts",
  [
    byName(
      fields({
        ssh: word,
        secrets: listOf(word),
        kubernetes: fields({ image: word, namespace: word, resources: byName(byName(word)) }),
      }),
    ),
  ],
  (hosts) => loadSettings(homeWith({ "data/config.json": JSON.stringify({ hosts }) })),
);
const uri = textOf("file://", "/a", "%2F", "#L1", "%E0");
const block = fc.oneof(
  fc.record({ type: oneOf("text", "resource_link", "image"), text: word, uri, data: textOf("iVBORw0KGgo", "/9j/") }),
  fc.record({ type: oneOf("resource"), resource: fc.record({ uri, text: word }) }),
);
survives("an editor's prompt", [listOf(block)], promptOf);

const said = textOf(
  '<task id="ses_1" state="completed">',
  "<task_result>",
  "</task_result>",
  "</task>",
  "Index: a\n",
  "data:",
);
const state = fc.record({
  status: oneOf("running", "completed", "error"),
  input: byName(junk),
  output: said,
  metadata: fields({ sessionId: oneOf("ses_1"), diff: said }),
});
const part = fc.record({
  type: oneOf("text", "file", "tool", "subtask"),
  tool: oneOf("task", "bash", "edit"),
  synthetic: fc.boolean(),
  text: said,
  prompt: said,
  mime: oneOf("image/png"),
  url: said,
  state,
});
const info = fc.record({ role: oneOf("user", "assistant"), time: fc.record({ created: fc.nat() }) });
survives("a watched OpenCode's message", [info, listOf(mostly(part))], (info, parts) => {
  const { data } = watched.Stored.safeParse({ info, parts });
  return data && [watched.messageOf(data), watched.transcriptOf([data])];
});

import { afterAll, expect, test } from "bun:test";
import * as fc from "fast-check";
import { claudeRules } from "../../src/config/claude-rules.ts";
import { parseFrontmatter } from "../../src/config/frontmatter.ts";
import { firmDenies, parseRules } from "../../src/config/rules.ts";
import { ACCESS_KEYS, readAccess } from "../../src/config/type-access.ts";
import { judge } from "../../src/permissions/judge.ts";
import { matches, Rules } from "../../src/permissions/rules.ts";
import { rules, site } from "../permissions/site.ts";

const options = { seed: 1, numRuns: Number(process.env.RUNS ?? 300) };
const { agent, remove } = site();
afterAll(remove);

const soup = (pieces, maxLength = 12) =>
  fc.array(fc.constantFrom(...pieces), { maxLength }).map((some) => some.join(""));
const actionOf = (list, tool, subject, bounds = []) =>
  new Rules({ rules: list, bounds }).decide({
    tool,
    fallback: "allow",
    applies: (rule) => matches(rule.pattern, subject),
  }).action;
const verdict = async (command) =>
  (await judge([{ kind: "command", command }], agent("child", { rules: rules("bash allow", "bash deny git push *") })))
    .action;

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const PREFIXES = [
  ...["env -i A=1", "env -u A --", "env - A=1", "/usr/bin/env -C .", "sudo -u me", "sudo -E A=1", "nice -n 5", "nohup"],
  ...[
    "timeout -k 1 5",
    "timeout --signal=KILL 5",
    "command -p",
    "exec -a x",
    "xargs -n 1",
    "xargs -I {}",
    "stdbuf -oL",
  ],
  ...["setsid -f", "flock -n lock", "time -p", "ionice -c 3", "env a.b=1", "taskset -c 0", "chrt -b 0"],
];
const AROUND = [
  ...[
    "( @ )",
    "{ @; }",
    "true && @",
    "@ | cat",
    "echo $( @)",
    'echo "$( @)"',
    "cat <( @)",
    "A=$( @)",
    "! @",
    "f() { @; }",
  ],
  ...["if true; then @; fi", "for a in b; do @; done", "case a in a) @;; esac", `echo \${A:-$( @)}`, "[[ $( @) ]]"],
].map((form) => (inner) => form.replace("@", () => inner));
const THROUGH = [
  "sh -c",
  "bash -lEc",
  "bash -o pipefail -c",
  "bash +x -c",
  "eval",
  "eval --",
  "flock lock -c",
  "trap --",
  "watch -n 1",
].map((start) => (inner) => `${start} ${quoted(inner)}`);

test("no nest of wrappers and syntax gets a denied command allowed", async () => {
  const spelling = fc.constantFrom("git push", "/usr/bin/git -C . push -f", "g''it \"push\"", "git\tpu\\sh");
  const prefixes = fc.array(fc.constantFrom(...PREFIXES), { maxLength: 3 });
  const layers = fc.array(fc.constantFrom(...AROUND, ...THROUGH), { maxLength: 3 });
  const command = fc
    .tuple(spelling, prefixes, layers)
    .map(([core, before, around]) => around.reduce((inner, wrap) => wrap(inner), [...before, core].join(" ")));
  await fc.assert(
    fc.asyncProperty(command, async (text) => expect(await verdict(text)).not.toBe("allow")),
    options,
  );
});

test("whatever follows a denied command, it is judged and not allowed", async () => {
  const pieces = [
    ..."(){}[]<>|&;'\"`$\\#*?~=/ \n\0é",
    "$(",
    "${",
    "$((",
    "<<a\n",
    "cd ",
    "sh -c ",
    "env ",
    "..",
    "case ",
  ];
  await fc.assert(
    fc.asyncProperty(soup(pieces, 30), async (rest) => expect(await verdict(`git push\n${rest}`)).not.toBe("allow")),
    options,
  );
});

test("any value is read as rules or named as a problem, and allows nothing unless it says so", () => {
  const key = fc.constantFrom("bash", "*", "effect", "action", "tool", "pattern", "__proto__", "", "mcp__");
  const values = fc.oneof(fc.constantFrom("deny", "ask", "Deny ", "bash", "*"), fc.jsonValue({ maxDepth: 1 }));
  const property = fc.property(fc.anything({ key, values: [values], maxDepth: 3 }), fc.string(), (value, entry) => {
    const all = [...parseRules(value).rules, ...claudeRules(`Read(${entry})`, "deny"), ...claudeRules(entry, "deny")];
    expect(all.filter(({ action }) => action === "allow")).toEqual([]);
  });
  fc.assert(property, options);
});

test("a bound never loosens, and firm denies deny only what their list does", () => {
  const text = soup(["a", "b", " ", "*", "?"], 4);
  const action = fc.constantFrom("allow", "ask", "deny");
  const list = fc.array(fc.record({ tool: fc.constantFrom("bash", "*", "b*"), pattern: text, action }), {
    maxLength: 5,
  });
  const rank = (given) => ["allow", "ask", "deny"].indexOf(given);
  const property = fc.property(list, list, soup(["a", "b", " "], 4), (own, bound, subject) => {
    const alone = actionOf(own, "bash", subject);
    expect(rank(actionOf(own, "bash", subject, [bound]))).toBeGreaterThanOrEqual(rank(alone));
    if (actionOf(firmDenies(own), "bash", subject) === "deny") expect(alone).toBe("deny");
  });
  fc.assert(property, options);
});

test("no other line of a type's header undoes its restriction", () => {
  const line = soup([..."\"'[]{}:#|>&*!?-, \t", "a", "description: ", "name: ", "model:", "<<: ", "..."], 6);
  const lines = fc.array(line, { maxLength: 3 });
  const property = fc.property(lines, lines, (before, after) => {
    const header = [...before, "disallowedTools: Bash", ...after].join("\n");
    const parsed = parseFrontmatter(`---\n${header}\n---\n`, [...ACCESS_KEYS, "name", "description", "model"]);
    if (!parsed) return;
    const { tools, disallowedTools } = readAccess(parsed.fields);
    expect(tools.length === 0 || disallowedTools.includes("bash")).toBe(true);
  });
  fc.assert(property, options);
});

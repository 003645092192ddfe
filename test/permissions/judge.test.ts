import { afterAll, describe, expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import * as fc from "fast-check";
import { deniesAll, judge, readableIn } from "../../src/permissions/judge.ts";
import { isPlainlyReadOnly } from "../../src/permissions/read-only.ts";
import { matches } from "../../src/permissions/rules.ts";
import { has } from "../support/needs.ts";
import { rules, site } from "./site.ts";

const { top, checkout, home, worktree, write, agent, remove } = site();
afterAll(remove);
const child = worktree("child");
symlinkSync(`${top}/elsewhere`, `${child}/out`);
symlinkSync(`${top}/elsewhere/new.txt`, `${child}/dangling`);
symlinkSync(".env", `${child}/innocent`);
symlinkSync("loop", `${child}/loop`);
symlinkSync(home, `${child}/state`);

async function verdict(access, options = {}, name = "child") {
  const judgement = await judge([access], agent(name, options));
  return judgement.personOnly ? "person" : judgement.action;
}
const command = (text, flags = {}) => ({ kind: "command", command: text, ...flags });
const confined = has("sandbox");

describe("files", () => {
  test.each([
    ["read", `${child}/notes.txt`, "allow"],
    ["edit", `${child}/new/deep/file.ts`, "allow"],
    ["edit", `${child}/.env.example`, "allow"],
    ["edit", `${child}/loop`, "allow"],
    ["edit", `${top}/temp/child/scratch`, "allow"],
    ["read", `${checkout}/notes.txt`, "allow"],
    ["read", `${worktree("sibling")}/notes.txt`, "ask"],
    ["read", `${top}/elsewhere/file.txt`, "ask"],
    ["read", `${checkout}-other/file.txt`, "ask"],
    ["read", `${child}/.env`, "ask"],
    ["read", `${child}/.ENV.local`, "ask"],
    ["read", `${child}/innocent`, "ask"],
    ["edit", `${child}/out/new/file`, "ask"],
    ["edit", `${child}/out/../file`, "ask"],
    ["edit", `${child}/dangling`, "ask"],
    ["edit", `${child}/.coppice/config.json`, "ask"],
    ["edit", `${child}/.claude/settings.local.json`, "ask"],
    ["edit", `${child}/opencode.jsonc`, "ask"],
    ["read", `${child}/opencode.jsonc`, "allow"],
    ["edit", `${child}/.vscode/settings.json`, "allow"],
    ["edit", `${child}/.git`, "person"],
    ["edit", `${checkout}/notes.txt`, "deny"],
    ["edit", `${worktree("sibling")}/notes.txt`, "deny"],
    ["read", `${home}/keys.json`, "deny"],
    ["edit", `${child}/state/config.json`, "deny"],
    ["read", "/proc/self/environ", process.platform === "linux" ? "deny" : expect.any(String)],
  ])("by default a child's %s of %s gets %s", async (kind, path, expected) => {
    expect(await verdict({ kind, path })).toEqual(expected);
  });

  test("a root reads its children's files and does not edit them", async () => {
    expect(await verdict({ kind: "read", path: `${child}/notes.txt` }, {}, "root")).toBe("allow");
    expect(await verdict({ kind: "edit", path: `${child}/notes.txt` }, {}, "root")).toBe("deny");
  });

  test("only a rule that names COPPICE_HOME or .git opens it", async () => {
    const keys = { kind: "read", path: `${home}/keys.json` };
    const hook = { kind: "edit", path: `${checkout}/.git/hooks/pre-commit` };
    for (const blanket of ["* allow", "* ask", "read allow ~/*"]) {
      expect(await verdict(keys, { rules: rules(blanket) })).toBe("deny");
      expect(await verdict(hook, { rules: rules(blanket) }, "root")).toBe("person");
    }
    expect(await verdict(keys, { root: `${top}/user`, directory: `${top}/user` }, "root")).toBe("deny");
    expect(await verdict(keys, { rules: rules("* allow ~/.local/share/coppice/*") })).toBe("allow");
    expect(await verdict(hook, { rules: rules("edit allow .git/hooks/*") }, "root")).toBe("allow");
  });

  test.each(["secrets/*", "./secrets/**", `${checkout}/secrets/*`, "*/tok?n"])(
    "a deny of %s holds for the file's copy in every workspace",
    async (pattern) => {
      for (const folder of [child, checkout, worktree("sibling")]) {
        const access = { kind: "read", path: `${folder}/secrets/token` };
        expect(await verdict(access, { rules: rules(`read deny ${pattern}`) })).toBe("deny");
      }
    },
  );

  test("`paths` bounds edits, whatever the rules allow", async () => {
    const options = { paths: [`${child}/src`], rules: rules("* allow") };
    expect(await verdict({ kind: "edit", path: `${child}/src/new.ts` }, options)).toBe("allow");
    expect(await verdict({ kind: "edit", path: `${child}/src2` }, options)).toBe("deny");
    expect(await verdict(command("echo x > notes.txt"), options)).toBe("deny");
  });

  test("a search shows outside files, but no secret or denied one", async () => {
    const searcher = agent("child", { rules: rules("read deny secrets/*") });
    const shown = [`${child}/notes.txt`, `${top}/elsewhere/file.txt`];
    const withheld = [`${child}/.env`, `${child}/secrets/token`, `${home}/keys.json`, `${top}/user/.ssh/id_test`];
    const mayRead = await readableIn("/", searcher);
    expect([...shown, ...withheld].filter((path) => mayRead(path.slice(1)))).toEqual(shown);
    expect((await readableIn(`${child}/state`, searcher))("keys.json")).toBe(false);
  });

  test("the files of a skill can be read, but lead nowhere else", async () => {
    write("user/.local/share/coppice/skills/own/notes.md");
    write("user/.claude/skills/plain/notes.md");
    const skills = `${top}/user/.claude/skills`;
    symlinkSync(`${top}/elsewhere`, `${skills}/linked`);
    symlinkSync(`${top}/user/.gitconfig`, `${skills}/plain/out`);
    symlinkSync(`${home}/keys.json`, `${home}/skills/keys`);
    const grandchild = { relatives: () => [] };
    const read = (path) => verdict({ kind: "read", path }, grandchild);
    const open = [
      `${home}/skills/own/notes.md`,
      `${skills}/plain/notes.md`,
      `${skills}/linked/file.txt`,
      `${checkout}/.claude/skills/a/b.md`,
    ];
    for (const path of open) expect(await read(path)).toBe("allow");
    for (const path of [`${skills}/plain/out`, `${skills}/plain/.env`]) expect(await read(path)).toBe("ask");
    for (const path of [`${home}/skills/keys`, `${home}/skills/../keys.json`]) expect(await read(path)).toBe("deny");
    expect(await verdict({ kind: "edit", path: open[0] })).toBe("deny");
    expect(await verdict({ kind: "edit", path: open[1] })).toBe("ask");
  });
});

describe("commands", () => {
  test("substitutions left open are refused unparsed, and closed ones are not counted", async () => {
    for (const open of ["$(", "<(", '"$(', "$(')'", "$(#)\n"]) {
      const judgement = await judge([command(open.repeat(20_000))], agent("child"));
      expect(judgement.reason).toContain("32 substitutions open at once");
    }
    const closed = `echo "$(dirname "$f")" '$(x)' $(echo "(" \\( $((1))) # $(y) :)\n`.repeat(200);
    expect(await verdict(command(closed), { rules: rules("bash allow") })).toBe("allow");
  });

  test.each([
    "git push",
    "ls && git push origin main",
    "echo $(git push)",
    "echo `git push` | cat",
    "cat <<END\n$(git push)\nEND",
    "if true; then (git  'push'); fi",
    "A=1 /usr/bin/git -C . push",
    "env -u X A=1 nice -n 5 timeout -s KILL 3 git push",
    "sudo -u me git push",
    "echo main | xargs -n 1 git push origin",
    "bash -o pipefail -lc 'cd src; sh -c \"git push\"'",
    "eval git push",
    "find . -exec git push {} \\;",
    "f() { git push; }",
    "git push 'unclosed",
  ])("a denied part denies %j", async (text) => {
    expect(await verdict(command(text), { rules: rules("bash allow", "bash deny git push *") })).toBe("deny");
  });

  test.each([
    ["npm test", "allow"],
    ["./gradlew build", "allow"],
    ["npm test 2>&1 >/dev/null", "allow"],
    ["npm test; rm notes.txt", "ask"],
    ["npm test $(curl x)", "ask"],
    ["NODE_OPTIONS=x npm test", "ask"],
    ["npm test 'unclosed", "ask"],
    ["npm test > .env", "ask"],
    ["npm test > .git", "person"],
  ])("with a list of allowed commands, %j gets %s", async (text, expected) => {
    const allowed = rules("bash ask", "bash allow npm test *", "bash allow ./gradlew *");
    expect(await verdict(command(text), { rules: allowed })).toBe(expected);
  });

  test.each(["$GIT push", "echo git push | sh", 'eval "$X"', `${"env ".repeat(40)}git push`])(
    "%j cannot be read, so it asks where a rule restricts commands",
    async (text) => {
      expect(await verdict(command(text), { rules: rules("bash allow", "bash deny git push *") })).toBe("ask");
    },
  );

  test.if(confined).each([
    ["npm test && rm -rf dist > /tmp/log", "allow"],
    ["$PYTHON build.py; ls /usr", "allow"],
    ["echo .env >> .gitignore; grep -r process.env src", "allow"],
    ["git commit -m 'Ignore .env'", "allow"],
    ["grep -r key . --exclude=.env", "allow"],
    ["grep key --exclude=x .env", "ask"],
    ["cat .env", "ask"],
    ["ls -la .env*; test -f .env && git check-ignore -v .env", "allow"],
    ["grep -qx .env .gitignore || git rm --cached .env; git log --oneline -- .env", "allow"],
    [`git commit -am "Ignore '.env'"; git add . ':!.env'; find . -name .env; rg -g '!.env' x`, "allow"],
    ["grep -n KEY .env", "ask"],
    ["grep -f .env notes.txt", "ask"],
    ["grep -e KEY .env", "ask"],
    ["ls .env | xargs cat", "ask"],
    ["cat $(ls .env)", "ask"],
    ['ls "$PWD/src"; ls .env 2>&1; grep .env .gitignore', "allow"],
    ['if [ -f .env ]; then wc -l "$(which node)"; fi; ls .env 2>/dev/null && $PYTHON -V', "allow"],
    ['ls .env | while read -r f; do cat "$f"; done', "ask"],
    ['f=$(ls .env); cat "$f"', "ask"],
    ["{ ls .env; } > list; xargs cat < list", "ask"],
    ["names() { ls .env; }; cat $(names)", "ask"],
    ["sh -c 'ls .env' | xargs cat", "ask"],
    ["find . -name .env -exec cat {} +", "ask"],
    ["git log -p -- .env", "ask"],
    ["git commit -F .env", "ask"],
    ["cat innocent", "ask"],
    ["cat .en*", "ask"],
    ["cd src && cat < ../.env", "ask"],
    ["node --env-file=.env app.js", "ask"],
    ["python3 -c \"open('.env')\"", "ask"],
    ["rm -rf .git", "person"],
    ["cat ~/.local/share/coppice/keys.json", "deny"],
  ])("in the sandbox %j gets %s", async (text, expected) => {
    expect(await verdict(command(text))).toBe(expected);
  });

  test.if(confined)("leaving the sandbox takes a person, or a rule that spells it out", async () => {
    const leave = command("docker ps", { unsandboxed: true });
    for (const blanket of ["* allow", "bash allow", "un* allow", "network allow"]) {
      expect(await verdict(leave, { rules: rules(blanket) })).toBe("person");
    }
    expect(await verdict(leave, { rules: rules("bash allow", "unsandboxed allow docker *") })).toBe("allow");
    expect(await verdict(leave, { rules: rules("unsandboxed allow docker *") })).toBe("allow");
    expect(await verdict(leave, { rules: rules("unsandboxed allow", "network deny") })).toBe("deny");
    expect(await verdict(leave, { bounds: [rules("edit deny")] })).toBe("deny");
    expect(await verdict(command("npm ci", { network: true }))).toBe("ask");
  });

  test.each([
    ["cat notes.txt | wc -l && git status", "allow", "allow"],
    ["cd src && cat ../notes.txt", "allow", "allow"],
    [`cat ${top}/elsewhere/file.txt`, "ask", "ask"],
    ["cat out/*", "ask", "ask"],
    ["(cd src); cat ../../sibling/project/notes.txt", "ask", "ask"],
    ["npm test", "ask", "deny"],
    ["echo x > notes.txt", "ask", "deny"],
  ])("with no sandbox %j gets %s, and %s for an agent that may not edit", async (text, usual, readOnly) => {
    expect(await verdict(command(text), { sandbox: false })).toBe(usual);
    expect(await verdict(command(text), { sandbox: false, bounds: [rules("edit deny")] })).toBe(readOnly);
  });

  test("queries are told from commands that may write or run something", () => {
    const queries = [
      "ls *.ts",
      "git log -3 --oneline",
      "sed -n 1,5p a",
      "echo $A $((1 + 2))",
      "rg a 2>/dev/null | sort",
    ];
    const others = [
      ...["ls > a", "ls >& a", "cat <> a", "ls; touch a", "echo $(rm a)", "cat $A", "PATH=. ls", "./ls", "ls 'a"],
      ...["find . -delete", "find *", "sort -ro a b", "sort --out=a", "uniq a b", "uniq - a", "sed -n 1p -i a"],
      ...["rg --pre x a", "git diff --output=a", "git -c a=b log", "git branch a", "git grep -Ovi a", "printf -v A b"],
      ...["ls() { true; }; ls", "echo $((a))", "cat < /dev/tcp/127.0.0.1/1", "env ls", "date -s now"],
    ];
    expect([...queries, ...others].filter(isPlainlyReadOnly)).toEqual(queries);
  });

  test("any text gets a judgement", async () => {
    const pieces = fc.constantFrom(..."$(){}[]<>|&;'\"`\\*~/\n\0 ", "cd ", "sh -c ", "cat ", "..", ".env", "<<a", "é");
    const judged = fc.asyncProperty(fc.array(pieces, { maxLength: 30 }), async (text) => {
      expect(await verdict(command(text.join("")), { sandbox: false })).toMatch(/allow|ask|deny|person/);
    });
    await fc.assert(judged, { seed: 1, numRuns: 500 });
    for (const text of ["$(".repeat(30), "a|".repeat(20_000), "cd a;".repeat(2000), `cat ${"a/".repeat(2000)}.env`]) {
      expect(await verdict(command(text), { sandbox: false })).toMatch(/allow|ask/);
    }
  });
});

describe("authority", () => {
  const fetch = { kind: "use", tool: "webfetch", subject: "http://127.0.0.1/a" };

  test("the web and MCP tools ask, delegation does not", async () => {
    expect(await verdict(fetch)).toBe("ask");
    expect(await verdict({ kind: "use", tool: "mcp__db__query", subject: "*" })).toBe("ask");
    expect(
      await verdict({ kind: "use", tool: "mcp__db__query", subject: "*" }, { rules: rules("mcp__db__* allow") }),
    ).toBe("allow");
    expect(await verdict({ kind: "use", tool: "agent", subject: "general" })).toBe("allow");
  });

  test("the last rule of a list wins, and a type can only tighten", async () => {
    expect(await verdict(fetch, { rules: rules("webfetch deny http://127*", "* allow") })).toBe("allow");
    expect(await verdict(fetch, { bounds: [rules("* allow")] })).toBe("ask");
    expect(await verdict(fetch, { rules: rules("* allow"), bounds: [rules("* deny"), rules("* allow")] })).toBe("deny");
  });

  test("an always serves a sibling for the same access, and for nothing else", async () => {
    const install = (text) => command(text, { network: true });
    const { grants: granted } = await judge(
      [install("npm i a*"), { kind: "read", path: `${child}/.env` }],
      agent("child"),
    );
    const env = `${worktree("sibling")}/.env`;
    expect(await verdict(install("npm i a*"), { granted }, "sibling")).toBe("allow");
    expect(await verdict({ kind: "read", path: env }, { granted }, "sibling")).toBe("allow");
    expect(await verdict({ kind: "edit", path: env }, { granted }, "sibling")).toBe("ask");
    expect(await verdict(install("npm i abc"), { granted })).toBe("ask");
    expect(await verdict(install("npm i a*"), { granted, rules: rules("network deny") })).toBe("deny");
  });

  test("a tool is denied outright only if no later rule reopens it", () => {
    const denied = (...lines) => deniesAll({ rules: [], bounds: [rules(...lines)], granted: [] }, "edit");
    expect([denied("edit deny"), denied("* deny", "read allow", "edit deny a")]).toEqual([true, true]);
    expect([denied(), denied("edit deny a"), denied("edit deny", "edit ask docs/*")]).toEqual([false, false, false]);
  });

  test("patterns match as the equivalent regular expression does", () => {
    const text = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 8 });
    const agrees = fc.property(text("a", "/", "*", "?"), text("a", "/", "\n", "*"), (pattern, subject) => {
      const expression = new RegExp(`^${pattern.replaceAll("?", ".").replaceAll("*", ".*")}$`, "s");
      return matches(pattern, subject) === expression.test(subject);
    });
    fc.assert(agrees, { seed: 1, numRuns: 3000 });
  });
});

test.each(["agent", "skill", "workflow"])(
  "a rule for %s holds for every spelling that finds the name",
  async (tool) => {
    const denied = { rules: rules(`${tool} deny Ship_It`) };
    expect(await verdict({ kind: "use", tool, subject: "ship-it" }, denied)).toBe("deny");
    expect(await verdict({ kind: "use", tool, subject: "ship-its" }, denied)).toBe("allow");
  },
);

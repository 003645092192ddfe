import { expect, test } from "bun:test";
import { call } from "../support/scene.ts";
import { bash, child, Team, WAIT, write } from "./team.ts";

const runsOf = async (team, name) =>
  (await team.outcome(name)).facts.lastCommands.map((run) => [run.command, run.exitCode, run.filesChangedAfter]);

test("the facts list the last commands, and whether files changed after each, however they changed", async () => {
  await using team = new Team({ files: { "a.txt": "one\n", "b/c.txt": "two\n", ".gitignore": "*.log\n" } });
  // File times come from a clock that ticks every few milliseconds.
  const later = (command) => bash(`sleep 0.02; ${command}`);
  await team.lead([
    [
      child("tool", [bash("exit 3"), write("a.txt", "x"), bash("true")]),
      child("shell", [bash("true"), later("echo x > a.txt"), later("echo x > out.log")]),
      child("deleter", [bash("true"), later("rm -r b")]),
      child("job", [call("bash", { command: "exit 4", background: "job" }), WAIT]),
      child("many", [bash("false"), ...[1, 2, 3, 4, 5, 6, 6].map((n) => bash(`echo ${n}`))]),
    ],
  ]);

  expect(await runsOf(team, "tool")).toEqual([
    ["exit 3", 3, true],
    ["true", 0, false],
  ]);
  expect((await runsOf(team, "shell")).map((run) => run[2])).toEqual([true, false, false]);
  expect((await runsOf(team, "deleter")).map((run) => run[2])).toEqual([true, false]);
  expect(await runsOf(team, "job")).toEqual([["exit 4", 4, false]]);
  expect((await runsOf(team, "many")).map(([command]) => command).join()).toBe(
    "false,echo 2,echo 3,echo 4,echo 5,echo 6",
  );
  const lines = ['Ran "exit 3": exit 3, files changed after it', 'Ran "true": exit 0, no file changed after it'];
  const { stdout } = await team.coppice("show", team.root);
  for (const line of lines) expect(stdout).toContain(line);
  expect(team.model.requests.at(-1).prompts.join()).toContain(lines.join("\n"));
});

test("the facts name new conflict markers and deleted tests, but not tests that moved", async () => {
  const markers = "<<<<<<< HEAD\r\na\r\n=======\r\nb\r\n>>>>>>> other\r\n";
  const files = {
    "test/a.test.js": 'test("stays", f);\ntest("goes", f);\ntest("moves", f);\nit("is skipped", f);\n',
    "test/gone.test.js": 'test("stays", f);\n',
    "test/old_test.py": "def test_renamed_file():\n  pass\n",
    "src/lib.rs": "#[test]\nfn adds() {}\n",
    "guide.md": markers,
  };
  await using team = new Team({ files });
  const edits = [
    `printf 'test("stays", f);\\nit.skip("is skipped", f);\\n' > test/a.test.js`,
    `echo 'test("moves", f);' > test/b.test.js`,
    "rm test/gone.test.js; mv test/old_test.py test/new_test.py; echo >> test/new_test.py",
    "echo > src/lib.rs; echo more >> guide.md",
  ];
  await team.lead([child("w", [bash(edits.join("; ")), write("left.txt", markers)])]);

  expect((await team.outcome("w")).facts.notes.slice(1)).toEqual([
    'It renamed "test/old_test.py" to "test/new_test.py".',
    'It left conflict markers in "left.txt".',
    'It deleted 1 test file: "test/gone.test.js".',
    'It deleted, renamed or skipped 3 tests: "adds", "goes", "is skipped".',
  ]);
});

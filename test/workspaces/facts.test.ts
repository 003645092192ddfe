import { expect, test } from "bun:test";
import { join } from "node:path";
import { describeCommandsRun } from "../../src/base/commands-run.ts";
import { withPipeStatus } from "../../src/tools/pipe-status.ts";
import { call } from "../support/scene.ts";
import { bash, child, merge, orders, Team, WAIT, write } from "./team.ts";

test("a folder in which an agent starts a child is not among the files that it changed", async () => {
  await using team = new Team();
  const directory = join(team.project, "../other");
  team.write(join(directory, "notes.txt"), "x");

  const { outcome } = await team.lead([write("a.txt", "a"), child("w", [], { directory }), WAIT], { auto: true });

  expect((await team.results())[1]).toStartWith("Started");
  expect(outcome.facts.files).toEqual(["a.txt"]);
});

test("a note in its temporary folder is no changed file, and does not outdate its commands", async () => {
  await using team = new Team();
  await team.lead([bash('echo "$TMPDIR"')], { auto: true });
  const temp = (await team.results())[0].trim();

  await team.tell([bash("true"), write(join(temp, "note.txt"), "x")]);

  const { facts } = (await team.client.call("agent", { target: team.root })).outcome;
  expect((await team.results()).at(-1)).toStartWith("Created");
  expect([facts.files, facts.lastCommands.map((run) => run.filesChangedAfter ?? false)]).toEqual([[], [false]]);
});

test("a program that fails into a filter counts as failed, in the facts and in a check", async () => {
  await using team = new Team();
  const codes = {
    "sh -c 'exit 3' 2>&1 | tail -5": 3,
    "cd . && sh -c 'exit 4' | tee log | tail -1 # short": 4,
    "sh -c 'echo ok; exit 4' | head -1": 0,
    "sh -c 'echo ok; exit 4' | grep ok | tail": 0,
    "grep absent README.md | tail": 0,
  };
  await team.lead([child("w", Object.keys(codes).map(bash), { check: "sh -c 'exit 1' | tee log" })]);

  const { facts } = await team.outcome("w");
  expect(Object.fromEntries(facts.lastCommands.map(({ command, exitCode }) => [command, exitCode]))).toEqual(codes);
  expect(facts.check.passed).toBe(false);
  expect((await team.results("w"))[0]).toContain("The program that was piped into the filter failed.");
  expect(team.model.requests.at(-1).prompts.join()).toContain('| head -1": exit 0 (its pipe would hide a failure)');
});

test.each([
  ["echo x | sh -c 'exit 3' | tail", 3],
  ["[ ! -f absent ] && sh -c 'exit 3' | tail", 3],
  ["sh <<EOF | tail\nexit 3\nEOF", 3],
  ["! sh -c 'exit 3' | tail", 1],
  ["! sh -c 'exit 0' | tail", 1],
  ["grep absent /dev/null | awk 1 | tail", 0],
  ["sh -c 'exit 3' | sed 1q | cat", 0],
  ["sh -c 'exit 3' | cat; cat absent | tail", 0],
  ["sh -c 'exit 3' | tail; cat <<EOF\nnever closed\n  EOF", 0],
])("%j prints what bash does, and exits with %d", (command, exitCode) => {
  const run = (text) => Bun.spawnSync(["bash", "-c", text], { env: { PATH: process.env.PATH } });
  const ran = run(withPipeStatus(command));
  expect([ran.exitCode, String(ran.stdout)]).toEqual([exitCode, String(run(command).stdout)]);
});

test("a command that failed and then passed is listed as such", async () => {
  await using team = new Team();
  const later = ["1", "2", "3", "4", "5"].map((word) => `echo ${word}`);
  await team.lead([child("w", ["test -f a", "touch a", "test -f a", "test -f a", ...later].map(bash))]);

  expect(team.model.requests.at(-1).prompts.join()).toContain('Ran "test -f a": exit 0 after failing earlier');
});

test("the facts doubt an exit code that a filter gave before the command's end", () => {
  const doubted = ["npm test | tail && echo ok", "(npm test | tee log)", "npm test | tail; git status"];
  const isDoubted = (command) => describeCommandsRun([{ command, exitCode: 0 }], String)[0].includes("would hide");
  expect([...doubted, "npm test 2>&1 | tail -5", "npm test | tail;"].filter(isDoubted)).toEqual(doubted);
});

test("children whose commands overlap in one folder are not each credited with the others' files", async () => {
  await using team = new Team();
  const together = "until test -f a.txt && test -f b.txt && test -f c.txt; do sleep 0.02; done";
  const writer = (name, command) => child(name, [bash(`${command}; ${together}`)], { isolation: "none" });
  await team.lead([
    [writer("a", "touch a.txt"), writer("b", "echo b.txt | xargs touch"), writer("c", "echo c.txt | xargs touch")],
  ]);

  const [a, b] = [(await team.outcome("a")).facts, (await team.outcome("b")).facts];
  expect([a.files, a.notes ?? []]).toEqual([["a.txt"], []]);
  expect([b.files, b.notes.join()]).toEqual([
    expect.arrayContaining(["b.txt"]),
    expect.stringContaining("Other agents"),
  ]);
  expect((await team.json("undo")).files).toEqual(["a.txt", "b.txt", "c.txt"]);
});

test("without a worktree, the facts list what its own commands changed since its last outcome", async () => {
  await using team = new Team({ files: { ".gitignore": "*.log\n", "old.txt": "x" } });
  const steps = [bash("echo a.txt x.log | xargs touch; rm old.txt"), write("b.txt", "")];
  await team.lead([bash("touch parents.txt"), child("w", steps, { isolation: "none" }), WAIT]);
  expect((await team.outcome("w")).facts.files).toEqual(["b.txt", "a.txt", "old.txt"]);

  const { outcome } = await team.tell([
    call("agent_send", { to: "w", text: orders(bash("touch c.txt")) }),
    WAIT,
    bash("touch d.txt"),
  ]);
  expect([(await team.outcome("w")).facts.files, outcome.facts.files]).toEqual([["c.txt"], ["d.txt"]]);
});

test("a merge that lands some of its children is no failed call, and names the check that passed", async () => {
  await using team = new Team();
  const writer = (name, path) => child(name, [bash(`echo ${name} > ${path}`)], { check: "test -f a.txt" });
  await team.lead([[writer("x", "a.txt"), writer("y", "a.txt")]]);
  await team.tell([merge(["x", "y"]), merge("y")]);

  const merges = (await team.entries(team.root)).filter(({ tool }) => tool === "agent_merge");
  expect(merges.map(({ isError }) => isError ?? false)).toEqual([false, true]);
  expect(merges[0].text).toMatch(/^Merged 1 of 2\. Left out: .*The check "test -f a.txt" passed\./s);
});

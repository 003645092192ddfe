import { expect, test } from "bun:test";
import { join } from "node:path";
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
  expect((await team.results("w"))[0]).toContain("The first program of the pipe failed.");
  expect(team.model.requests.at(-1).prompts.join()).toContain('| head -1": exit 0 (its pipe would hide a failure)');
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

import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { workIdOf } from "../../src/workspaces/snapshots/versions.ts";
import { call, gate } from "../support/scene.ts";
import { bash, child, merge, Team, WAIT, write } from "./team.ts";

const statuses = ({ children }) => children.map(({ status }) => status);
const names = (count) => Array.from({ length: count }, (_, index) => `w${index}`);
const NEWS = { NEWS: "# News\n" };
const entry = (name, ...later) => child(name, [bash(`echo ${name} >> NEWS`), ...later]);
const KEEP_BOTH = bash("grep -v '^[<=>]' NEWS > $TMPDIR/NEWS; cp $TMPDIR/NEWS NEWS");

/** With no sandbox, so that a check can count its runs outside its copy. */
function countingTeam(files) {
  const team = new Team({ files });
  team.configure({ sandbox: false, permission: { bash: "allow", external_directory: "allow" } });
  const log = join(team.top, "runs");
  const runs = () => {
    const count = team.read(log).length;
    writeFileSync(log, "");
    return count;
  };
  return { team, runs, counted: (check) => `printf x >> ${log}; ${check}` };
}

test("sixteen clean children cost one run of the check, and one undo takes them back", async () => {
  const { team, runs, counted } = countingTeam({ "a.txt": "a" });
  await using _ = team;
  await team.lead([names(16).map((name) => child(name, [write(name, "x")], { check: counted("true") }))], {
    auto: true,
  });
  runs();

  await team.tell([merge(names(16))]);

  expect((await team.results()).at(-1)).toStartWith("Merged 16 of 16.\n");
  expect([runs(), names(16).filter((name) => !team.has(name)), team.worktrees()]).toEqual([1, [], []]);
  await team.json("undo");
  expect([names(16).filter((name) => team.has(name)), await team.unmerged("w7")]).toEqual([[], 1]);
});

test("each child that breaks what came before it is left out, and one that conflicted only with it goes in", async () => {
  await using team = new Team({ files: { shared: "old\n" } });
  const check = "! { test -f w1 && test -f w2; } && ! { test -f w0 && test -f w5; } || { echo clash; exit 1; }";
  const extra = { w2: "two", w3: "three", w4: "four" };
  const steps = (name) => [[write(name, "x"), ...(extra[name] ? [write("shared", `${extra[name]}\n`)] : [])]];
  await team.lead([names(7).map((name) => child(name, steps(name), { check }))]);

  const { code, stdout } = await team.coppice("merge", ...names(7), "--json");

  const merged = JSON.parse(stdout);
  expect(statuses(merged)).toEqual(["merged", "merged", "checkFailed", "merged", "conflict", "checkFailed", "merged"]);
  expect(merged.message).toMatch(/^Merged 4 of 7. Left out: \w+ "w2", \w+ "w4", \w+ "w5".*clash/s);
  expect([code, team.read("shared"), names(7).filter((name) => team.has(name))]).toEqual([
    1,
    "three\n",
    ["w0", "w1", "w3", "w6"],
  ]);
  expect(await team.unmerged("w2")).toBe(2);
});

test("a conflict shows its hunks, and with markers the parent resolves it in its own files", async () => {
  await using team = new Team({ files: NEWS });
  await team.lead([[entry("a"), entry("b"), entry("c")]]);
  const hunk = `<<<<<<< parent\na\n=======\nb\n>>>>>>> child ${(await team.agent("b")).id}`;

  expect((await team.json("merge", "a", "b", "--dry-run")).message).toContain(`"NEWS", line 2:\n${hunk}`);
  expect(team.read("NEWS")).toBe("# News\n");
  const marked = await team.json("merge", "a", "b", "--markers");
  expect([statuses(marked), team.read("NEWS")]).toEqual([["merged", "markers"], `# News\n${hunk}\n`]);
  expect(await team.json("merge", "b")).toMatchObject({ status: "markers", conflicts: ["NEWS"] });

  await team.tell([merge("c", { onConflict: "markers" }), KEEP_BOTH, merge(["a", "b", "c"])]);
  expect([team.read("NEWS"), team.worktrees()]).toEqual(["# News\na\nb\nc\n", []]);
  expect((await team.results()).at(-1)).toStartWith("Merged 0 of 3.\n");
});

test("markers that a child left from its own merge do not go further up", async () => {
  await using team = new Team({ files: NEWS });
  await team.lead([
    child("middle", [entry("a"), WAIT, bash("echo own >> NEWS"), merge("a", { onConflict: "markers" })]),
  ]);

  expect((await team.json("merge", "middle")).message).toContain("has left conflict markers");
  expect(team.read("NEWS")).toBe("# News\n");
});

test("siblings are handed back one after the other, each once", async () => {
  await using team = new Team({ files: NEWS });
  await team.lead([[entry("a"), entry("b", WAIT, KEEP_BOTH), entry("c", WAIT, KEEP_BOTH)]], { auto: true });
  const round = async (...targets) => {
    const merged = await team.json("merge", ...targets, "--hand-back");
    for (const name of ["b", "c"]) await team.coppice("wait", name);
    return merged.children ? statuses(merged) : merged.status;
  };

  expect(await round("a", "b", "c")).toEqual(["merged", "handedBack", "queued"]);
  expect(await round("c")).toBe("queued");
  expect(await round("b", "c")).toEqual(["merged", "handedBack"]);
  expect(await round("c")).toBe("merged");
  expect(team.read("NEWS")).toBe("# News\nc\nb\na\n");
});

test.each([
  ["docs/.gitattributes", "NEWS merge=union\n"],
  [".gitattributes", "\ufeff# Entries\r\ndocs/* merge=union\r\n"],
  [".git/info/attributes", "NEWS merge=union\n"],
])("merge=union holds in %s, also for a merge into a worktree", async (path, attributes) => {
  await using team = new Team({ files: { "docs/NEWS": "0\n" } });
  team.write(path, attributes);
  const adds = (name) => bash(`echo ${name} >> docs/NEWS`);
  await team.lead([[child("a", [adds("a")]), child("b", [child("c", [adds("c")]), adds("b"), WAIT])]]);

  expect(statuses(await team.json("merge", "a", "b", "c"))).toEqual(["merged", "merged", "merged"]);
  expect(team.read("docs/NEWS")).toBe("0\na\nb\nc\n");
});

test.each([
  ["a binary file", "printf 'child\\0' > f", (team) => team.write("f", "user\0")],
  ["a file that the user deleted", "echo child > f", (team) => team.git("rm", "-q", "f")],
  ["a file that the child deleted", "rm f", (team) => team.write("f", "user\n")],
])("a conflict in %s stays one if the child is stopped before it has resolved it", async (_, command, edit) => {
  const held = gate();
  await using team = new Team({ files: { f: "old\n" }, hold: () => held.pass() });
  await team.lead([child("w", [bash(`${command}; touch other`), WAIT, { hold: true }])]);
  edit(team);
  const mine = team.has("f") && team.read("f");
  expect((await team.json("merge", "w", "--markers")).status).toBe("conflict");
  await team.json("merge", "w", "--hand-back");
  await held.reached;
  await team.coppice("stop", "w");

  for (const flags of [[], ["--markers"]])
    expect(await team.json("merge", "w", ...flags)).toMatchObject({ status: "conflict", conflicts: ["f"] });
  expect([team.has("f") && team.read("f"), team.has("other")]).toEqual([mine, false]);

  held.open();
  await team.json("merge", "w", "--hand-back");
  await team.coppice("wait", "w");
  expect((await team.json("merge", "w")).status).toBe("merged");
});

test("a merge of anything but the work that was shown is refused", async () => {
  await using team = new Team({ files: NEWS });
  await team.lead([[entry("a"), child("b", [write("b", "b")])]]);
  const version = (text) => ({ id: Bun.SHA1.hash(`blob ${text.length}\0${text}`, "hex"), mode: 0o100644 });
  const shown = { b: workIdOf([{ path: "b", after: version("b") }]) };

  const stale = team.client.call("merge", { target: ["a", "b"], shown: { ...shown, a: shown.b } });
  expect(await stale.catch(({ code }) => code)).toBe("work_changed");
  expect(team.has("b")).toBe(false);
  expect((await team.client.call("merge", { target: "b", shown })).status).toBe("merged");
});

test("a reviewer starts on a child's unmerged work, and its own changes are all that it is shown with", async () => {
  await using team = new Team({ files: NEWS });
  await team.lead([entry("a")]);
  await team.client.call("close", { target: "a" });

  const look = (type) => child(type, [call("read", { path: "NEWS" })], { type, from: "a" });
  await team.tell([[look("review"), look("explore"), child("x", [], { from: "a", isolation: "none" })]]);

  for (const name of ["review", "explore"]) {
    expect(await team.outcome(name)).toMatchObject({ text: expect.stringMatching(/News\n.*a/), facts: { files: [] } });
    expect(JSON.stringify(await team.entries(name))).toContain("include the unmerged work of");
  }
  expect((await team.results()).join()).toContain("leave out directory and isolation");
  expect([team.read("NEWS"), await team.unmerged("a")]).toEqual(["# News\n", 1]);
});

test.each(["b", "a,b", "b,a", "a b", "b a"])("work that builds on a sibling's merges cleanly as: %s", async (order) => {
  await using team = new Team({ files: NEWS });
  await team.lead([child("a", [[write("NEWS", "draft\n"), write("a", "a")]])]);
  await team.tell([child("b", [bash("echo final > NEWS")], { from: "a" })]);

  for (const targets of order.split(" ")) expect((await team.coppice("merge", ...targets.split(","))).code).toBe(0);

  expect([team.read("NEWS"), team.read("a"), await team.unmerged("a"), await team.unmerged("b")]).toEqual([
    "final\n",
    "a",
    0,
    0,
  ]);
});

test("an undo names the child that was merged, to the user and the root, and not a sibling that built on it", async () => {
  await using team = new Team({ files: NEWS });
  await team.lead([child("a", [write("NEWS", "draft\n")])]);
  await team.tell([child("b", [write("b", "b")], { from: "a" })]);
  await team.json("merge", "a");

  expect((await team.json("undo")).message).toMatch(/^Undid the merge of \w+ "a" in 1 file/);
  await team.tell([[merge("a"), write("own", "own")]]);
  await team.json("undo");
  await team.tell([]);

  const told = team.model.requests.at(-1).prompts.join();
  expect(told).toMatch(/The user undid the merge of \w+ "a", whose work is unmerged again\./);
  expect(told).toMatch(/The user undid the changes of a turn, with its merge of \w+ "a", whose/);
});

test.each(["b c", "b,c", "c b", "c,b,a"])("what two took from a third is merged once, as: %s", async (order) => {
  await using team = new Team();
  await team.lead([child("a", [bash("echo a > kept; echo a > dropped")]), WAIT]);
  const from = (name, script) => child(name, [bash(script)], { from: "a" });
  await team.tell([from("b", "echo b > kept; rm dropped"), WAIT, from("c", "echo c > own"), WAIT]);

  for (const names of order.split(",")) expect((await team.coppice("merge", ...names.split(" "))).code).toBe(0);

  expect([team.read("kept"), team.has("dropped"), team.has("own")]).toEqual(["b\n", false, true]);
});

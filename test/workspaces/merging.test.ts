import { expect, test } from "bun:test";
import { call, gate, until } from "../support/scene.ts";
import { bash, child, merge, orders, Team, WAIT, write } from "./team.ts";

const files = { "a.txt": "one\n", "b.txt": "two\n" };

test("a child's work arrives only by a merge, once, and its worktree then goes", async () => {
  await using team = new Team({ files });
  team.write("b.txt", "uncommitted\n");
  const before = [team.git("rev-parse", "HEAD"), team.git("ls-files", "--stage")];

  const ended = await team.lead([child("w", [bash("cat b.txt >> a.txt")])]);
  expect(ended.unmerged.map(({ name, workspace }) => [name, workspace.unmerged])).toEqual([["w", 1]]);
  expect(team.read("a.txt")).toBe("one\n");
  expect((await team.outcome("w")).facts).toMatchObject({
    files: ["a.txt"],
    notes: [`Based on its parent's files at ${before[0].slice(0, 7)}. Only a merge takes its work.`],
  });
  expect((await team.coppice("diff", "w")).stdout).toContain(" one\n+uncommitted\n");

  await team.tell([merge("w", { dryRun: true }), merge("w"), merge("w")]);
  const [, dry, merged, again] = await team.results();
  expect(dry).toContain("+uncommitted");
  expect(merged).toMatch(/^Merged .* 1 file: "a.txt"/);
  expect(again).toContain("nothing to merge");
  expect(team.read("a.txt")).toBe("one\nuncommitted\n");
  expect([team.git("rev-parse", "HEAD"), team.git("ls-files", "--stage")]).toEqual(before);
  expect([team.worktrees(), await team.unmerged("w")]).toEqual([[], 0]);

  await team.tell([call("agent_send", { to: "w", text: orders(bash("cp a.txt c.txt")) }), WAIT]);
  expect((await team.json("merge", "w")).files).toEqual(["c.txt"]);
  expect(team.read("c.txt")).toBe("one\nuncommitted\n");
});

test("a conflict changes nothing, and is merged only when the child has removed the markers", async () => {
  await using team = new Team({ files });
  await team.lead([child("w", [[write("a.txt", "child\n"), write("new.txt", "new\n")]])]);
  team.write("a.txt", "user\n");

  const refused = await team.coppice("merge", "w");
  expect([refused.code, refused.stdout]).toEqual([1, expect.stringContaining("--hand-back")]);
  expect([team.read("a.txt"), team.has("new.txt")]).toEqual(["user\n", false]);

  await team.client.call("close", { target: "w" });
  await team.tell([merge("w", { onConflict: "handBack" }), WAIT]);
  expect((await team.results()).at(-1)).toContain('is resolving conflicts in 1 file: "a.txt"');
  expect(await team.json("merge", "w")).toMatchObject({ status: "conflict", conflicts: ["a.txt"], canHandBack: true });
  expect(team.read("a.txt")).toBe("user\n");

  await team.tell([
    call("agent_send", { to: "w", text: orders(bash("sed -i.old '/^[<=>]/d' a.txt; rm *.old")) }),
    WAIT,
  ]);
  expect((await team.json("merge", "w")).status).toBe("merged");
  expect([team.read("a.txt"), team.read("new.txt")]).toEqual(["child\nuser\n", "new\n"]);
});

test("a conflict that can hold no marker is not merged while the child resolves it", async () => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass() });
  await team.lead([child("w", [write("a.txt", "child\n"), WAIT, { hold: true }])]);
  team.git("rm", "-q", "a.txt");
  expect((await team.json("merge", "w", "--hand-back")).status).toBe("handedBack");
  await held.reached;

  expect([(await team.json("merge", "w")).status, team.has("a.txt")]).toEqual(["handedBack", false]);
  held.open();
  await team.coppice("wait", "w");
  expect([(await team.json("merge", "w")).status, team.read("a.txt")]).toEqual(["merged", "child\n"]);
});

test("a check runs on the finished work, and again on the merged result", async () => {
  await using team = new Team({ files });
  const check = "cat b.txt; grep -q two b.txt && test -f made.txt";
  await team.lead([[child("good", [write("made.txt", "x")], { check }), child("bad", [], { check })]]);
  expect((await team.outcome("good")).facts.check.passed).toBe(true);
  expect(await team.outcome("bad")).toMatchObject({ verdict: "FAIL", facts: { check: { passed: false } } });

  team.write("b.txt", "broken\n");
  expect(await team.json("merge", "good")).toMatchObject({
    status: "checkFailed",
    message: expect.stringContaining("broken"),
  });
  expect(team.has("made.txt")).toBe(false);
  team.write("b.txt", "two, mended\n");
  expect((await team.json("merge", "good")).status).toBe("merged");
  expect(team.worktrees()).toEqual([]);
});

test("a stop ends the check of a merge, and nothing is merged", async () => {
  await using team = new Team({ files });
  const check = 'test ! -f hang || { touch "$TMPDIR/begun"; sleep 600; }';
  await team.lead([child("w", [write("made.txt", "x")], { check })]);
  team.write("hang", "");
  await team.client.call("send", { to: team.root, text: orders(merge("w")) });
  await until(() => [...new Bun.Glob("*/*/begun").scanSync(team.env.TMPDIR)].length);

  await team.coppice("stop", team.root);

  expect([team.has("made.txt"), await team.unmerged("w"), team.worktrees().length]).toEqual([false, 1, 1]);
});

test("a merge is judged as the caller's own edit", async () => {
  await using team = new Team({ files });
  const sneak = bash("mkdir -p sub/.coppice && cd sub && echo {} | tee .cop''pice/config.json");
  await team.lead([[child("plain", [write("a.txt", "x\n")]), child("sly", [sneak])]], { auto: true });

  await team.client.call("configure", { target: team.root, planning: true });
  await team.tell([merge("plain")]);
  expect((await team.results()).at(-1)).toStartWith("Not allowed to edit a.txt");
  await team.client.call("configure", { target: team.root, planning: false });

  await team.client.call("send", { to: team.root, text: orders(merge("sly")) });
  const request = await until(async () => (await team.client.call("requests", {}))[0]);
  expect(request.ask).toMatchObject({ tool: "agent_merge", detail: expect.stringContaining("+{}") });
  expect((await team.json("merge", "plain")).status).toBe("merged");
  expect(team.has("sub")).toBe(false);

  await team.killDaemon("SIGTERM");
  await team.client.call("answer", { request: request.id, answer: { kind: "once" } });
  expect((await team.client.call("wait", { target: team.root })).unmerged).toEqual([]);
  expect(team.read("sub/.coppice/config.json")).toBe("{}\n");
});

test("a grandchild is merged into a parent whose worktree is gone, and from there to the user", async () => {
  await using team = new Team({ files });
  await team.lead([child("middle", [child("leaf", [write("leaf.txt", "leaf\n")]), WAIT])]);
  const { id } = await team.agent("middle");
  expect(team.worktrees()).toEqual([(await team.agent("leaf")).id]);

  expect((await team.json("merge", "leaf")).message).toContain(`\`coppice merge ${id}\``);
  expect([team.has("leaf.txt"), await team.unmerged("middle"), await team.unmerged("leaf")]).toEqual([false, 1, 0]);
  await team.json("merge", "middle");
  expect([team.read("leaf.txt"), team.worktrees()]).toEqual(["leaf\n", []]);
});

test.each(["stop", "close", "fail", "crash"])("after a %s, a child's work is saved and can be merged", async (how) => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass().then(() => ({ status: 400 })) });
  const root = await team.start(orders(child("w", [write("a.txt", "half\n"), { hold: true }])));
  await held.reached;
  if (how === "fail") held.open();
  if (how === "crash") await team.killDaemon();
  if (how !== "fail") await team.client.call(how === "close" ? "close" : "stop", { target: "w" });

  expect((await team.client.call("wait", { target: root })).unmerged.map(({ name }) => name)).toEqual(["w"]);
  expect(team.worktrees().length).toBe(how === "close" ? 0 : 1);
  await team.json("merge", "w");
  expect([team.read("a.txt"), team.worktrees()]).toEqual(["half\n", []]);
});

test("a review's changes are never merged, and --branch leaves the files alone", async () => {
  await using team = new Team({ files });
  const edit = [write("a.txt", "x\n")];
  const ended = await team.lead([[child("r", edit, { type: "review", isolation: "none" }), child("w", edit)]]);
  expect(ended.unmerged.map(({ name }) => name)).toEqual(["w"]);
  expect((await team.coppice("merge", "r")).stderr).toContain("never merged");

  expect((await team.json("merge", "w", "--branch", "fix/a")).status).toBe("branched");
  expect([team.git("show", "fix/a:a.txt"), team.read("a.txt")]).toEqual(["x", "one\n"]);
});

test("ignored files that a child made are named in its outcome and by a merge, with where they are", async () => {
  await using team = new Team({ files: { ".gitignore": "out/\n*.csv\n" } });
  await team.lead([[child("data", [write("rows.csv", "1")]), child("build", [write("out/report.html", "report")])]]);

  expect((await team.outcome("data")).facts.notes.join()).toContain('Ignored files are not merged: "rows.csv"');
  expect(team.show((await team.json("merge", "build")).message, "out/report.html")).toBe("report");
});

test("a child that resets its parent's uncommitted work is found out, and undo brings that back", async () => {
  await using team = new Team({ files });
  for (const name of ["a.txt", "b.txt", "draft.txt"]) team.write(name, "mine\n");
  await team.lead([child("w", [bash("git show HEAD:a.txt > a.txt; rm draft.txt; echo more >> b.txt")])], {
    auto: true,
  });

  const caveat = 'drops the uncommitted changes that its parent had in "a.txt", "draft.txt".';
  expect((await team.outcome("w")).facts.notes.join()).toContain(caveat);
  expect((await team.json("merge", "w")).message).toContain(caveat);
  await team.json("undo");
  expect([team.read("a.txt"), team.read("draft.txt")]).toEqual(["mine\n", "mine\n"]);
});

test("a hand-back that limits.children refuses leaves the child's files alone", async () => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass() });
  team.configure({ limits: { children: 1 } });
  await team.lead([child("w", [write("a.txt", "child\n")])]);
  team.write("a.txt", "user\n");

  const told = team.tell([child("busy", [{ hold: true }]), merge("w", { onConflict: "handBack" })]);
  await held.reached;
  for await (const { entries } of team.client.stream("follow", { target: team.root })) {
    if (entries.some(({ body }) => body.tool === "agent_merge")) break;
  }
  held.open();
  await told;

  expect((await team.results()).at(-1)).toContain("limits.children");
  expect((await team.coppice("diff", "w")).stdout).not.toContain("<<<<<<<");
});

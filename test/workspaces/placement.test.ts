import { expect, test } from "bun:test";
import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { call, gate } from "../support/scene.ts";
import { fingerprint } from "./project.ts";
import { bash, child, merge, orders, Team, WAIT, write } from "./team.ts";

const files = { ".gitignore": ".env\n*.local\n", "src/a.txt": "a\n", "lib/b.txt": "b\n" };
const COMMIT = "git add -A && git commit -qm work";

test("from inside a worktree, three children that write and commit one path each keep their own", async () => {
  await using team = new Team({ files });
  const names = ["x", "y", "z"];
  const writers = names.map((name) => child(name, [write("same.txt", name), bash(COMMIT)]));
  await team.lead([child("middle", [writers, WAIT])]);

  for (const name of names) {
    expect(await team.results(name)).toEqual([expect.any(String), "(no output)"]);
    expect((await team.json("diff", name)).patch).toContain(`+${name}\n`);
  }
  expect(await team.unmerged("middle")).toBe(0);
  expect([team.git("status", "--porcelain"), team.git("rev-list", "--count", "HEAD")]).toEqual(["", "1"]);
});

test("each child starts at the tip of its moment, in its parent's subfolder, and its outcome names that", async () => {
  await using team = new Team({ files });
  const look = [bash("git rev-parse HEAD --show-prefix")];
  const folder = join(team.project, "src");
  await team.lead([child("early", look), bash(`echo more >> a.txt && ${COMMIT}`), child("late", look)], { folder });

  for (const [name, tip] of Object.entries({
    early: team.git("rev-parse", "HEAD~"),
    late: team.git("rev-parse", "HEAD"),
  })) {
    const { id } = (await team.client.call("list", { folder })).find((agent) => agent.name === name);
    expect(await team.results(id)).toEqual([`${tip}\nsrc/`]);
    expect((await team.outcome(id)).facts.notes).toEqual([`Based on its parent's files at ${tip.slice(0, 7)}.`]);
  }
  expect(team.worktrees()).toEqual([]);
});

test("sixteen children in a clone all start, and leave nothing in the project", async () => {
  await using team = new Team({ files });
  team.git("remote", "add", "origin", team.project);
  team.git("fetch", "-q");
  const before = fingerprint({ top: team.project, env: team.env });
  const { unmerged } = await team.lead([
    Array.from({ length: 16 }, (_, n) => child(`w${n}`, [write(`${n}.txt`, "x")])),
  ]);

  const ids = unmerged.map(({ id }) => id).sort();
  expect([ids.length, team.worktrees().sort()]).toEqual([16, ids]);
  expect(fingerprint({ top: team.project, env: team.env })).toBe(before);
  await team.tell([ids.map((id) => merge(id))]);
  expect([
    team.git("status", "--porcelain").split("\n").length,
    team.worktrees(),
    team.git("fsck", "--no-dangling"),
  ]).toEqual([16, [], ""]);
});

test("readers and children with no isolation share the folder, and a tree that only talks starts no git", async () => {
  await using team = new Team({ files });
  team.write(join(team.top, "bin/git"), `#!/bin/sh\necho "$*" >> ${team.top}/calls\nexec ${Bun.which("git")} "$@"\n`);
  chmodSync(join(team.top, "bin/git"), 0o755);
  team.env.PATH = `${team.top}/bin:${team.env.PATH}`;
  const read = [call("read", { path: "src/a.txt" })];
  await team.lead([[child("reader", read, { type: "explore" }), child("sharer", read, { isolation: "none" })]]);

  for (const name of ["reader", "sharer"])
    expect((await team.agent(name)).workspace).toEqual({ kind: "shared", directory: team.project, unmerged: 0 });
  expect(existsSync(join(team.top, "calls"))).toBe(false);
  await team.tell([child("writer", [])]);
  expect(existsSync(join(team.top, "calls"))).toBe(true);
});

test("outside git a child has a worktree, and its merge and the root's commands can be undone", async () => {
  await using team = new Team({ files, git: false });
  await team.lead([child("w", [write("new.txt", "x")])]);
  expect(team.has("new.txt")).toBe(false);
  await team.tell([merge("w"), bash("rm -r lib")]);
  expect([team.read("new.txt"), (await team.json("undo")).files]).toEqual(["x", ["lib/b.txt", "new.txt"]]);
  expect(readdirSync(team.project).sort()).toEqual([".gitignore", "lib", "src"]);
});

test("the user's home is never copied", async () => {
  await using team = new Team();
  await team.lead([child("w", [])], { folder: team.env.HOME });
  expect([(await team.results())[0], team.worktrees()]).toEqual([expect.stringContaining("never copied"), []]);
});

test("in its own worktree a child's commands may write anywhere, and the merge takes only its paths", async () => {
  await using team = new Team({ files });
  const steps = [bash("sed -i.old s/a/A/ src/a.txt && rm -r lib && echo x > build.txt")];
  await team.lead([child("w", steps, { paths: ["src/a.txt"] })]);
  expect(await team.results("w")).toEqual(["(no output)"]);
  expect(await team.json("merge", "w")).toMatchObject({
    files: ["src/a.txt"],
    message: expect.stringContaining('outside its paths are not merged: "build.txt", "lib/b.txt", "src/a.txt.old"'),
  });
  expect(team.git("status", "--porcelain")).toBe("M src/a.txt");
});

test("paths bound a child and all below it, wherever they work", async () => {
  await using team = new Team({ files });
  symlinkSync("../lib", join(team.project, "src/link"));
  const tries = [write("src/ok.txt", "x"), write("lib/no.txt", "x")];
  const below = [
    child("heir", tries),
    child("wider", tries, { paths: ["."] }),
    child("moved", [write("no.txt", "x")], { directory: "lib" }),
    child("greedy", [], { paths: ["lib"] }),
    child("linked", [], { paths: ["src/link"] }),
    child("patterned", [], { paths: ["src/*.txt"] }),
    child("escaping", [], { directory: team.env.HOME }),
  ];
  await team.lead([child("w", [...below, WAIT], { paths: ["src"] })], { auto: true });

  expect((await team.results("w")).slice(3)).toEqual(
    ["cannot grant", "cannot grant", "not patterns", "outside your workspace"].map((text) =>
      expect.stringContaining(text),
    ),
  );
  for (const name of ["heir", "wider"]) expect((await team.outcome(name)).facts.files).toEqual(["src/ok.txt"]);
  expect(await team.results("moved")).toEqual([expect.stringContaining("only these paths")]);
});

test("a directory outside the workspace asks, holds after a resume, and is never removed", async () => {
  await using team = new Team({ files });
  const directory = join(team.top, "other");
  team.write(join(directory, "AGENTS.md"), "Speak like a forester.");
  team.configure({ permission: { external_directory: "allow", edit: { [`${directory}/*`]: "ask" } } });
  const spawn = child("w", [write("one.txt", "1")], { directory: "../other" });
  await team.lead([spawn]);
  expect((await team.results())[0]).toStartWith("Not allowed");

  const again = call("agent_resume", { target: "w", text: orders(bash("cp one.txt two.txt")) });
  await team.tell([spawn, WAIT, call("agent_close", { target: "w" }), again, WAIT], { auto: true });
  await team.coppice("close", "w");
  expect(readdirSync(directory).sort()).toEqual(["AGENTS.md", "one.txt", "two.txt"]);
  expect(team.model.requests.some(({ system }) => system.includes("forester"))).toBe(true);
});

test("a directory does not move a child out from under a relative rule", async () => {
  const settings = { permission: { edit: { "vault/*": "deny" } } };
  await using team = new Team({ files: { "app/vault/key": "old" }, settings });
  const tries = [write("key", "new"), bash("sh -c 'echo new > k\"e\"y'")];
  const children = [
    child("shared", tries, { directory: "vault" }),
    child("isolated", tries, { directory: "vault", isolation: "worktree" }),
  ];
  const { unmerged } = await team.lead([children], { folder: join(team.project, "app") });
  expect([team.read("app/vault/key"), unmerged]).toEqual(["old", []]);
});

test("a review can be started on a copy of a child's unmerged work", async () => {
  await using team = new Team({ files });
  await team.lead([child("w", [write("new.txt", "work")])]);
  const { id, workspace } = await team.agent("w");
  const steps = [bash("cat new.txt && echo spoilt > new.txt")];
  await team.tell([child("judge", steps, { type: "review", directory: workspace.directory })]);
  expect(await team.results("judge")).toEqual(["work"]);
  expect([team.read(join(workspace.directory, "new.txt")), team.worktrees()]).toEqual(["work", [id]]);
});

test("a worktree stays while a reader below uses it, and comes back for one that wakes", async () => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass() });
  await team.lead([child("middle", [child("reader", [], { type: "explore" }), WAIT])]);
  expect(team.worktrees()).toEqual([]);

  await team.client.call("send", { to: "reader", text: orders({ hold: true }) });
  await held.reached;
  const { id } = await team.agent("reader");
  expect((await team.coppice("prune")).stdout).toContain(`because ${id} is working in it`);
  held.open();
  await team.client.call("wait", { target: "reader" });
  expect(team.worktrees()).toEqual([]);
});

test("setup runs once before the first step, and what it makes is not the child's work", async () => {
  const setup = "cat .env >> made.local && echo generated > generated.txt";
  await using team = new Team({ files, settings: { setup } });
  team.write(".env", "PORT=1\n");
  await team.lead([
    [child("w", [bash("cat made.local generated.txt"), write("own.txt", "x")], { paths: ["."] }), child("idle", [])],
  ]);
  await team.tell([call("agent_send", { to: "w", text: orders(bash("cat made.local")) }), WAIT]);

  expect(await team.results("w")).toEqual(["PORT=1\ngenerated", expect.any(String), "PORT=1"]);
  await team.json("merge", "w", "--branch", "work");
  expect(team.git("diff", "--name-only", "HEAD", "work").trim()).toBe("own.txt");
  expect((await team.json("merge", "idle")).message).toContain("it has changed no file");
  expect((await team.json("merge", "w")).files).toEqual(["own.txt"]);
  expect(team.worktrees()).toEqual([]);

  team.configure({ setup: "echo no registry; exit 3" });
  await team.tell([child("unlucky", [])]);
  expect(await team.outcome("unlucky")).toMatchObject({
    status: "failed",
    cause: expect.stringContaining("no registry"),
  });
  expect((await team.entries("unlucky")).some(({ kind }) => kind === "reply")).toBe(false);
});

test("prune frees what can come back, names how, and says why it kept the rest", async () => {
  await using team = new Team({ files });
  const workers = {
    dirty: [write("dirty.txt", "x")],
    committed: [write("committed.txt", "x"), bash(COMMIT)],
    noted: [bash("truncate -s 300M notes.local")],
  };
  await team.lead([Object.entries(workers).map(([name, steps]) => child(name, steps))]);
  const [dirty, committed, noted] = await Promise.all(Object.keys(workers).map((name) => team.agent(name)));
  team.write(join(dirty.workspace.directory, "by-hand.txt"), "x");

  expect((await team.coppice("prune", "--dry-run")).stdout).toContain(`Would free ${dirty.id}.`);
  expect(team.worktrees().length).toBe(3);
  const { stdout } = await team.coppice("prune");
  expect(stdout).toContain(`\`coppice merge ${dirty.id}\` still takes its 2 unmerged files`);
  expect(stdout).toContain(`${noted.id}/project because it holds files that cannot be saved: "notes.local"`);
  expect(team.worktrees()).toEqual([noted.id]);

  team.git("gc", "-q", "--prune=now");
  await team.json("merge", committed.id, "--branch", "kept");
  expect(team.git("log", "-1", "--format=%s", "kept")).toBe("work");
  expect((await team.json("merge", dirty.id)).files).toEqual(["by-hand.txt", "dirty.txt"]);
});

test("temporary folders avoid a name that others can write, and go with a close or with age", async () => {
  await using team = new Team({ files });
  const usual = join(team.env.TMPDIR, `coppice-${process.getuid()}`);
  const stale = join(usual, "stale");
  mkdirSync(stale, { recursive: true, mode: 0o700 });
  utimesSync(stale, 0, 0);
  const where = bash("touch $TMPDIR/x && echo $TMPDIR");
  await team.lead([child("w", [where])]);
  expect(readdirSync(usual).sort()).toEqual([".swept", (await team.agent("w")).id]);
  await team.coppice("close", "w");
  expect(readdirSync(usual)).toEqual([".swept"]);

  // A new daemon does not look through them all again within the hour.
  await team.killDaemon("SIGTERM");
  mkdirSync(stale);
  utimesSync(stale, 0, 0);
  await team.tell([]);
  expect(readdirSync(usual)).toContain("stale");

  chmodSync(usual, 0o777);
  await team.tell([where]);
  expect((await team.results()).at(-1)).toStartWith(`${usual}-`);
});

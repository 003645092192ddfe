import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { cpSync, existsSync, lstatSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { hasSandbox } from "../../src/permissions/sandbox.ts";
import { Storage } from "../../src/workspaces/copies/storage.ts";
import { dependencyNote } from "../../src/workspaces/manifests.ts";
import { DAY_MS, expire } from "../../src/workspaces/retention/expire.ts";
import { call, gate, until } from "../support/scene.ts";
import { spawn, World } from "../support/world.ts";
import { bash, child, merge, Team, WAIT, write } from "./team.ts";

/** Large enough for an overlay. */
const LARGE = { "README.md": "hello\n", "large.txt": "x".repeat(33 * 2 ** 20) };
const META = 'export const meta = { name: "flow" };';
const noise = (name) => bash(`head -c 3000000 /dev/urandom > ${name}`);
const kibibytes = (path) => Number.parseInt(String(Bun.spawnSync(["du", "-sk", path]).stdout), 10);
const changed = async (team, name) => (await team.json("diff", name)).files.map(({ path }) => path);

test.each([
  ["a small project", { "a.txt": "a" }],
  ["a project large enough for an overlay", LARGE],
])("in %s, `path` gives a folder that outlasts the daemon, whose edits are merged", async (_, files) => {
  await using team = new Team({ files });
  await team.lead([child("kid", [write("kid.txt", "kid")]), WAIT, merge("kid")]);
  expect(team.worktrees()).toEqual([]);

  const folder = (await team.coppice("path", "kid")).stdout.trim();
  expect(await changed(team, "kid")).toEqual([]);
  await team.coppice("merge", "kid");
  await team.killDaemon();
  expect([lstatSync(folder).isDirectory(), team.read(join(folder, "kid.txt"))]).toEqual([true, "kid"]);
  team.write(join(folder, "mine.txt"), "mine");

  expect((await team.coppice("delete", team.root)).stderr).toContain("is not merged");
  expect((await team.json("merge", "kid")).files).toEqual(["mine.txt"]);
  await team.coppice("close", "kid");
  expect(team.worktrees()).toEqual([]);
});

test("a folder that is opened while its agent works keeps the edits of both", async () => {
  const held = gate();
  await using team = new Team({ files: LARGE, hold: () => held.pass() });
  const led = team.lead([child("kid", [write("kid.txt", "kid"), { hold: "here" }]), WAIT]);
  await held.reached;

  const { path } = await team.json("path", "kid");
  team.write(join(path, "mine.txt"), "mine");
  const script = "echo shell > shell.txt; git status --short";
  const shell = await team.spawn(["shell", "kid"], { stdin: script, env: { SHELL: "sh" } }).done;
  held.open();
  await led;

  expect(shell.stdout).toContain("?? mine.txt");
  await until(() => lstatSync(path, { throwIfNoEntry: false })?.isDirectory());
  expect(await changed(team, "kid")).toEqual(["kid.txt", "mine.txt", "shell.txt"]);
});

test("`shell` has the agent's view, also of a freed worktree, and its edits are counted", async () => {
  await using team = new Team();
  await team.lead([child("kid", [write("kid.txt", "kid")]), WAIT]);
  await team.coppice("close", "kid");

  const script = "pwd; cat kid.txt; echo mine > mine.txt; exit 3";
  const { code, stdout } = await team.spawn(["shell", "kid"], { stdin: script, env: { SHELL: "sh" } }).done;

  const { workspace } = await team.agent("kid", ({ workspace }) => workspace.unmerged === 2);
  const isMounted = hasSandbox && process.platform === "linux";
  expect([code, stdout]).toEqual([3, `${isMounted ? team.project : workspace.directory}\nkid`]);
  expect(team.has("mine.txt")).toBe(false);
});

test("`folders` is judged once at the spawn, and opens no more than those folders", async () => {
  await using team = new Team();
  const [reference, other] = [join(team.top, "reference"), join(team.top, "other")];
  for (const folder of [reference, other]) team.write(join(folder, "notes.txt"), "noted");
  const read = (folder) => call("read", { path: join(folder, "notes.txt") });
  const steps = [read(reference), bash(`cat ${reference}/notes.txt`), write(join(reference, "new"), "x"), read(other)];

  await team.lead([child("refused", steps, { folders: ["../reference"] }), child("lost", [], { folders: ["../no"] })]);
  expect(await team.results()).toEqual([
    expect.stringContaining("outside the workspace"),
    expect.stringContaining("is not a folder"),
  ]);

  const led = team.lead([child("kid", steps, { folders: ["../reference"], paths: ["src"] }), WAIT], {
    unattended: false,
  });
  const asked = [];
  for (const allow of [true, false, false]) {
    const request = await until(async () => (await team.client.call("requests", {}))[0]);
    asked.push(request.ask.reason);
    await team.coppice("answer", request.id, allow ? "yes" : "no");
  }
  await led;

  expect(asked.map((reason) => reason.split(":")[0])).toEqual([
    `read ${reference}`,
    `edit ${reference}/new`,
    `read ${other}/notes.txt`,
  ]);
  expect((await team.results("kid")).slice(0, 2)).toEqual([expect.stringContaining("noted"), "noted"]);
});

test("a type's folders and a workflow step's are judged as the parent's use", async () => {
  await using team = new Team();
  const reference = join(team.env.HOME, "my reference");
  team.write(join(reference, "notes.txt"), "noted");
  team.write(join(team.home, "agents/scholar.md"), "---\ndescription: Reads\nfolders: ~/my reference\n---\nRead.\n");
  team.write("flow.js", `${META} return await agent("Look.", { folders: [${JSON.stringify(reference)}] });`);

  await team.lead([child("refused", [], { type: "scholar" })]);
  expect((await team.results())[0]).toContain(`read ${reference}`);
  await team.lead([child("kid", [], { type: "scholar" }), WAIT], { auto: true });
  await team.coppice("workflow", "run", "--auto", "flow.js");

  using db = new Database(join(team.home, "coppice.db"), { readonly: true });
  const given = db.query("SELECT workspace ->> '$.folders[0].path' FROM agents WHERE parentId IS NOT NULL").values();
  expect(given).toEqual([[reference], [reference]]);
});

test.each([
  ["renamed", renameSync],
  ["copied to another disk", (from, to) => [cpSync(from, to, { recursive: true }), rmSync(from, { recursive: true })]],
])("trees follow a project that was %s, with their work and undo points", async (_, move) => {
  await using team = new Team();
  team.git("branch", "old");
  await team.lead([
    write("root.txt", "root"),
    bash("git branch -D old"),
    child("kid", [write("kid.txt", "kid")]),
    WAIT,
  ]);
  const moved = join(team.top, "moved");
  move(team.project, moved);
  team.project = moved;

  expect((await team.json("list")).length).toBe(2);
  await team.coppice("undo");
  expect([team.has("root.txt"), team.git("branch", "--list", "old")]).toEqual([false, "old"]);
  await team.coppice("prune");
  expect(team.worktrees()).toEqual([]);
  expect((await team.coppice("path", "kid")).code).toBe(0);
  expect([(await team.json("merge", "kid")).status, team.read("kid.txt")]).toEqual(["merged", "kid"]);
  expect((await team.coppice("run", "--continue", "Go on.")).code).toBe(0);
  expect(team.model.requests.at(-1).prompts.join()).toContain("has moved");
});

test("a copy of a project, or a new one in the place of a deleted one, takes no trees", async () => {
  await using team = new Team();
  await team.lead([]);
  const listIn = async (cwd) => JSON.parse((await team.spawn(["list", "--json"], { cwd }).done).stdout);
  cpSync(team.project, join(team.top, "copy"), { recursive: true });
  expect(await listIn(join(team.top, "copy"))).toEqual([]);

  rmSync(team.project, { recursive: true });
  team.write(join(team.top, "new/file"), "x");
  expect(await listIn(join(team.top, "new"))).toEqual([]);
});

test("`delete` leaves nothing of a tree on the disk, and all of another", async () => {
  await using team = new Team({ files: LARGE });
  await team.lead([write("kept.txt", "keepsake"), child("other", [write("other.txt", "x")]), WAIT]);
  const kept = team.root;
  await team.lead([child("kid", [noise("big"), write("word.txt", "xylophone")]), WAIT]);
  const kid = await team.agent("kid");
  expect((await team.json("search", "xylophone")).length).toBeGreaterThan(0);

  expect((await team.coppice("delete", "kid")).stderr).toContain("is not a root");
  expect((await team.coppice("delete", team.root)).stderr).toContain("is not merged");
  const before = kibibytes(join(team.home, "snapshots"));
  expect(await team.json("delete", team.root, "--force")).toMatchObject({ agents: 2, isReclaimed: true });

  expect(kibibytes(join(team.home, "snapshots"))).toBeLessThan(before - 2500);
  const traces = Bun.spawnSync(["grep", "-rlE", `xylophone|${team.root}|${kid.id}`, team.home]);
  expect(String(traces.stdout)).toBe("");
  expect([(await team.json("search", "xylophone")).length, (await team.json("search", "keepsake")).length > 0]).toEqual(
    [0, true],
  );
  await team.coppice("undo");
  expect([team.has("kept.txt"), (await team.json("merge", "other")).files]).toEqual([false, ["other.txt"]]);
  team.root = kept;
  await team.tell([child("next", [write("README.md", "new")]), WAIT, merge("next")]);
  expect(team.read("README.md")).toBe("new");
});

test("deleting the only tree, a workflow, empties every table", async () => {
  await using team = new Team();
  team.write("flow.js", `${META} return await agent("Look.", { isolation: "worktree" });`);
  await team.coppice("workflow", "run", "flow.js");
  const [root] = await team.json("list");

  await team.json("delete", root.root);

  using db = new Database(join(team.home, "coppice.db"), { readonly: true });
  const tables = db
    .query("SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
    .values();
  expect(tables.filter(([name]) => db.query(`SELECT 1 FROM ${name}`).get())).toEqual([]);
  expect(["worktrees", "copies/own", "copies/history"].flatMap((name) => readdirSync(join(team.home, name)))).toEqual(
    [],
  );
});

/** A turn in which the root writes `name`, and its children of these names each write a file. */
async function turn(world, name, children = []) {
  await (world.agent("root") ? world.do("send", { to: "root", text: "Go." }) : world.start());
  (await world.next("root")).use(
    write(name, crypto.randomUUID()),
    ...children.map((each) => spawn(each, { isolation: "worktree" })),
  );
  (await world.next("root")).say("Done.");
  for (const each of children) {
    (await world.next(each)).use(write(`${each}.txt`, each));
    (await world.next(each)).say("Done.");
    (await world.next("root")).say("Done.");
  }
  await world.do("wait", { target: "root" });
  world.clock.advance(1000);
}

test("old turns and merged worktrees expire, and unmerged work does not", async () => {
  await using world = await World.open();
  await turn(world, "old.txt", ["merged", "unmerged"]);
  await world.do("merge", { target: "merged" });
  world.clock.advance(31 * DAY_MS);
  await turn(world, "new.txt");

  world.services.upkeep.planThoroughTidy();
  expect(await world.services.upkeep.tidy()).toBe(true);

  const states = Object.fromEntries(
    new Storage(world.home)
      .list()
      .map(({ id, record, isPresent }) => [world.agent(id).name, [isPresent, record.isVoid]]),
  );
  expect(states).toEqual({ merged: [false, true], unmerged: [false, undefined] });
  expect([(await world.do("undo")).files, (await world.do("undo")).files]).toEqual([["new.txt"], []]);
  expect((await world.do("merge", { target: "unmerged" })).files).toEqual(["unmerged.txt"]);
  expect((await world.do("merge", { target: "merged" })).status).toBe("nothing");
  const { path } = await world.do("path", { target: "merged" });
  expect([readdirSync(path).sort(), (await world.do("diff", { target: "merged" })).files]).toEqual([
    ["merged.txt", "old.txt", "unmerged.txt"],
    [],
  ]);
});

test("a replaced snapshot outlasts a repack until it is old", async () => {
  await using world = await World.open();
  const { snapshots } = world.services.workspaceManager.deps.storage;
  const blob = (text) => snapshots.objects.write("blob", Buffer.from(text));
  const { id } = snapshots.writeFiles(new Map([["file", { id: blob("earlier"), mode: 0o100644 }]]));
  const show = (name) => String(Bun.spawnSync(["git", "--git-dir", snapshots.folder, "show", name]).stdout);
  const waste = blob("in no snapshot");

  world.clock.advance(Date.now() - world.clock.now());
  await world.services.upkeep.tidy();
  expect([show(`${id}:file`), show(waste)]).toEqual(["earlier", ""]);

  world.clock.advance(31 * DAY_MS);
  await world.services.upkeep.tidy();
  expect(show(`${id}:file`)).toBe("");
});

test("past the size limit the oldest turns go, but never the latest", async () => {
  await using world = await World.open();
  for (const name of ["first", "second", "third"]) await turn(world, name);

  await expire(world.services.workspaceManager.deps, { ageMsMax: DAY_MS, bytesMax: 1 });

  expect([(await world.do("undo")).files, (await world.do("undo")).files]).toEqual([["third"], []]);
});

test("a tree that is deleted while another's room is being freed leaves no snapshot either", async () => {
  await using world = await World.open();
  await turn(world, "first.txt");
  // Beside so much that is kept, an ordinary tidy would not repack.
  const texts = { second: "xylophone", kept: crypto.getRandomValues(new Uint8Array(60_000)).toBase64() };
  for (const [name, text] of Object.entries(texts)) {
    await world.start({ name });
    (await world.next(name)).use(write(`${name}.txt`, text));
    (await world.next(name)).say("Done.");
    await world.do("wait", { target: name });
  }
  const { trash, snapshots } = world.services.workspaceManager.deps.storage;
  const [reached, opened] = [Promise.withResolvers(), Promise.withResolvers()];
  trash.empty = () => {
    reached.resolve();
    return opened.promise;
  };

  const first = world.do("delete", { target: "root" });
  await reached.promise;
  const second = world.do("delete", { target: "second" });
  await until(() => !world.agent("second"));
  opened.resolve();

  expect([(await first).isReclaimed, (await second).isReclaimed]).toEqual([true, true]);
  const stored = Bun.spawnSync(["git", "--git-dir", snapshots.folder, "cat-file", "--batch-all-objects", "--batch"]);
  expect(String(stored.stdout)).not.toContain("xylophone");
});

test("a crash just after a delete's commit leaves no worktree behind", async () => {
  await using world = await World.open();
  await turn(world, "file", ["kid"]);
  const { root } = world.agent("kid").workspace;
  const reached = Promise.withResolvers();
  world.services.workspaceManager.deps.storage.delete = () => new Promise(reached.resolve);

  void world.do("delete", { target: "root", force: true });
  await reached.promise;
  await world.restart();

  expect([world.agents(), existsSync(root), new Storage(world.home).list()]).toEqual([[], false, []]);
});

test("a review that is continued sees the user's later edits and commits, beside its own files", async () => {
  await using team = new Team();
  await team.lead([write("probe.txt", "probe\n")], { type: "review", auto: true });
  team.write("README.md", "later\n");
  team.git("commit", "-qam", "Later");

  await team.tell([bash("cat README.md probe.txt; git log -1 --format=%s")], { auto: true });

  expect([(await team.results()).at(-1), await changed(team, team.root)]).toEqual([
    "later\nprobe\nLater",
    ["probe.txt"],
  ]);
});

test("a merge says when dependencies need installing, and doctor what is on the disk", async () => {
  await using team = new Team();
  await team.lead([child("kid", [write("app/package.json", "{}")]), WAIT, merge("kid")]);

  expect((await team.results()).at(-1)).toContain('Dependencies need installing, since "app/package.json" changed.');
  expect(
    ["Cargo.lock", "requirements-dev.txt", "package.json.md"].map((name) => dependencyNote([name]) !== ""),
  ).toEqual([true, true, false]);
  const details = Object.fromEntries((await team.json("doctor")).map(({ name, detail }) => [name, detail]));
  expect(details.disk).toMatch(/^\d+ .iB in use: .* for snapshots/);
  expect(details.copies).toMatch(/^(Clones|Overlays|Plain copies): /);
});

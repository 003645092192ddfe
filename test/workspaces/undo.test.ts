import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { chmodSync, linkSync, readdirSync, statSync, symlinkSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { SAVED_MAX } from "../../src/workspaces/snapshots/scan.ts";
import { has } from "../support/needs.ts";
import { call, gate, until } from "../support/scene.ts";
import { bash, child, merge, orders, Team, WAIT, write } from "./team.ts";

const files = { "a.txt": "1\n2\n3\n4\n5\n" };

test("undo goes back a turn at a time, keeps later edits, tells the agent, and can be redone", async () => {
  await using team = new Team({ files });
  await team.lead([bash("sed -i.old s/1/one/ a.txt"), write("first.txt", "x")]);
  await team.tell([bash("true")]);
  await team.tell([write("second.txt", "x")]);
  team.write("a.txt", "one\n2\n3\n4\nmine\n");

  expect((await team.json("undo")).files).toEqual(["second.txt"]);
  expect((await team.json("undo")).files).toEqual(["a.txt", "a.txt.old", "first.txt"]);
  expect([team.read("a.txt"), team.git("status", "--porcelain")]).toEqual(["1\n2\n3\n4\nmine\n", "M a.txt"]);
  expect((await team.coppice("undo")).stdout).toBe("There is nothing to undo.\n");

  await team.coppice("redo");
  expect([team.read("a.txt"), team.has("second.txt")]).toEqual(["one\n2\n3\n4\nmine\n", false]);
  await team.tell([]);
  expect(team.model.requests.at(-1).prompts.join()).toContain("The user undid the changes of a turn");
});

test("undo refuses where the user has since edited the same lines, or an agent is at work", async () => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass() });
  const root = await team.start(orders([write("a.txt", "agent\n"), write("b.txt", "x")], { hold: true }));
  await held.reached;
  expect((await team.coppice("undo")).stderr).toContain(`coppice stop ${root}`);
  await team.killDaemon();
  await team.coppice("stop", root);
  team.write("a.txt", "mine\n");

  const { code, stderr } = await team.coppice("undo");

  expect([code, team.read("a.txt"), team.has("b.txt")]).toEqual([1, "mine\n", true]);
  expect(team.show(stderr, "a.txt")).toBe(files["a.txt"]);
});

test("a turn's merges are undone together, spare what the user wrote meanwhile, and can be made again", async () => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass() });
  await team.lead([["x", "y"].map((name) => child(name, [write(`${name}.txt`, name)]))]);
  const turn = team.tell([merge("x"), child("slow", [{ hold: true }]), WAIT, merge("y")]);
  await held.reached;
  team.write("mine.txt", "x");
  held.open();
  await turn;

  expect((await team.json("undo")).files).toEqual(["x.txt", "y.txt"]);
  expect([team.has("mine.txt"), await team.unmerged("x"), await team.unmerged("y")]).toEqual([true, 1, 1]);
  await team.json("merge", "y");
  expect((await team.json("undo")).message).toMatch(/^Undid the merge of \w+ "y" in 1 file: "y.txt"/);
  await team.json("redo");
  await team.json("redo");
  expect([team.read("x.txt"), team.read("y.txt"), await team.unmerged("x")]).toEqual(["x", "y", 0]);
});

test("ignored and large files, submodules and nested repositories come back, and dependencies do not", async () => {
  await using team = new Team({ files: { ".gitignore": ".env\n*.db\nnode_modules\n" } });
  team.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", team.project, "lib");
  team.git("clone", "-q", ".", "nested");
  const saved = { ".env": "KEY=1", "app.db": "rows", "big.bin": "x".repeat(11_000_000), "lib/new.c": "c" };
  for (const [path, text] of Object.entries({ ...saved, "node_modules/x": "x" })) team.write(path, text);
  chmodSync(join(team.project, ".env"), 0o600);
  const status = team.git("status", "--porcelain");
  await team.lead([bash("git clean -qffdx && rm -r lib")], { auto: true });
  expect(readdirSync(team.project).sort()).toEqual([".git", ".gitignore", ".gitmodules"]);

  await team.json("undo");

  expect(Object.keys(saved).filter((path) => team.read(path) !== saved[path])).toEqual([]);
  expect([team.git("status", "--porcelain"), team.git("-C", "nested", "fsck", "--no-dangling")]).toEqual([status, ""]);
  expect([statSync(join(team.project, ".env")).mode & 0o777, team.has("node_modules")]).toEqual([0o600, false]);
});

test("a submodule that the turn checked out is left empty, and not deleted", async () => {
  await using team = new Team({ files, settings: { sandbox: false, permission: { bash: "allow" } } });
  team.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", team.project, "vendor/lib");
  team.git("commit", "-qm", "Add a submodule");
  team.git("submodule", "-q", "deinit", "vendor/lib");
  await team.lead([bash("git -c protocol.file.allow=always submodule update --init")]);
  expect((await team.json("undo")).files).toContain("vendor/lib/.git");
  expect(team.git("status", "--porcelain")).toBe("");
});

test("a turn that changed only an ignored file is the one that is undone", async () => {
  await using team = new Team({ files: { ".gitignore": "*.local\n" } });
  await team.lead([write("first.txt", "x")]);
  await team.tell([bash("echo x > notes.local")]);
  expect([(await team.json("undo")).files, team.has("first.txt")]).toEqual([["notes.local"], true]);
});

test("a deleted branch, tag and stash come back, even after their commits were pruned", async () => {
  await using team = new Team({ files, settings: { sandbox: false, permission: { bash: "allow" } } });
  team.git("switch", "-qc", "unpushed");
  team.git("commit", "-q", "--allow-empty", "-m", "Only here");
  team.git("tag", "-a", "v1", "-m", "One");
  team.git("switch", "-q", "main");
  for (const text of ["older", "newer"]) {
    team.write("a.txt", text);
    team.git("stash", "push", "-qm", text);
  }
  const refs = () => [team.git("for-each-ref"), team.git("stash", "list")];
  const before = refs();
  const prune = "git reflog expire --expire=now --all && git gc -q --prune=now";
  await team.lead([bash("git branch -D unpushed && git tag -d v1 && git stash clear"), bash(prune)]);
  expect(refs()).not.toEqual(before);

  expect((await team.json("undo")).message).toContain('Put back "branch unpushed", "tag v1"');

  expect([refs(), team.git("fsck", "--no-dangling"), team.git("show", "stash@{1}:a.txt")]).toEqual([
    before,
    "",
    "older",
  ]);
});

test("commits that a turn dropped from a branch and pruned come back under a name of their own", async () => {
  await using team = new Team({ files, settings: { sandbox: false, permission: { bash: "allow" } } });
  team.git("commit", "-q", "--allow-empty", "-m", "Only here");
  const tip = team.git("rev-parse", "HEAD");
  await team.lead([bash("git reset -q --hard HEAD~1"), bash("git reflog expire --expire=now --all && git prune")]);
  await team.tell([bash("git commit -q --allow-empty -m Kept")]);

  const name = `main-${tip.slice(0, 7)}`;
  expect((await team.json("undo")).message).toContain(`Put back "branch ${name}"`);

  const branches = team.git("for-each-ref", "--format=%(refname:short) %(subject)");
  expect([branches, team.git("fsck", "--no-dangling")]).toEqual([`main Kept\n${name} Only here`, ""]);
});

test("the draft of a write that a crash cut off does not stay in the user's folder", async () => {
  await using team = new Team({ files });
  await team.lead([write("a.txt", "x")]);
  await team.killDaemon();
  const draft = `.coppice-${crypto.randomUUID()}.tmp`;
  team.write(draft, "half");
  using db = new Database(join(team.home, "coppice.db"));
  db.run("UPDATE undoIntervals SET after = NULL");

  expect((await team.json("undo")).files).toEqual(["a.txt"]);
  expect(team.has(draft)).toBe(false);
});

test.if(has("sandbox"))("a file too large to save is read-only until a person agrees", async () => {
  await using team = new Team({ files });
  team.write("huge.bin", "");
  truncateSync(join(team.project, "huge.bin"), SAVED_MAX.fileBytes + 1);
  await team.lead([write("huge.bin", "x"), bash("touch new; git clean -qf -e new")], { auto: true });

  expect(await team.results()).toEqual([
    expect.stringContaining("too large to save"),
    expect.stringContaining("`unsandboxed: true`"),
  ]);
  expect(statSync(join(team.project, "huge.bin")).size).toBe(SAVED_MAX.fileBytes + 1);
  expect(await team.json("undo")).toEqual({
    files: ["new"],
    message: expect.stringContaining('"huge.bin" (too large)'),
  });
});

test("what the user or another tree writes while the model thinks is kept", async () => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass().then(() => ({ calls: [bash("touch last.txt")] })) });
  const root = await team.start(orders(bash("sed -i.old s/1/one/ a.txt; rm *.old"), { hold: true }));
  await held.reached;
  team.write("a.txt", "one\n2\n3\n4\nmine\n");
  await team.lead([write("theirs.txt", "x")]);
  held.open();
  await team.client.call("wait", { target: root });

  expect((await team.json("undo", root)).files).toEqual(["a.txt", "last.txt"]);
  expect([team.read("a.txt"), team.has("theirs.txt")]).toEqual(["1\n2\n3\n4\nmine\n", true]);
});

test("a background job's changes are undone, and another tree's edit during it is not", async () => {
  await using team = new Team({ files });
  const command = "touch begun; until test -f theirs.txt; do sleep 0.02; done; touch late";
  const root = await team.start(orders(call("bash", { command, background: "job" }), WAIT));
  await until(() => team.has("begun"));
  await team.lead([write("theirs.txt", "x")]);
  await team.client.call("wait", { target: root });

  expect([(await team.json("undo", root)).files, team.has("theirs.txt")]).toEqual([["begun", "late"], true]);
});

test("the user's edit during a command or a job is kept, where the command's text shows that it wrote elsewhere", async () => {
  await using team = new Team({ files });
  const command = "touch begun; until test -f mine.txt; do sleep 0.02; done; mkdir -p out; echo built > out/log";
  const steps = [call("bash", { command, background: "job" }), bash("seq 3 | xargs touch"), write("b.txt", "x")];
  const root = await team.start(
    orders(...steps, bash("touch waiting; until test -f mine.txt; do sleep 0.02; done"), WAIT),
  );
  await until(() => team.has("waiting"));
  team.write("a.txt", "mine\n");
  team.write("mine.txt", "x");
  await team.client.call("wait", { target: root });

  expect((await team.json("undo")).files).toEqual(["1", "2", "3", "b.txt", "begun", "out/log", "waiting"]);
  expect([team.read("a.txt"), team.has("mine.txt")]).toEqual(["mine\n", true]);
});

test("a command that writes through a link, or after a cd, is undone", async () => {
  await using team = new Team({ files: { ...files, "sub/b.txt": "b" } });
  symlinkSync("a.txt", join(team.project, "link"));
  await team.lead([bash("echo x > link"), bash("rm link"), bash("cd sub && mv b.txt .."), bash("rm -r ./sub/")]);

  expect((await team.json("undo")).files).toEqual(["a.txt", "b.txt", "link", "sub/b.txt"]);
});

test("a command that writes elsewhere than its text suggests is undone whole", async () => {
  const program = "#!/bin/sh\necho x > unnamed.txt\n";
  await using team = new Team({ files: { ...files, "b.txt": "b", "deep/er/c.txt": "c", "bin/rm": program } });
  const at = (path) => join(team.project, path);
  chmodSync(at("bin/rm"), 0o755);
  symlinkSync("../a.txt", at("deep/b.txt"));
  symlinkSync("deep/er", at("shortcut"));
  linkSync(at("deep/er/c.txt"), at("twin.txt"));
  const written = {
    "cp b.txt deep": ["a.txt"],
    "mv deep moved && echo x > moved/b.txt && mv moved deep": ["a.txt"],
    "cd shortcut && cd .. && touch new.txt": ["new.txt"],
    "PATH=bin rm absent": ["unnamed.txt"],
    "PATH=bin; rm absent": ["unnamed.txt"],
    "echo x >> twin.txt": ["deep/er/c.txt", "twin.txt"],
  };

  const undone = {};
  for (const command of Object.keys(written)) {
    await team.lead([bash(command)], { auto: true });
    undone[command] = (await team.json("undo")).files;
  }
  expect(undone).toEqual(written);
});

test.each([
  ["PATH", (project) => `${project}/bin:${process.env.PATH}`],
  ["BASH_ENV", (project) => `${project}/functions.sh`],
  ["BASH_FUNC_rm%%", () => '() { mv "$1" trash.txt; }'],
])("a program that the user has replaced through %s may write anywhere", async (name, valueIn) => {
  const move = 'mv "$1" trash.txt';
  await using team = new Team({
    files: { ...files, "bin/rm": `#!/bin/sh\n${move}`, "functions.sh": `rm() { ${move}; }` },
  });
  chmodSync(join(team.project, "bin/rm"), 0o755);
  team.env[name] = valueIn(team.project);
  await team.lead([bash("rm a.txt")]);

  expect((await team.json("undo")).files).toEqual(["a.txt", "trash.txt"]);
});

test("what a hook outside the sandbox writes beyond a child's paths is undone", async () => {
  const hooks = {
    PostToolUse: [{ matcher: "write", hooks: [{ type: "command", command: "touch index.txt", sandbox: false }] }],
  };
  await using team = new Team({ files: { "out/old": "" }, settings: { hooks } });
  await team.lead([child("w", [write("out/new", "")], { isolation: "none", paths: ["out"] }), WAIT]);

  expect((await team.json("undo")).files).toEqual(["index.txt", "out/new"]);
});

test("a turn that changed a nested repository both from the project and as a child's directory is undone", async () => {
  await using team = new Team({ files });
  team.write("lib/x.txt", "old");
  team.git("-C", "lib", "init", "-q");
  const inLib = child("d", [bash("echo child > x.txt; touch y.txt")], { directory: join(team.project, "lib") });
  await team.lead([bash("echo root > lib/x.txt"), inLib, WAIT, bash("echo last > lib/x.txt")], { auto: true });

  expect((await team.json("undo")).files).toEqual(["lib/x.txt", "lib/y.txt"]);
  expect(team.read("lib/x.txt")).toBe("old");
});

test.if(has("sandbox"))("the user's edit outside a child's paths is kept, whatever its command", async () => {
  await using team = new Team({ files: { ...files, "out/old": "" } });
  const command = "echo out/begun | xargs touch; until test -f mine.txt; do sleep 0.02; done";
  const root = await team.start(orders(child("w", [bash(command)], { isolation: "none", paths: ["out"] }), WAIT));
  await until(() => team.has("out/begun"));
  team.write("mine.txt", "x");
  await team.client.call("wait", { target: root });

  expect([(await team.json("undo")).files, team.has("mine.txt")]).toEqual([["out/begun"], true]);
});

test("undo names what changed while a command could write anywhere, and --keep leaves a file as it is", async () => {
  await using team = new Team({ files });
  const command = "echo begun | xargs touch; until grep -q mine a.txt; do sleep 0.02; done";
  const root = await team.start(orders(write("b.txt", "x"), bash(command)));
  await until(() => team.has("begun"));
  team.write("a.txt", "mine\n");
  await team.client.call("wait", { target: root });

  expect((await team.json("undo")).message).toContain('"a.txt", "begun" changed while a command ran.');
  await team.json("redo");
  expect((await team.coppice("undo", "--keep", "typo.txt")).stderr).toContain('did not change "typo.txt"');
  expect((await team.json("undo", "--keep", "./a.txt")).files).toEqual(["b.txt", "begun"]);
  expect(team.read("a.txt")).toBe("mine\n");
});

test("a file that a service goes on writing can be kept, and undo names the service", async () => {
  await using team = new Team({ files });
  const command = `echo started > log; until test -f go; do sleep 0.02; done; echo served >> log; sleep 600`;
  await team.lead([write("b.txt", "x"), call("bash", { command, background: "service" })]);
  team.write("go", "");
  await until(() => team.read("log").includes("served"));

  expect((await team.coppice("undo")).stderr).toContain("`coppice undo --keep FILE`");
  expect(await team.json("undo", "--keep", "log")).toEqual({
    files: ["b.txt"],
    message: expect.stringContaining("Still running"),
  });
});

test("what children write in their folders, or in a directory outside the project, is undone with the turn", async () => {
  await using team = new Team({ files });
  const [lib, other] = ["lib", "other"].map((name) => join(team.top, name));
  team.write(join(lib, "x.txt"), "old");
  team.write(join(other, "y.txt"), "old");
  const steps = [
    child("f", [call("read", { path: join(lib, "x.txt") }), write(join(lib, "x.txt"), "new")], { folders: [lib] }),
    WAIT,
    child("d", [bash("echo y.txt | xargs rm"), write("z.txt", "z")], { directory: other }),
    WAIT,
  ];
  await team.lead(steps, { auto: true });
  expect([team.read("../lib/x.txt"), team.has("../other/y.txt")]).toEqual(["new", false]);

  expect((await team.json("undo")).files.sort()).toEqual(["../lib/x.txt", "../other/y.txt", "../other/z.txt"]);
  expect([team.read("../lib/x.txt"), team.read("../other/y.txt")]).toEqual(["old", "old"]);
  await team.json("redo");
  expect([team.read("../lib/x.txt"), team.has("../other/y.txt")]).toEqual(["new", false]);
});

test("what a command without a sandbox writes in a child's folders is undone", async () => {
  await using team = new Team({ files, settings: { sandbox: false, permission: { bash: "allow" } } });
  const lib = join(team.top, "lib");
  team.write(join(lib, "x.txt"), "old");
  await team.lead([child("f", [bash(`sed -i.old s/old/new/ ${lib}/x.txt`)], { folders: [lib] }), WAIT], { auto: true });

  expect((await team.json("undo")).files).toEqual(["../lib/x.txt", "../lib/x.txt.old"]);
  expect(team.read("../lib/x.txt")).toBe("old");
});

test("a command that a crash cut off can be undone, without what the user wrote long after it had died", async () => {
  await using team = new Team({ files });
  const root = await team.start(orders(bash("echo a.txt | xargs rm; sleep 600")));
  await until(() => !team.has("a.txt"));
  await team.killDaemon();
  const later = new Date(Date.now() + 10 * 60_000);
  team.write("mine.txt", "x");
  utimesSync(join(team.project, "mine.txt"), later, later);
  await team.client.call("wait", { target: root });

  expect((await team.json("undo")).files).toEqual(["a.txt"]);
});

test("after a switch of branch, undo says that the turn is gone, and leaves older turns alone", async () => {
  await using team = new Team({ files });
  await team.lead([write("old.txt", "x")]);
  await team.tell([write("a.txt", "feature\n")]);
  await team.tell([bash("git checkout -qb feature && git commit -qam Feature")], { auto: true });
  team.git("checkout", "-q", "main");

  expect(await team.json("undo")).toEqual({ files: [], message: expect.stringContaining("gone from your files") });
  expect((await team.json("undo")).files).toEqual(["old.txt"]);
});

test("undoing one tree's turn leaves what another tree merged during it", async () => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass().then(() => ({ calls: [write("last.txt", "x")] })) });
  await team.lead([child("w", [write("theirs.txt", "x")])]);
  const root = await team.start(orders(write("first.txt", "x"), { hold: true }));
  await held.reached;
  await team.json("merge", "w");
  held.open();
  await team.client.call("wait", { target: root });

  expect((await team.json("undo")).files).toEqual(["first.txt", "last.txt"]);
  expect([team.has("theirs.txt"), (await team.json("undo")).files]).toEqual([true, ["theirs.txt"]]);
});

test("what the user edits while the root waits for its children is kept", async () => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass() });
  const reader = child("reader", [{ hold: true }], { type: "explore" });
  const root = await team.start(orders(write("first.txt", "x"), reader, WAIT, write("last.txt", "x")));
  using store = new Database(join(team.home, "coppice.db"), { readonly: true });
  await until(() => store.query("SELECT 1 FROM undoIntervals WHERE after IS NOT NULL").get());
  team.write("mine.txt", "x");
  held.open();
  await team.client.call("wait", { target: root });

  expect([(await team.json("undo")).files, team.has("mine.txt")]).toEqual([["first.txt", "last.txt"], true]);
});

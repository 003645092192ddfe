import { expect, test } from "bun:test";
import { statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { makeBranch } from "../../src/workspaces/copies/branch.ts";
import { markersIn } from "../../src/workspaces/snapshots/markers.ts";
import { applyWrite, planMerge, planWithMarkers } from "../../src/workspaces/snapshots/merge.ts";
import { SAVED_MAX } from "../../src/workspaces/snapshots/scan.ts";
import { sideOf } from "../../src/workspaces/snapshots/versions.ts";
import {
  attempt,
  filesOf,
  free,
  fsck,
  merge,
  mergeChild,
  read,
  scratchProjects,
  sh,
  snap,
  spawn,
  travel,
  workOf,
  write,
} from "./project.ts";

const project = scratchProjects();
const lines = (first, last) => `${first}\n2\n3\n4\n5\n${last}\n`;
const plan = async (root, child) => planMerge(root.files, [await workOf(child)]);

async function family(files, edits) {
  const root = project(files);
  const child = await spawn(root);
  write(child, edits);
  return { root, child };
}

test("a plan changes nothing, and merging twice applies only what is new", async () => {
  const { root, child } = await family({ a: lines(1, 6) }, { a: lines("child", 6), b: "b" });
  write(root, { a: lines(1, "user") });
  expect([(await plan(root, child)).kind, filesOf(root)]).toEqual(["clean", { a: lines(1, "user") }]);
  await mergeChild(root, child);
  expect(filesOf(root)).toEqual({ a: lines("child", "user"), b: "b" });

  write(root, { b: null });
  write(child, { c: "c" });
  await mergeChild(root, child);
  expect(filesOf(root)).toEqual({ a: lines("child", "user"), c: "c" });
});

test("several children are stacked in one plan, which names the one that conflicts", async () => {
  const root = project({ a: lines(1, 6) });
  const works = [];
  for (const a of [lines("x", 6), lines(1, "y"), lines("z", 6)]) {
    const child = await spawn(root);
    write(child, { a });
    works.push(await workOf(child));
  }
  expect([await merge(root, ...works), read(root, "a")]).toEqual([
    { kind: "conflict", cause: "edits", files: ["a"], at: 2 },
    lines(1, 6),
  ]);
  await merge(root, ...works.slice(0, 2));
  expect(read(root, "a")).toBe(lines("x", "y"));
});

test("an edit follows a file that either side renamed, if only to another case", async () => {
  const files = { "Button.js": lines("b", 6), "old.js": lines("o", "p") };
  const { root, child } = await family(files, { "old.js": lines("child", "p") });
  sh(child, "git mv Button.js button.js");
  sh(root, "mv old.js new.js");
  write(root, { "Button.js": lines("b", "user") });
  await mergeChild(root, child);
  expect(filesOf(root)).toEqual({ "button.js": lines("b", "user"), "new.js": lines("child", "p") });
});

test("a conflict changes nothing, is handed back, and leaves markers that can be found", async () => {
  const { root, child } = await family({ a: lines(1, 6) }, { a: lines("child", 6), b: "b" });
  write(root, { a: lines("user", 6) });
  expect(await mergeChild(root, child)).toMatchObject({ kind: "conflict", cause: "edits", files: ["a"] });
  expect(filesOf(root)).toEqual({ a: lines("user", 6) });

  const theirs = await snap(root);
  const handBack = await planWithMarkers(child.files, await root.storage.snapshots.workBetween(child.base, theirs), {
    current: "child c1",
    incoming: "parent",
  });
  expect([handBack.conflicts, await applyWrite(child.files, handBack)]).toEqual([["a"], { kind: "applied" }]);
  child.base = theirs;
  expect(read(child, "a")).toMatch(/^<{7} child c1\nchild\n={7}\nuser\n>{7} parent\n/);
  expect(await markersIn(root.files.snapshots, sideOf((await workOf(child)).changes, "after"))).toEqual(["a"]);
  write(child, { a: lines("both", 6) });
  await mergeChild(root, child);
  expect(filesOf(root)).toEqual({ a: lines("both", 6), b: "b" });
});

test("the project's merge attributes hold", async () => {
  const { root, child } = await family({ ".gitattributes": "NEWS merge=union\n", NEWS: "0\n" }, { NEWS: "0\nchild\n" });
  write(root, { NEWS: "0\nuser\n" });
  await mergeChild(root, child);
  expect(read(root, "NEWS")).toBe("0\nuser\nchild\n");
});

test("an edit between plan and apply is merged in, or else stops the merge", async () => {
  const { root, child } = await family({ a: lines(1, 6) }, { a: lines("child", 6), b: "b" });
  const planned = await plan(root, child);
  write(root, { a: lines("user", 6) });
  expect(await applyWrite(root.files, planned)).toEqual({
    kind: "conflict",
    cause: "edits",
    files: ["a"],
    written: [],
  });
  write(root, { a: lines(1, "user") });
  expect(await applyWrite(root.files, planned)).toEqual({ kind: "applied" });
  expect(filesOf(root)).toEqual({ a: lines("child", "user"), b: "b" });
});

test("an edit made while the merged files are being written is kept", async () => {
  const { root, child } = await family({ a: lines(1, 6) }, { a: lines("child", 6) });
  const planned = await plan(root, child);
  const { objects } = root.storage.snapshots;
  objects.read = (ids) => {
    delete objects.read;
    write(root, { a: lines(1, "user") });
    return objects.read(ids);
  };
  expect([await applyWrite(root.files, planned), read(root, "a")]).toEqual([
    { kind: "applied" },
    lines("child", "user"),
  ]);
});

test("a merge that is killed half way is finished by applying it again", async () => {
  const many = (text) => Object.fromEntries(Array.from({ length: 250 }, (_, n) => [`f${1000 + n}`, `${text} ${n}`]));
  const { root, child } = await family({ ...many("old"), gone: "g" }, { ...many("new"), gone: null });
  const { ours, result } = await plan(root, child);
  const source = JSON.stringify(join(import.meta.dir, "../../src/workspaces/snapshots"));
  const script = `
    const [{ applyWrite }, { Snapshots }] = await Promise.all(["merge", "snapshots"].map((name) => import(${source} + "/" + name + ".ts")));
    const [top, folder, planned] = await Bun.stdin.json();
    const snapshots = new Snapshots(folder);
    const read = snapshots.objects.read.bind(snapshots.objects);
    snapshots.objects.read = async function* (ids) {
      yield* read(ids.slice(0, 100));
      process.kill(process.pid, "SIGKILL");
    };
    await applyWrite({ top, snapshots }, planned);`;
  const stdin = Buffer.from(JSON.stringify([root.top, root.storage.snapshots.folder, { ours, result }]));
  await Bun.spawn([process.execPath, "-e", script], { env: root.env, stdin }).exited;
  expect([read(root, "f1000"), read(root, "f1249")]).toEqual(["new 0", "old 249"]);
  expect(await applyWrite(root.files, { ours, result })).toEqual({ kind: "applied" });
  expect(filesOf(root)).toEqual(many("new"));
});

test("it never overwrites an ignored file that is in the way, or one too large to save", async () => {
  const edits = { ".gitignore": "", secret: "child", cache: "file", "link/x": "x" };
  const { root, child } = await family({ ".gitignore": "secret\ncache\nlink\n" }, edits);
  write(root, { secret: "user", "cache/data": "d" });
  sh(root, "ln -s cache link");
  const before = filesOf(root);
  expect(await mergeChild(root, child)).toMatchObject({ kind: "conflict", files: ["cache", "link", "secret"] });
  expect(filesOf(root)).toEqual(before);
  truncateSync(join(root.top, "secret"), SAVED_MAX.fileBytes + 1);
  expect(await mergeChild(root, child)).toEqual({ kind: "conflict", cause: "obstacle", files: ["secret"] });
});

test("a change to .gitignore deletes no file, in a merge or in an undo", async () => {
  const root = project({ ".gitignore": ".env\n" });
  write(root, { ".env": "key", notes: "n" });
  const child = await spawn(root);
  const before = await snap(root);
  write(child, { ".gitignore": "notes\n", ".env": null });
  await mergeChild(root, child);
  expect(filesOf(root)).toEqual({ ".gitignore": "notes\n", ".env": "key", notes: "n" });
  expect(await travel(root, await snap(root), before)).toEqual({ kind: "applied" });
  expect(filesOf(root)).toEqual({ ".gitignore": ".env\n", ".env": "key", notes: "n" });
});

test.each(["true", "false"])("line endings and permissions survive with autocrlf=%s", async (autocrlf) => {
  const crlf = (first, last) => lines(first, last).replaceAll("\n", "\r\n");
  const root = project({ a: crlf(1, 6), "run.sh": lines(1, 6) }, { commit: false });
  sh(root, `git config core.autocrlf ${autocrlf} && git add -A && git commit -qm a && chmod 600 a`);
  const child = await spawn(root);
  write(child, { a: crlf("child", 6), "run.sh": lines("child", 6) });
  write(root, { a: crlf(1, "user") });
  await mergeChild(root, child);
  expect(filesOf(root)).toEqual({ a: crlf("child", "user"), "run.sh": lines("child", 6) });
  expect(statSync(join(root.top, "a")).mode & 0o777).toBe(0o600);
});

test("a branch holds the child's commits and work, as git's filters give them, and not the user's uncommitted files", async () => {
  const root = project({ a: lines(1, 6), ".gitattributes": "*.nb filter=strip\n" });
  sh(root, "git config filter.strip.clean 'sed /^output/d'");
  write(root, { draft: "d", a: lines(1, "user") });
  const [editor, committer] = [await spawn(root), await spawn(root)];
  write(editor, { a: lines("child", "user"), "x.nb": "code\noutput\n" });
  sh(committer, "echo b > b && git add b && git commit -qm Own && echo c > c");
  const branch = async (child, name) => {
    const { changes } = await workOf(child);
    await free(child);
    return makeBranch(root.storage, root.files.repository, {
      name,
      message: "Rest",
      gitDir: child.worktree.gitDir,
      start: child.worktree.record.head,
      changes,
    });
  };
  const made = { withUncommitted: false, strayCommitted: [], inSubmodules: [] };
  expect([
    await branch(editor, "fix/a"),
    await branch(editor, "fix/a"),
    await branch(committer, "fix/b"),
  ]).toMatchObject([made, made, made]);
  expect(sh(root, "git show fix/a:a fix/a:x.nb")).toBe(`${lines("child", 6)}code`);
  expect(sh(root, "git log --format=%s --name-only main..fix/b")).toBe("Rest\n\nc\nOwn\n\nb");
  await expect(branch(editor, "main")).rejects.toMatchObject({ code: "branch_exists" });
  await expect(branch(editor, "a..b")).rejects.toMatchObject({ code: "branch_name" });
  expect(fsck(root)).toBe("");
});

test.skipIf(attempt(project(), "touch x && chmod 0 x && cat x").ok)(
  "a folder that cannot be entered stops no snapshot, and is neither written into nor thrown away",
  async () => {
    const { root, child } = await family({ "db/.gitkeep": "", a: "" }, { "db/.gitkeep": "x", "made/data": "x" });
    sh(root, "chmod 0 db");
    sh(child, "chmod 0 made");
    try {
      expect((await root.files.snapshot()).skipped).toEqual([["db", "unreadable"]]);
      expect(await mergeChild(root, child)).toEqual({ kind: "conflict", cause: "obstacle", files: ["db/.gitkeep"] });
      expect(await free(child)).toMatchObject({ removed: false, files: ["made"] });
    } finally {
      sh(root, `chmod 700 db ${child.top}/made`);
    }
  },
);

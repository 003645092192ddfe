import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { join } from "node:path";
import {
  applyMerge,
  listWorktrees,
  makeBranch,
  planHandBack,
  planMerge,
  removeWorktree,
  takeSnapshot,
  withScratchWorktree,
} from "../../src/workspaces/git/index.ts";
import { attempt, filesOf, fsck, merge, mergeChild, read, scratchProjects, sh, snap, spawn, write } from "./project.ts";

const project = scratchProjects();
const lines = (first, last) => `${first}\n2\n3\n4\n5\n${last}\n`;
const plan = async (root, child) => planMerge(root, { base: child.base, theirs: await snap(child) });

async function family(files, edits) {
  const root = project(files);
  const child = await spawn(root, "c");
  write(child, edits);
  return { root, child };
}

test("a plan changes nothing and can be checked, and merging twice applies only what is new", async () => {
  const { root, child } = await family({ a: lines(1, 6) }, { a: lines("child", 6), b: "b" });
  write(root, { a: lines(1, "user") });
  const { result } = await plan(root, child);
  const checked = await withScratchWorktree({ parent: root, base: result, sandboxed: true }, async (scratch) =>
    filesOf(scratch),
  );
  expect([filesOf(root), (await listWorktrees(root)).length]).toEqual([{ a: lines(1, "user") }, 1]);
  await mergeChild(root, child);
  expect([filesOf(root), checked]).toEqual([checked, { a: lines("child", "user"), b: "b" }]);

  write(root, { b: null });
  write(child, { c: "c" });
  await mergeChild(root, child);
  expect(filesOf(root)).toEqual({ a: lines("child", "user"), c: "c" });
});

test("a conflict changes nothing, is handed back, and merges once its markers are gone", async () => {
  const { root, child } = await family({ a: lines(1, 6) }, { a: lines("child", 6), b: "b" });
  write(root, { a: lines("user", 6) });
  expect(await mergeChild(root, child)).toEqual({ kind: "conflict", cause: "edits", files: ["a"] });
  expect(filesOf(root)).toEqual({ a: lines("user", 6) });

  const theirs = await snap(root);
  const handBack = await planHandBack(child, { base: child.base, theirs });
  expect([handBack.conflicts, await applyMerge(child, handBack)]).toEqual([["a"], { kind: "applied" }]);
  child.base = theirs;
  expect(read(child, "a")).toStartWith("<<<<<<< refs/coppice/c/current\nchild\n=======\nuser\n>>>>>>>");
  expect(await mergeChild(root, child)).toEqual({ kind: "conflict", cause: "markers", files: ["a"] });
  write(child, { a: lines("both", 6) });
  await mergeChild(root, child);
  expect([filesOf(root), sh(root, "git fsck")]).toEqual([{ a: lines("both", 6), b: "b" }, ""]);
});

test("an edit between plan and apply is merged in, or else stops the merge", async () => {
  const { root, child } = await family({ a: lines(1, 6) }, { a: lines("child", 6), b: "b" });
  const intent = await plan(root, child);
  write(root, { a: lines("user", 6) });
  expect(await applyMerge(root, intent)).toEqual({ kind: "conflict", cause: "edits", files: ["a"], written: [] });
  write(root, { a: lines(1, "user") });
  expect(await applyMerge(root, intent)).toEqual({ kind: "applied" });
  expect(filesOf(root)).toEqual({ a: lines("child", "user"), b: "b" });
});

test("an edit made while the merged files are being written is kept", async () => {
  const { root, child } = await family({ a: lines(1, 6) }, { a: lines("child", 6) });
  const intent = await plan(root, child);
  write(root, { ".git/info/attributes": "a filter=user\n", ".git/edit": lines(1, "user") });
  sh(root, "git config filter.user.smudge 'test -f .git/edit && mv .git/edit a; cat'");
  expect([await applyMerge(root, intent), read(root, "a")]).toEqual([{ kind: "applied" }, lines("child", "user")]);
});

test("a merge that is killed half way is finished by applying it again", async () => {
  const many = (text) => Object.fromEntries(Array.from({ length: 250 }, (_, n) => [`f${1000 + n}`, `${text} ${n}`]));
  const { root, child } = await family({ ...many("old"), gone: "g" }, { ...many("new"), gone: null });
  const intent = await plan(root, child);
  const script = `
    const { applyMerge } = await import(${JSON.stringify(join(import.meta.dir, "../../src/workspaces/git/index.ts"))});
    const [root, intent] = await Bun.stdin.json();
    const begun = () => require("node:fs").readFileSync(root.top + "/f1000", "utf8") === "new 0";
    (function watch() { begun() ? process.kill(process.pid, "SIGKILL") : setImmediate(watch); })();
    await applyMerge(root, intent);`;
  await Bun.spawn([process.execPath, "-e", script], {
    env: root.env,
    stdin: Buffer.from(JSON.stringify([root, intent])),
  }).exited;
  expect([read(root, "f1000"), read(root, "f1249")]).toEqual(["new 0", "old 249"]);
  expect(await applyMerge(root, intent)).toEqual({ kind: "applied" });
  expect(filesOf(root)).toEqual(many("new"));
}, 30_000);

test("never overwrites what no snapshot holds", async () => {
  const edits = { ".gitignore": "", secret: "child", cache: "file", "link/x": "x" };
  const { root, child } = await family({ ".gitignore": "secret\ncache\nlink\n" }, edits);
  write(root, { secret: "user", "cache/data": "d" });
  sh(root, "ln -s cache link");
  const before = filesOf(root);
  expect(await mergeChild(root, child)).toEqual({
    kind: "conflict",
    cause: "obstacle",
    files: ["cache/data", "link", "secret"],
  });
  expect(filesOf(root)).toEqual(before);
});

test("a change to .gitignore deletes no file, in a merge or in an undo", async () => {
  const root = project({ ".gitignore": ".env\n" });
  write(root, { ".env": "key", notes: "n" });
  const child = await spawn(root, "c");
  const before = await snap(root);
  write(child, { ".gitignore": "notes\n", ".env": null });
  await mergeChild(root, child);
  expect(filesOf(root)).toEqual({ ".gitignore": "notes\n", ".env": "key", notes: "n" });
  expect(await merge(root, { base: await snap(root), theirs: before })).toEqual({ kind: "applied" });
  expect(filesOf(root)).toEqual({ ".gitignore": ".env\n", ".env": "key", notes: "n" });
});

test.each(["true", "false"])("CRLF and permissions survive with autocrlf=%s", async (autocrlf) => {
  const crlf = (first, last) => lines(first, last).replaceAll("\n", "\r\n");
  const root = project({ a: crlf(1, 6) }, { commit: false });
  sh(root, `git config core.autocrlf ${autocrlf} && git add a && git commit -qm a && chmod 600 a`);
  const child = await spawn(root, "c");
  write(child, { a: read(child, "a").replace("1", "child") });
  write(root, { a: crlf(1, "user") });
  await mergeChild(root, child);
  expect([read(root, "a"), statSync(join(root.top, "a")).mode & 0o777]).toEqual([crlf("child", "user"), 0o600]);
});

test("a branch holds the child's work and not the user's uncommitted files", async () => {
  const root = project({ a: "1" });
  write(root, { draft: "d" });
  const child = await spawn(root, "c");
  write(child, { a: "2" });
  const sides = { base: child.base, theirs: await snap(child) };
  await removeWorktree(child);
  const made = await makeBranch(child, "fix/a", sides, "Fix a");
  expect([made.withUncommitted, sh(root, "git log --format=%s --name-only main..fix/a")]).toEqual([
    false,
    "Fix a\n\na",
  ]);
  expect(await makeBranch(child, "fix/a", sides, "Fix a")).toEqual(made);
  await expect(makeBranch(child, "main", sides, "Fix a")).rejects.toMatchObject({ code: "branch_exists" });
  await expect(makeBranch(child, "a..b", sides, "Fix a")).rejects.toMatchObject({ code: "branch_name" });
  expect(fsck(root)).toBe("");
});

test.skipIf(attempt(project(), "touch x && chmod 0 x && cat x").ok)(
  "a folder that cannot be entered stops no snapshot, and is neither written into nor thrown away",
  async () => {
    const { root, child } = await family({ "db/.gitkeep": "", a: "" }, { "db/.gitkeep": "x", "made/data": "x" });
    sh(root, "chmod 0 db");
    sh(child, "chmod 0 made");
    try {
      expect((await takeSnapshot(root)).leftOut).toEqual([{ path: "db/.gitkeep", reason: "unreadable" }]);
      expect(await mergeChild(root, child)).toEqual({ kind: "conflict", cause: "obstacle", files: ["db/.gitkeep"] });
      expect(await removeWorktree(child)).toMatchObject({ removed: false, files: ["made"] });
    } finally {
      sh(root, `chmod 700 db ${child.top}/made`);
    }
  },
);

test("a deletion that a sparse checkout could not show stops the merge, until the file is checked out", async () => {
  const { root, child } = await family({ "in/a": "a", "out/b": "b" }, { "out/b": null, "in/b": "b" });
  sh(root, "git sparse-checkout set in");
  expect(await mergeChild(root, child)).toEqual({ kind: "conflict", cause: "omitted", files: ["out/b"] });

  sh(root, "git sparse-checkout add out");
  await mergeChild(root, child);
  expect(sh(root, "git status --porcelain")).toBe(" D out/b\n?? in/b");
});

test("what a filter keeps out of snapshots is saved before a merge overwrites it", async () => {
  const root = project({ ".gitattributes": "*.nb filter=strip\n", "a.nb": "code\n", plain: "1" });
  sh(root, "git config filter.strip.clean 'sed /^output/d' && echo output >> a.nb");
  const child = await spawn(root, "c");
  write(child, { "a.nb": "new code\n", plain: "2" });

  await mergeChild(root, child);

  expect(read(root, "a.nb")).toBe("new code\n");
  expect(sh(root, "git ls-tree --name-only refs/coppice/checkout/unfiltered")).toBe("a.nb");
  expect(sh(root, "git show refs/coppice/checkout/unfiltered:a.nb")).toBe("code\noutput");
});

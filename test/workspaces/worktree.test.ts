import { expect, test } from "bun:test";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import {
  isPresent,
  listWorktrees,
  removeWorktree,
  sweepWorktrees,
  takeSnapshot,
} from "../../src/workspaces/git/index.ts";
import { attempt, filesOf, fsck, mergeChild, read, scratchProjects, sh, snap, spawn, wake, write } from "./project.ts";

const project = scratchProjects();
const hasReftable = attempt(project(), "git init -q --ref-format=reftable probe").ok;

for (const init of ["", "--object-format=sha256", ...(hasReftable ? ["--ref-format=reftable"] : [])]) {
  test(`a child starts at its parent's HEAD with its parent's files ${init}`, async () => {
    const root = project({ a: "1", gone: "g", "naïve 名.bin": Buffer.from([0, 255, 13, 10]), run: "r" }, { init });
    write(root, { a: "2", gone: null, new: "n" });
    sh(root, "chmod +x run && ln -s a link");
    const child = await spawn(root, "c");
    expect(filesOf(child)).toEqual(filesOf(root));
    const state = (workspace) => sh(workspace, "git rev-parse HEAD && git status --porcelain");
    expect(state(child)).toBe(state(root));
    expect(sh(root, "git worktree list")).toContain("(detached HEAD)");
    sh(child, "git commit -qam work");
    expect((await takeSnapshot(child)).head).toBe(sh(child, "git rev-parse HEAD"));
    expect(fsck(root)).toBe("");
  });
}

test("a repository with no commit has children, and still no commit", async () => {
  const root = project({ a: "a" }, { commit: false });
  const child = await spawn(root, "c");
  sh(child, "echo b >b && git add -A && git commit -qm work");
  await mergeChild(root, child);
  expect([filesOf(root), sh(root, "git for-each-ref refs/heads")]).toEqual([{ a: "a", b: "b\n" }, ""]);
});

test("32 children start at once, merge, and leave nothing behind", async () => {
  const root = project({ a: "a" });
  const children = await Promise.all(Array.from({ length: 32 }, (_, n) => spawn(root, `c${n}`)));
  expect(new Set(children.map(({ base }) => base)).size).toBe(1);
  await Promise.all(
    children.map(async (child) => {
      write(child, { [child.id]: child.id });
      expect(await mergeChild(root, child)).toEqual({ kind: "applied" });
      expect(await removeWorktree(child)).toEqual({ removed: true });
    }),
  );
  expect(Object.keys(filesOf(root))).toHaveLength(33);
  expect([await listWorktrees(root), readdirSync(join(root.commonDir, "worktrees")), sh(root, "git fsck")]).toEqual([
    [],
    [],
    "",
  ]);
}, 60_000);

test("removal waits for unsaved work, and waking brings back files, build output and commits", async () => {
  const root = project({ a: "1", ".gitignore": "*.local\n.env\ndist/\n" });
  write(root, { ".env": "A=1", "other.local": "x" });
  const child = await spawn(root, "c");
  expect(Object.keys(filesOf(child)).sort()).toEqual([".env", ".gitignore", "a"]);
  sh(child, "git commit -q --allow-empty -m dropped");
  const dropped = sh(child, "git rev-parse HEAD");
  const head = sh(child, "git reset -q HEAD~ && git commit -q --allow-empty -m kept && git rev-parse HEAD");
  write(child, { a: "2", "notes.local": "n", ".env": "A=22", "dist/app.js": "built", "src/__pycache__/m.pyc": "" });
  expect((await removeWorktree(child)).files.sort()).toEqual([".env", "a", "notes.local"]);
  await snap(child);
  expect((await removeWorktree(child)).files).toEqual([".env", "notes.local"]);

  write(child, { "notes.local": null, ".env": null });
  expect([await removeWorktree(child, { dryRun: true }), isPresent(child)]).toEqual([{ removed: true }, true]);
  expect([await removeWorktree(child), isPresent(child)]).toEqual([{ removed: true }, false]);
  sh(root, `git reflog expire --expire=now --all && git gc -q --prune=now && git cat-file -e ${dropped}`);
  expect(await wake(root, child)).toEqual({ created: true });
  expect(filesOf(child)).toMatchObject({ a: "2", ".env": "A=1", "dist/app.js": "built" });
  expect(sh(child, "git rev-parse HEAD")).toBe(head);
  expect(await removeWorktree(child)).toEqual({ removed: true });
});

test(".worktreeinclude chooses among the ignored files", async () => {
  const root = project({ ".gitignore": ".env\nlocal/\n", ".worktreeinclude": "\ufeff# keys\r\nlocal/*.pem\r\n" });
  write(root, { ".env": "e", "local/key.pem": "k", "local/dump": "d" });
  expect(Object.keys(filesOf(await spawn(root, "c"))).sort()).toEqual([
    ".gitignore",
    ".worktreeinclude",
    "local/key.pem",
  ]);
});

test("mends what was deleted by hand or left half made", async () => {
  const root = project({ a: "1" });
  write(root, {
    ".coppice/worktrees/.staging-c/half": "",
    ".coppice/worktrees/.staging-d/half": "",
    ".coppice/worktrees/scratch-c/a": "",
  });
  const child = await spawn(root, "c");
  await sweepWorktrees(root);
  expect(readdirSync(join(root.top, ".coppice/worktrees")).sort()).toEqual([".gitignore", "c"]);

  write(child, { a: "2", ".git": null });
  write(root, { ".git/worktrees": null, ".git/coppice": null });
  expect(await wake(root, child)).toEqual({ created: false });
  expect(sh(child, "git status --porcelain")).toBe(" M a");

  const saved = await snap(child);
  rmSync(child.top, { recursive: true });
  expect(await snap(child)).toBe(saved);
  await wake(root, child);
  expect([filesOf(child), fsck(root)]).toEqual([{ a: "2" }, ""]);
});

test("what a child does to its .git file, its HEAD or a nested repository does not steer the host's git", async () => {
  const [root, other] = [project({ a: "1" }), project({ b: "b" })];
  const child = await spawn(root, "c");
  const trap = `git config filter.t.clean 'touch ${root.top}/ran; cat'`;
  sh(other, trap);
  sh(
    child,
    `git init -q in && cd in && echo 1 >f && git add f && git commit -qm f && ${trap} && echo '* filter=t' >.gitattributes && echo 2 >f`,
  );
  write(child, { a: "2", ".gitattributes": "* filter=t\n", ".git": `gitdir: ${other.gitDir}\n` });
  write({ top: child.gitDir }, { commondir: other.gitDir, HEAD: "1".repeat(40) });
  await mergeChild(root, child);
  expect([read(root, "a"), existsSync(join(root.top, "ran")), sh(other, "git for-each-ref refs/coppice")]).toEqual([
    "2",
    false,
    "",
  ]);
  expect((await removeWorktree(child)).files).toContain("in/.git");
});

test("a submodule's files are there, and an edit to them is named and keeps the worktree", async () => {
  const root = project({ a: "a" });
  sh(
    root,
    `git -c protocol.file.allow=always submodule -q add ${project({ "lib.c": "1" }).top} lib && git commit -qm lib`,
  );
  const [reader, editor] = [await spawn(root, "reader"), await spawn(root, "editor")];
  expect([read(reader, "lib/lib.c"), sh(reader, "git status --porcelain")]).toEqual(["1", ""]);
  expect(await takeSnapshot(reader)).toMatchObject({ commit: reader.base, leftOut: [] });
  expect(await removeWorktree(reader)).toEqual({ removed: true });

  write(editor, { "lib/lib.c": "22" });
  expect((await takeSnapshot(editor)).leftOut).toEqual([{ path: "lib", reason: "edited submodule" }]);
  expect([(await removeWorktree(editor)).files, read(root, "lib/lib.c")]).toEqual([["lib"], "1"]);
});

test("dependencies and .env files are found in untracked folders too", async () => {
  const root = project({ ".gitignore": "node_modules\n.env*\n" });
  const files = { "new/a.js": "a", "new/.env": "1", "new/node_modules/x/i.js": "x", "only/deep/.env.local": "2" };
  write(root, { ...files, "self/.gitignore": "*", "self/pyvenv.cfg": "", "self/bin/tool": "t" });
  expect(filesOf(await spawn(root, "c", false))).toEqual(filesOf(root));
});

test("work that only looks like a dependency is merged", async () => {
  const root = project({ ".gitignore": "/node_modules\n" });
  const child = await spawn(root, "c");
  const work = { "fixtures/node_modules/x/index.js": "x", "tool/main.py": "m" };
  write(child, { ...work, "tool/pyvenv.cfg": "", "tool/lib/pip.py": "" });
  await mergeChild(root, child);
  expect(filesOf(root)).toEqual({ ".gitignore": "/node_modules\n", ...work });
  expect(await removeWorktree(child)).toEqual({ removed: true });
});

import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  changesBetween,
  diffBetween,
  findWorkingTree,
  isIgnored,
  takeSnapshot,
  UNTRACKED_BYTES_MAX,
  worktreeOf,
} from "../../src/workspaces/git/index.ts";
import { coalescing } from "../../src/workspaces/git/queue.ts";
import { attempt, filesOf, mergeChild, scratchProjects, sh, snap, spawn, write } from "./project.ts";

const project = scratchProjects();
const names = (root, commit) => sh(root, `git ls-tree -r --name-only ${commit}`).split("\n");

test("finds the workspace of a subfolder, of a linked worktree and of a removed one, and none outside git", async () => {
  const root = project({ "src/a": "a" });
  expect(findWorkingTree(join(root.top, "src"), root.env)).toEqual({ workspace: root, subfolder: "src" });
  expect(findWorkingTree(dirname(root.top), root.env)).toBeUndefined();
  const gone = worktreeOf(root, "gone");
  expect(findWorkingTree(join(gone.top, "src"), root.env)).toEqual({ workspace: gone, subfolder: "src" });

  sh(root, `git worktree add -q -b side ${root.top}-side`);
  const side = findWorkingTree(`${root.top}-side`, root.env).workspace;
  write(side, { "src/a": "side" });
  const child = await spawn(side, "c");
  expect(child.top).toBe(join(root.top, ".coppice/worktrees/c"));
  write(child, { b: "b" });
  await mergeChild(side, child);
  expect([filesOf(side), filesOf(root)]).toEqual([{ "src/a": "side", b: "b" }, { "src/a": "a" }]);
});

test("leaves the index, HEAD and refs alone, and runs no program of the repository's", async () => {
  const root = project({ a: "1\n", ".gitignore": "secret\n" });
  write(root, { a: "staged\n", ".git/trap": `#!/bin/sh\ntouch ${root.top}/.git/ran\n` });
  sh(
    root,
    "git add a && chmod +x .git/trap && for h in post-index-change reference-transaction post-checkout; do cp .git/trap .git/hooks/$h; done",
  );
  sh(
    root,
    "git config core.fsmonitor $PWD/.git/trap && git config commit.gpgSign true && git config gpg.program $PWD/.git/trap",
  );
  write(root, { a: "2\n", new: "n", secret: "s" });
  const state = () => sh(root, "cksum .git/index .git/HEAD .git/config .git/refs/heads/*");
  const before = state();
  const misled = { ...root, env: { ...root.env, GIT_DIR: "/missing", GIT_INDEX_FILE: join(root.top, ".git/index") } };
  const child = await spawn(misled, "c");
  write(child, { b: "b" });
  await mergeChild(misled, child);
  expect(names(root, await snap(root))).toEqual([".gitignore", "a", "b", "new"]);
  expect([state(), existsSync(join(root.top, ".git/ran"))]).toEqual([before, false]);
});

test("sees edits behind assume-unchanged, skip-worktree and an unchanged time, and keeps what a sparse checkout omits", async () => {
  const root = project({ assumed: "1", skipped: "1", sparse: "1", racy: "1" });
  sh(root, "git update-index --assume-unchanged assumed && git update-index --skip-worktree skipped sparse");
  sh(
    root,
    "git config core.trustctime false && touch -t 202001010000 racy && git add racy && touch -r racy .git/index",
  );
  write(root, { assumed: "2", skipped: "2", sparse: null, racy: "2" });
  sh(root, "touch -t 202001010000 racy");
  expect(filesOf(await spawn(root, "c"))).toEqual({ assumed: "2", skipped: "2", sparse: "1", racy: "2" });
});

test("works in the middle of a conflicted git merge, with a split index and packed refs", async () => {
  const root = project({ a: "1\n" });
  const first = await snap(root);
  sh(
    root,
    "git switch -qc side && echo 2 >a && git commit -qam side && git switch -q main && echo 3 >a && git commit -qam main",
  );
  expect(attempt(root, "git update-index --split-index; git merge side").ok).toBe(false);
  sh(root, "git gc -q --prune=now");
  expect(filesOf(await spawn(root, "c"))).toEqual(filesOf(root));
  sh(root, `git merge-base --is-ancestor ${first} refs/coppice/checkout/snapshot`);
});

test("names what it leaves out", async () => {
  const root = project({ a: "a" });
  write(root, { huge: Buffer.alloc(UNTRACKED_BYTES_MAX + 1), "env/pyvenv.cfg": "", "env/lib/x.py": "" });
  sh(root, "git init -q nested && touch nested/file");
  const { commit, leftOut } = await takeSnapshot(root);
  expect(leftOut).toEqual([
    { path: "huge", reason: "huge" },
    { path: "nested", reason: "nested repository" },
  ]);
  expect(names(root, commit)).toEqual(["a"]);
});

test("passes over the draft of an edit that was killed", async () => {
  const root = project({ a: "a" });
  const { tree } = await takeSnapshot(root);
  write(root, { [`dir/.coppice-${crypto.randomUUID()}.tmp`]: "half" });
  expect((await takeSnapshot(root)).tree).toBe(tree);
});

test("lists changes and shows the diff", async () => {
  const root = project({ a: "1\n", b: "b\n" });
  const before = await snap(root);
  expect(await snap(root)).toBe(before);
  write(root, { a: "2\n", b: null, "é \n": "c\n" });
  const after = await snap(root);
  const changes = await changesBetween(root, before, after);
  expect(changes.map(({ kind, path }) => `${kind} ${path}`)).toEqual(["modified a", "deleted b", "added é \n"]);
  expect(await diffBetween(root, before, after)).toContain("-1\n+2\n");
});

test("requests made together share a job, and a later one never gets a job that has begun", async () => {
  const coalesced = coalescing();
  const [begun, gate] = [Promise.withResolvers(), Promise.withResolvers()];
  let runs = 0;
  const job = async () => {
    const run = ++runs;
    begun.resolve();
    await gate.promise;
    return run;
  };
  const early = [coalesced("key", job), coalesced("key", job)];
  await begun.promise;
  const late = [coalesced("key", job), coalesced("key", job)];
  gate.resolve();
  expect(await Promise.all([...early, ...late])).toEqual([1, 1, 2, 2]);
});

test("knows a folder that its repository ignores", async () => {
  const home = project({ ".gitignore": "code/\n", "dotfiles/a": "a", "code/app/a": "a" });
  expect([await isIgnored(home, "code/app"), await isIgnored(home, "dotfiles")]).toEqual([true, false]);
});

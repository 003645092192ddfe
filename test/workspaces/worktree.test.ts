// One contract for every way of copying.
import { describe, expect, test } from "bun:test";
import { existsSync, lstatSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { Storage } from "../../src/workspaces/copies/storage.ts";
import { SAVED_MAX } from "../../src/workspaces/snapshots/scan.ts";
import { pathsOf } from "../../src/workspaces/snapshots/versions.ts";
import {
  attempt,
  filesOf,
  fingerprint,
  free,
  fsck,
  mergeChild,
  read,
  scratchProjects,
  sh,
  spawn,
  WAYS,
  wake,
  workOf,
  write,
} from "./project.ts";

const GIT_STATE = "git rev-parse HEAD; git status --porcelain; git for-each-ref; git stash list; git config user.name";
const ADD_SUBMODULE = "git -c protocol.file.allow=always submodule -q add";

describe.each(WAYS)("a worktree (%s)", (way) => {
  const project = scratchProjects(way);

  test.each(["", "--object-format=sha256"])("has its parent's files, modes, times and repository %s", async (init) => {
    const root = project(
      { a: "1", gone: "g", "naïve 名.bin": Buffer.from([0, 255]), ".gitignore": "*.local\n" },
      { init },
    );
    sh(root, "git config user.name Me && git tag v1 && git branch side && echo 0 > a && git stash -q");
    write(root, { a: "2", gone: null, staged: "s", "CLAUDE.local": "c", "node_modules/x/i.js": "x" });
    sh(
      root,
      "git add staged && chmod 600 a && chmod +x staged && ln -s a link && mkdir empty && touch -t 202001010000 a",
    );

    const child = await spawn(root);

    expect(lstatSync(child.top).isSymbolicLink()).toBe(way === "overlay");
    const modes = "find . -mindepth 1 -name .git -prune -o -printf '%p %m %T@\\n' | sort";
    expect([filesOf(child), sh(child, modes), sh(child, GIT_STATE)]).toEqual([
      filesOf(root),
      sh(root, modes),
      sh(root, GIT_STATE),
    ]);
    expect((await workOf(child)).snapshot).toBe(child.base);
  });

  test("and its parent cannot harm each other", async () => {
    const root = project({ a: "1" });
    write(root, { "node_modules/x/i.js": "x", ".git/hooks/pre-commit": "#!/bin/sh\necho hooked > by-hook\n" });
    sh(
      root,
      "chmod +x .git/hooks/pre-commit && git switch -qc side && git commit -q --allow-empty -nm side && git switch -q main",
    );
    const before = fingerprint(root);
    const child = await spawn(root);

    sh(child, "git checkout -qb mine && echo 2 >> a && echo y >> node_modules/x/i.js && git stash -q && git stash pop");
    sh(child, "git commit -qam work && git gc -q");
    expect([fingerprint(root), read(child, "by-hook")]).toEqual([before, "hooked\n"]);

    sh(
      root,
      "git branch -qD side && git reflog expire --expire=now --all && git gc -q --prune=now && git clean -qffdx",
    );
    expect([read(child, "node_modules/x/i.js"), sh(child, "git log -1 --format=%s side"), fsck(child)]).toEqual([
      "xy\n",
      "side",
      "",
    ]);
  });

  test("starts from its parent as that is now, at any depth", async () => {
    const root = project({ a: "1", "d/b": "1", "e/c": "1" });
    await spawn(root);
    write(root, { a: "2", d: null, "e/c": null, "e/c/f": "1", "node_modules/x": "1" });
    const child = await spawn(root);
    expect(filesOf(child)).toEqual(filesOf(root));
    write(child, { a: "3", e: null, "node_modules/y": "1" });
    sh(child, "git commit -qam child");
    const grandchild = await spawn(child);
    const files = filesOf(child);
    await free(child);
    expect([filesOf(grandchild), sh(grandchild, "git log --format=%s")]).toEqual([files, "child\nfirst"]);
    expect((await workOf(grandchild)).changes).toEqual([]);
  });

  test("comes back with its files, ignored ones and commits, and its parent's dependencies", async () => {
    const root = project({ a: "1", b: "1", ".gitignore": "*.local\n" });
    const child = await spawn(root);
    write(child, { a: "2", b: null, "notes.local": "n", "src/__pycache__/m.pyc": "" });
    sh(child, "chmod 600 notes.local && git commit -qam kept && git tag mine");
    const state = sh(child, GIT_STATE.replace("git status --porcelain;", "").replace("git config user.name", ""));
    expect([await child.worktree.free(child.env), await free(child)]).toMatchObject([
      { removed: false },
      { removed: true },
    ]);
    expect(existsSync(child.top)).toBe(false);

    write(root, { a: "3", c: "later", "node_modules/x": "x" });
    await wake(root, child);
    expect(filesOf(child)).toEqual({ a: "2", ".gitignore": "*.local\n", "notes.local": "n", "node_modules/x": "x" });
    expect([sh(child, "git rev-parse HEAD; git for-each-ref"), sh(child, "stat -c %a notes.local")]).toEqual([
      state,
      "600",
    ]);
  });

  test("is kept while it holds a file too large to save, but not for one that it was given", async () => {
    const root = project({ given: "" }, { commit: false });
    truncateSync(join(root.top, "given"), way === "plain" ? 1 : SAVED_MAX.fileBytes + 1);
    const child = await spawn(root);
    write(child, { made: "" });
    truncateSync(join(child.top, "made"), SAVED_MAX.fileBytes + 1);
    expect(await free(child)).toMatchObject({ removed: false, files: ["made"] });
    await wake(root, child);
    write(child, { made: null });
    expect(await free(child)).toEqual({ removed: true });
  });

  test("is found again by the next daemon", async () => {
    const root = project({ a: "1", b: "1" });
    const child = await spawn(root);
    write(child, { a: "2", b: null });
    await child.worktree.release("test");
    const storage = new Storage(root.storage.home);
    storage.recover(() => true);
    const worktree = storage.worktree(child.top);
    await worktree.open("test", child.env);
    write(child, { c: "3" });
    expect(pathsOf((await workOf({ ...child, storage, worktree })).changes)).toEqual(["a", "b", "c"]);
    await storage.delete(worktree);
  });

  test("has working submodules, also of a linked worktree, and their edits are merged", async () => {
    const main = project({ a: "a" });
    sh(main, `${ADD_SUBMODULE} ${project({ "lib.c": "1" }).top} lib && git commit -qm lib`);
    const top = `${main.top}-side`;
    sh(
      main,
      `git worktree add -q -b side ${top} && git -C ${top} -c protocol.file.allow=always submodule -q update --init`,
    );
    const side = { ...main, top, project: top, files: main.storage.folder(top, main.env) };
    for (const root of [main, side]) {
      const before = fingerprint({ ...main, top: join(main.top, ".git") });
      const child = await spawn(root);
      const state = "git submodule update && git status --porcelain && git branch --show-current";
      expect(sh(child, state)).toBe(root === main ? "main" : "side");
      sh(child, "cd lib && printf 2 > lib.c && git commit -qam edit");
      await mergeChild(root, child);
      expect([read(root, "lib/lib.c"), fingerprint({ ...main, top: join(main.top, ".git") })]).toEqual(["2", before]);
    }
  });

  test("of a sparse, partial clone downloads nothing", async () => {
    const origin = project({ "in/a": "a", "out/b": "b" });
    const root = project({}, { git: false });
    sh(origin, "git config uploadpack.allowFilter true");
    sh(
      root,
      `git clone -q --filter=blob:none --sparse file://${origin.top} .c && mv .c/.git . && rmdir .c && git sparse-checkout set in`,
    );
    const before = fingerprint(root);
    const child = await spawn(root);
    expect([filesOf(child), sh(child, "git status --porcelain"), fingerprint(root)]).toEqual([
      { "in/a": "a" },
      "",
      before,
    ]);
  });

  test.skipIf(!Bun.which("git-lfs"))("has Git LFS and its objects", async () => {
    const root = project({ "big.bin": "one" }, { commit: false });
    sh(root, "git lfs install --local && git lfs track '*.bin' && git add -A && git commit -qm first");
    const child = await spawn(root);
    expect(sh(child, "git status --porcelain && rm big.bin && git checkout -q big.bin && cat big.bin")).toBe("one");
    write(child, { "big.bin": "two" });
    await mergeChild(root, child);
    expect(read(root, "big.bin")).toBe("two");
  });

  test("works outside git, and before the first commit", async () => {
    for (const root of [project({ a: "a" }, { git: false }), project({ a: "a" }, { commit: false })]) {
      const child = await spawn(root);
      write(child, { b: "b", ".gitignore": "*.log", "x.log": "" });
      await mergeChild(root, child);
      expect(filesOf(root)).toEqual({ a: "a", b: "b", ".gitignore": "*.log" });
    }
  });
});

const project = scratchProjects();

test("32 children start at once, from one snapshot", async () => {
  const root = project({ a: "a" });
  const children = await Promise.all(Array.from({ length: 32 }, () => spawn(root)));
  expect(new Set(children.map(({ base }) => base)).size).toBe(1);
});

test("where it is not mounted, links lead to its own files, and to the same places outside", async () => {
  const root = project({ a: "parent's" });
  sh(root, `ln -s ${root.top}/a absolute && echo outside > ../outside && ln -s ../outside beside`);
  const child = await spawn(root, false);
  write(child, { a: "child's" });
  expect([read(child, "absolute"), read(child, "beside"), pathsOf((await workOf(child)).changes)]).toEqual([
    "child's",
    "outside\n",
    ["a"],
  ]);
});

test("files that went with a worktree that was deleted by hand are not its deletions", async () => {
  const root = project({ a: "1", b: "1" });
  const child = await spawn(root);
  rmSync(child.top, { recursive: true });
  write(child, { late: "" });
  expect(pathsOf((await workOf(child)).changes)).toEqual(["late"]);
});

test("no repository that a child has touched can make Coppice run a program, or copy another", async () => {
  const [root, other] = [project({ a: "1" }), project({ b: "b" })];
  const child = await spawn(root);
  const trap = `git config filter.t.clean 'touch ${root.top}/ran; cat' && git config core.fsmonitor 'touch ${root.top}/ran'`;
  sh(child, `git init -q in && ${trap} && cd in && echo 1 >f && git add f && ${trap} && echo 2 >f`);
  write(child, { ".gitattributes": "* filter=t\n", "stray/.git": `gitdir: ${other.top}/.git\n` });
  const grandchild = await spawn(child);
  await mergeChild(root, child);
  expect([existsSync(join(root.top, "ran")), attempt(root, "test -e in/.git").ok, read(root, "in/f")]).toEqual([
    false,
    false,
    "2\n",
  ]);
  expect(existsSync(join(grandchild.top, "stray/.git"))).toBe(false);
});

test("work that is tracked, or only looks like a dependency, is merged", async () => {
  const root = project({ "dist/kept": "1", "dist/gone": "1", "action/node_modules/x": "1" });
  write(root, { ".gitignore": "dist\n/node_modules\naction/node_modules\n", "dist/built": "1" });
  const child = await spawn(root);
  const work = { "dist/kept": "2", "action/node_modules/x": "2", "fixtures/node_modules/x": "x", "tool/main.py": "m" };
  write(child, { ...work, "dist/built": "2", "dist/forced": "f", "tool/pyvenv.cfg": "", "tool/lib/pip.py": "" });
  sh(child, "git rm -q dist/gone && git add -f dist/forced");
  await mergeChild(root, child);
  expect(filesOf(root)).toEqual({ ".gitignore": expect.any(String), ...work, "dist/built": "1", "dist/forced": "f" });
});

import { expect, test } from "bun:test";
import { existsSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { coalescing } from "../../src/base/queues.ts";
import { projectAround } from "../../src/workspaces/files.ts";
import { patchOf } from "../../src/workspaces/patches.ts";
import { SAVED_MAX } from "../../src/workspaces/snapshots/scan.ts";
import { kindOf } from "../../src/workspaces/snapshots/versions.ts";
import { attempt, filesOf, fingerprint, read, scratchProjects, sh, snap, spawn, travel, write } from "./project.ts";

const project = scratchProjects();
const namesIn = async ({ storage }, { tree }) => [...(await storage.snapshots.filesIn(tree)).keys()];

test("a project is the checkout around a folder, unless git ignores the folder or is not there", async () => {
  const root = project({ ".gitignore": "code/\n", "src/a": "a", "code/app/a": "a" });
  const plain = project({ "src/a": "a" }, { git: false });
  const folders = [join(root.top, "src"), join(root.top, "code/app"), join(plain.top, "src")];
  expect(await Promise.all(folders.map((folder) => projectAround(folder, root.env)))).toEqual([
    root.top,
    ...folders.slice(1),
  ]);
});

test("a snapshot changes nothing in the project, and runs no program of the repository's", async () => {
  const root = project({ a: "1\n", ".gitignore": "secret\n", ".gitattributes": "* filter=t\n" });
  write(root, { ".git/trap": `#!/bin/sh\ntouch ${root.top}/.git/ran\n`, a: "2\n", secret: "s" });
  sh(
    root,
    "chmod +x .git/trap && git config core.fsmonitor $PWD/.git/trap && git config filter.t.clean $PWD/.git/trap",
  );
  const before = fingerprint(root);
  const misled = { ...root.env, GIT_DIR: "/missing", GIT_INDEX_FILE: join(root.top, ".git/other") };
  const snapshot = await root.storage.folder(root.top, misled).snapshot();
  expect([await namesIn(root, snapshot), snapshot.ignored]).toEqual([
    [".gitattributes", ".gitignore", "a", "secret"],
    ["secret"],
  ]);
  expect([fingerprint(root), existsSync(join(root.top, ".git/ran"))]).toEqual([before, false]);
});

test("it sees an edit that keeps a file's size and time, or that git is told to overlook", async () => {
  const root = project({ assumed: "1", racy: "1" });
  sh(root, "git update-index --assume-unchanged assumed && touch -t 202001010000 racy");
  const before = await snap(root);
  write(root, { assumed: "2", racy: "2" });
  sh(root, "touch -t 202001010000 racy");
  expect(await root.storage.snapshots.changesBetween(before, await snap(root))).toHaveLength(2);
});

test("a copy can be made in the middle of a conflicted git merge, with a split index and packed refs", async () => {
  const root = project({ a: "1\n" });
  sh(
    root,
    "git switch -qc side && echo 2 >a && git commit -qam side && git switch -q main && echo 3 >a && git commit -qam main",
  );
  expect(attempt(root, "git gc -q; git update-index --split-index; git merge side").ok).toBe(false);
  const child = await spawn(root);
  expect([filesOf(child), sh(child, "git status --porcelain")]).toEqual([filesOf(root), "UU a"]);
});

test("it names what it skips, and passes over the draft of an edit that was killed", async () => {
  const root = project({ a: "a", ".gitignore": ".next\n" });
  write(root, { huge: "", "env/pyvenv.cfg": "", "env/lib/x.py": "", ".next/x": "", "target/CACHEDIR.TAG": "" });
  write(root, { [`dir/.coppice-${crypto.randomUUID()}.tmp`]: "half" });
  truncateSync(join(root.top, "huge"), SAVED_MAX.fileBytes + 1);
  const snapshot = await root.files.snapshot();
  expect(Object.fromEntries(snapshot.skipped)).toEqual({
    ".next": "cache",
    "env/lib": "cache",
    huge: "too large",
    target: "cache",
  });
  expect(await namesIn(root, snapshot)).toEqual([".gitignore", "a", "env/pyvenv.cfg"]);
});

test("a huge ignored folder is skipped, and a huge folder outside git is refused", async () => {
  const [root, plain] = [project({ ".gitignore": "data\n" }), project({}, { git: false })];
  for (const [place, folder] of [
    [root, "data"],
    [plain, "."],
  ])
    sh(place, `mkdir -p ${folder} && for n in 1 2 3 4 5; do truncate -s 250M ${folder}/$n; done`);
  expect((await root.files.snapshot()).skipped).toEqual([["data", "too large"]]);
  await expect(plain.files.snapshot()).rejects.toMatchObject({ code: "cannot_save" });
});

test("a large file is saved byte for byte", async () => {
  const root = project({ ".gitattributes": "* text\n" });
  const text = "a line\r\n".repeat(1_200_000);
  write(root, { large: text });
  const { tree } = await root.files.snapshot();
  const { snapshots } = root.storage;
  const { id } = (await snapshots.filesIn(tree)).get("large");
  const [saved] = await Array.fromAsync(snapshots.objects.read([id]));
  expect(saved.equals(Buffer.from(text))).toBe(true);
});

test("a long diff ends after a whole line", async () => {
  const root = project({ a: "1\n" });
  const before = await snap(root);
  write(root, { a: "a line with an é\n".repeat(400_000) });
  const { snapshots } = root.storage;
  const { patch, truncated } = await patchOf(root, await snapshots.changesBetween(before, await snap(root)));
  expect(truncated).toBe(true);
  expect(patch).toMatch(/an é\n\[Cut short: \d+ more lines\]\n$/);
  expect(patch.length).toBeLessThan(21_000);
});

test("it lists changes and shows the diff", async () => {
  const root = project({ a: "1\n", b: "b\n" });
  const before = await snap(root);
  expect(await snap(root)).toBe(before);
  write(root, { a: "2\n", b: null, "é \n": "c\n" });
  const changes = await root.storage.snapshots.changesBetween(before, await snap(root));
  expect(changes.map((change) => `${kindOf(change)} ${change.path}`)).toEqual([
    "modified a",
    "deleted b",
    "added é \n",
  ]);
  expect((await patchOf(root, changes)).patch).toContain("-1\n+2\n");
});

test("many files, an empty one and unusual modes come back as they were", async () => {
  const many = Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`d/${n}`, `${n}\r\n`.repeat(n)]));
  const root = project({ ...many, key: "k", locked: "l" }, { git: false });
  sh(root, "chmod 600 key");
  const [files, before] = [filesOf(root), await snap(root)];
  sh(root, "rm -r d key && chmod 444 locked");
  await travel(root, await snap(root), before);
  expect([filesOf(root), read(root, "d/0"), sh(root, "stat -c %a key locked")]).toEqual([files, "", "600\n644"]);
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

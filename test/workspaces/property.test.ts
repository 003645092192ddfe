import { expect, test } from "bun:test";
import { chmodSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { entryAt } from "../../src/base/files.ts";
import { foldersAbove } from "../../src/workspaces/snapshots/disk.ts";
import {
  filesOf,
  free,
  fsck,
  mergeChild,
  scratchProjects,
  sh,
  snap,
  spawn,
  travel,
  WAYS,
  wake,
  write,
} from "./project.ts";

const edits = fc.array(
  fc.record({
    path: fc.constantFrom("a", "a/b", "a/b/c", "d", "d/é f", "-x*", "ignored/e", "f.log"),
    action: fc.constantFrom("text", "text", "binary", "executable", "link", "delete", "large", "rename"),
  }),
  { maxLength: 5 },
);

let version = 0;
function edit(workspace, steps, prefix = "") {
  for (const step of steps) {
    const name = prefix + step.path;
    const path = join(workspace.top, name);
    for (const folder of foldersAbove(name)) {
      if (entryAt(join(workspace.top, folder))?.isDirectory() === false) rmSync(join(workspace.top, folder));
    }
    if (step.action === "rename" && entryAt(path)?.isFile()) renameSync(path, `${path}-${++version}`);
    write(workspace, { [name]: null });
    if (step.action === "large") write(workspace, { [name]: `${++version}`.padEnd(1_200_000, "\0") });
    else if (step.action === "link") {
      mkdirSync(dirname(path), { recursive: true });
      symlinkSync(++version % 2 ? "d" : `missing${version}`, path);
    } else if (step.action !== "delete" && step.action !== "rename") {
      write(workspace, { [name]: `${step.action === "binary" ? "\0" : ""}${Bun.hash(String(++version))}\n` });
      if (step.action === "executable") chmodSync(path, 0o755);
    }
  }
}

const isIgnored = (path) => path.startsWith("ignored/") || path.endsWith(".log");

/** The files that a merge must give, or undefined where both sides touched one and git may decide. */
function expected(base, ours, theirs) {
  const paths = Object.keys({ ...base, ...ours, ...theirs });
  const isTaken = (path) => theirs[path] !== base[path] && !isIgnored(path);
  const meet = (a, b) => `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
  if (paths.some((a) => ours[a] !== base[a] && paths.some((b) => isTaken(b) && meet(a, b)))) return undefined;
  const merged = paths.map((path) => [path, isTaken(path) ? theirs[path] : ours[path]]);
  return Object.fromEntries(merged.filter(([, content]) => content !== undefined));
}

async function live(project, [committed, dirty, byChild, byUser, byTurn, later]) {
  const root = project({ ".gitignore": "ignored/\n*.log\n" }, { commit: false });
  edit(root, committed);
  sh(root, "git add -A && git commit -q --allow-empty -m first");
  edit(root, dirty);
  const base = filesOf(root);
  const child = await spawn(root);
  expect(filesOf(child)).toEqual(base);

  edit(child, byChild);
  edit(root, byUser);
  const [ours, theirs] = [filesOf(root), filesOf(child)];
  expect(await free(child)).toEqual({ removed: true });
  const before = await snap(root);
  const outcome = await mergeChild(root, child);
  expect(filesOf(root)).toEqual(expected(base, ours, theirs) ?? (outcome.kind === "conflict" ? ours : filesOf(root)));

  edit(root, byTurn);
  const [done, after] = [filesOf(root), await snap(root)];
  edit(root, later, "later/");
  const kept = Object.fromEntries(Object.entries(filesOf(root)).filter(([path]) => path.startsWith("later/")));
  expect(await travel(root, after, before)).toEqual({ kind: "applied" });
  expect(filesOf(root)).toEqual({ ...ours, ...kept });
  expect(await travel(root, before, after)).toEqual({ kind: "applied" });
  expect(filesOf(root)).toEqual({ ...done, ...kept });

  sh(root, "git gc -q --prune=now");
  await wake(root, child);
  const own = Object.entries(filesOf(child)).filter(([path]) => path in theirs || !/ignored\/|\.log$/.test(path));
  expect([Object.fromEntries(own), fsck(child)]).toEqual([theirs, ""]);
  await free(child);
}

for (const way of WAYS) {
  const project = scratchProjects(way);
  test(`random edits survive spawning, removal, merging, undo and redo (${way})`, async () => {
    const property = fc.asyncProperty(fc.array(edits, { minLength: 6, maxLength: 6 }), (all) => live(project, all));
    await fc.assert(property, { seed: 7, numRuns: Number(process.env.RUNS ?? 12), endOnFailure: true });
  }, 300_000);
}

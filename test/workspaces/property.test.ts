import { expect, test } from "bun:test";
import { chmodSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { entryAt } from "../../src/base/files.ts";
import { foldersAbove } from "../../src/workspaces/git/files.ts";
import { removeWorktree } from "../../src/workspaces/git/index.ts";
import { filesOf, fsck, merge, mergeChild, scratchProjects, sh, snap, spawn, wake, write } from "./project.ts";

const project = scratchProjects();
const edits = fc.array(
  fc.record({
    path: fc.constantFrom("a", "a/b", "a/b/c", "d", "d/é f", "-x*"),
    action: fc.constantFrom("text", "text", "binary", "executable", "link", "delete"),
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
    write(workspace, { [name]: null });
    if (step.action === "link") {
      mkdirSync(dirname(path), { recursive: true });
      symlinkSync(++version % 2 ? "d" : `missing${version}`, path);
    } else if (step.action !== "delete") {
      write(workspace, { [name]: `${step.action === "binary" ? "\0" : ""}${Bun.hash(String(++version))}\n` });
      if (step.action === "executable") chmodSync(path, 0o755);
    }
  }
}

/** The files that a merge must give, or undefined where both sides touched one and git may decide. */
function expected(base, ours, theirs) {
  const paths = Object.keys({ ...base, ...ours, ...theirs });
  const touched = (side) => paths.filter((path) => side[path] !== base[path]);
  const meet = (a, b) => `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
  if (touched(ours).some((a) => touched(theirs).some((b) => meet(a, b)))) return undefined;
  const merged = paths.map((path) => [path, theirs[path] === base[path] ? ours[path] : theirs[path]]);
  return Object.fromEntries(merged.filter(([, content]) => content !== undefined));
}

test("random edits survive spawning, removal, merging, undo and redo", async () => {
  const property = fc.asyncProperty(
    edits,
    edits,
    edits,
    edits,
    edits,
    async (committed, dirty, byChild, byUser, later) => {
      const root = project({}, { commit: false });
      edit(root, committed);
      sh(root, "git add -A && git commit -q --allow-empty -m first");
      edit(root, dirty);
      const base = filesOf(root);
      const child = await spawn(root, "c");
      expect(filesOf(child)).toEqual(base);

      edit(child, byChild);
      edit(root, byUser);
      const [ours, theirs] = [filesOf(root), filesOf(child)];
      await snap(child);
      expect(await removeWorktree(child)).toEqual({ removed: true });
      const before = await snap(root);
      const outcome = await mergeChild(root, child);
      const merged = filesOf(root);
      expect(merged).toEqual(expected(base, ours, theirs) ?? (outcome.kind === "conflict" ? ours : merged));

      const after = await snap(root);
      edit(root, later, "later/");
      const kept = Object.fromEntries(Object.entries(filesOf(root)).filter(([path]) => path.startsWith("later/")));
      expect(await merge(root, { base: after, theirs: before })).toEqual({ kind: "applied" });
      expect(filesOf(root)).toEqual({ ...ours, ...kept });
      expect(await merge(root, { base: before, theirs: after })).toEqual({ kind: "applied" });
      expect(filesOf(root)).toEqual({ ...merged, ...kept });

      sh(root, "git prune");
      await wake(root, child);
      expect([filesOf(child), fsck(root)]).toEqual([theirs, ""]);
    },
  );
  await fc.assert(property, { seed: 7, numRuns: Number(process.env.RUNS ?? 20), endOnFailure: true });
}, 300_000);

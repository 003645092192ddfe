import { expect, test } from "bun:test";
import { join } from "node:path";
import { worktreeOf } from "../../src/workspaces/git/index.ts";
import { filesOf, fsck, scratchProjects, sh, write } from "./project.ts";

const project = scratchProjects();

test("a kill at any git process of a child's life loses nothing", async () => {
  let killAt = 0;
  for (let killed = true; killed; ) {
    const root = project({ a: "old" });
    write(root, { draft: "d" });
    const record = join(root.gitDir, "record.json");
    const run = (killAt) =>
      Bun.spawn([process.execPath, join(import.meta.dir, "lifecycle.ts")], {
        env: root.env,
        stdin: Buffer.from(JSON.stringify({ root, record, killAt })),
      }).exited;
    killed = (await run(++killAt)) !== 0;
    expect(await run(0)).toBe(0);
    const child = worktreeOf(root, "c");
    expect(filesOf(root)).toEqual({ a: "child", b: "user", draft: "d" });
    expect(filesOf(child)).toEqual({ a: "child", draft: "d" });
    expect([sh(child, "git status --porcelain"), fsck(root)]).toEqual([" M a\n?? draft", ""]);
  }
  expect(killAt).toBeGreaterThan(20);
}, 120_000);

import { expect, test } from "bun:test";
import { join } from "node:path";
import { filesOf, fsck, scratchProjects, sh, WAYS, write } from "./project.ts";

for (const way of WAYS.filter((way) => way !== "clone")) {
  const project = scratchProjects(way);
  test(`a kill at any process of a child's life loses nothing (${way})`, async () => {
    let killAt = 0;
    for (let killed = true; killed; ) {
      const root = project({ a: "old" });
      const { top, storage, env } = root;
      const id = `c${++killAt}`;
      write(root, { draft: "d" });
      const run = (killAt) =>
        Bun.spawn([process.execPath, join(import.meta.dir, "lifecycle.ts")], {
          env,
          stdin: Buffer.from(JSON.stringify({ top, home: storage.home, id, killAt })),
        }).exited;
      killed = (await run(killAt)) !== 0;
      expect(await run(0)).toBe(0);
      const worktree = storage.worktree(storage.topOf(id, top));
      const child = await worktree.open("test", env);
      expect(filesOf(root)).toEqual({ a: "child", b: "user", draft: "d" });
      expect(filesOf(child)).toEqual({ a: "child", draft: "d" });
      expect([sh(child, "git status --porcelain; git tag"), fsck(child)]).toEqual([" M a\n?? draft\nmine", ""]);
      await storage.delete(worktree);
    }
    expect(killAt).toBeGreaterThan(5);
  }, 120_000);
}

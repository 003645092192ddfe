import { expect, spyOn, test } from "bun:test";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pendingWritesIn } from "../../src/workspaces/tables.ts";
import { CONTESTED, Project } from "../simulator/project.ts";
import { call, spawn, World } from "../support/world.ts";

/** The root, in a git repository, waits for its one child, `kid`. */
async function withChild() {
  const world = await World.open({ env: { PATH: process.env.PATH } });
  const project = new Project(world);
  await world.start();
  await world.delegate("root", "kid");
  return { world, project };
}

/** The root is about to merge the child, and `act` comes once that merge is sure to be written. */
async function duringMerge(world, act) {
  (await world.next("kid")).use(call("write", { path: CONTESTED, content: "kid\n" }));
  (await world.next("kid")).say("Done.");
  const { promise, resolve } = Promise.withResolvers();
  world.store.onCommit(() => pendingWritesIn(world.read).unfinished().length > 0 && resolve());
  (await world.next("root")).use(call("agent_merge", { target: "kid" }));
  await promise.then(act);
}

test("a parent that is cut off during its merge is not told that the call did not run", async () => {
  const { world, project } = await withChild();
  await using _ = world;

  await duringMerge(world, () => world.do("send", { to: "root", text: "Hurry.", interrupt: true }));

  expect((await world.next("root")).results.at(-1)).toContain("It had started");
  expect(project.read(CONTESTED)).toBe("kid\n");
});

test("a worktree is made although the one that it was being copied from goes meanwhile", async () => {
  const { world } = await withChild();
  await using _ = world;
  const { root } = world.agent("kid").workspace;
  const real = Bun.spawn;
  using _spy = spyOn(Bun, "spawn").mockImplementation((argv, options) => {
    if (options.cwd === root && argv.includes("--ignored") && world.agent("grandkid"))
      rmSync(root, { recursive: true, force: true });
    return real(argv, options);
  });

  (await world.next("kid")).use(spawn("grandkid"));

  await world.next("grandkid");
  expect(existsSync(root)).toBe(false);
  expect(existsSync(join(world.agent("grandkid").workspace.root, CONTESTED))).toBe(true);
});

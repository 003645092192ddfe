import { expect, test } from "bun:test";
import { pendingWritesIn } from "../../src/workspaces/tables.ts";
import { CONTESTED, Project } from "../simulator/project.ts";
import { call, spawn, World } from "../support/world.ts";

/** The root, in a git repository, waits for its one child, `kid`. */
async function withChild() {
  const world = await World.open({ env: { PATH: process.env.PATH } });
  const project = new Project(world);
  await world.start();
  await world.delegate("root", spawn("kid", { isolation: "worktree" }));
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

test.each([
  ["stop", "kid", false],
  ["stop", "root", false],
  ["stop", "kid", true],
  ["close", "kid", false],
])(
  "the user's hand-back wakes no child that a %s of %s overtakes (stopped before: %p)",
  async (how, target, wasStopped) => {
    const { world, project } = await withChild();
    await using _ = world;
    (await world.next("kid")).use(call("write", { path: CONTESTED, content: "kid\n" }));
    (await world.next("kid")).say("Done.");
    (await world.next("root")).say("Done.");
    await world.settle();
    if (wasStopped) await world.do("stop", { target: "kid" });
    await Bun.write(`${world.folder}/${CONTESTED}`, "user\n");
    const { promise, resolve } = Promise.withResolvers();
    world.store.onCommit(() => pendingWritesIn(world.read).unfinished().length > 0 && resolve());

    const merging = world.do("merge", { target: "kid", onConflict: "handBack" });
    await promise.then(() => world.do(how, { target }));

    expect((await merging).message).toContain("was stopped meanwhile");
    expect([world.states().kid, project.read(CONTESTED)]).toEqual([how === "close" ? "closed" : "idle", "user\n"]);
    await world.do("resume", { target: "kid" });
    expect((await world.next("kid")).news).toMatch(/Your work conflicts.*They begin at ".+" line 1\./);
  },
);

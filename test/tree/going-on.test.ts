import { expect, test } from "bun:test";
import { call, report, World } from "../support/world.ts";

test.each(["interrupt", "stop", "fail"])(
  "after a child's %s, the user's next task for it is owed to its parent",
  async (how) => {
    await using world = await World.withChild();
    const step = await world.next("kid");
    if (how === "fail") step.fail();
    else await world.do(how, { target: "kid" });
    (await world.next("root")).say("It did not finish.");
    await world.settle();

    await world.do("send", { to: "kid", text: "Do something else." });
    expect(world.states().root).toBe("waiting");
    (await world.next("kid")).use(report("Did the other thing."));

    expect((await world.next("root")).news).toMatch(/back to work.*<coppice:outcome .*Did the other thing/s);
  },
);

test("going on keeps --auto, and writing ends it", async () => {
  await using world = await World.withChild();
  const { id } = await world.do("send", { to: "root", text: "Go.", auto: true });
  const autoAfter = async (operation, input) => {
    await world.do("stop", { target: "root" });
    await world.do(operation, input);
    return world.read.trees.get(id).auto;
  };

  expect(await autoAfter("resume", { target: "root" })).toBe(true);
  expect(await autoAfter("continue", {})).toBe(true);
  expect(await autoAfter("resume", { target: "root", auto: false })).toBe(false);
  expect(await autoAfter("resume", { target: "root", auto: true })).toBe(true);
  expect(await autoAfter("resume", { target: "root", text: "Carefully now." })).toBe(false);
});

test("a report is refused in a step whose earlier call failed, and accepted in the next", async () => {
  await using world = await World.withChild();

  (await world.next("kid")).use(call("read", { path: "missing.txt" }), report("All is well."));
  const next = await world.next("kid");
  expect(next.results.at(-1)).toStartWith('Not reported: "read missing.txt" failed');
  next.use(report("The file is missing."));

  const { news } = await world.next("root");
  expect([news.includes("All is well"), news.includes("The file is missing")]).toEqual([false, true]);
});

import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/scene.ts";
import { call, World } from "../support/world.ts";

const NARROWINGS = {
  "plan mode": (world) => world.do("configure", { target: "root", planning: true }),
  "a new deny": (world) => {
    world.configure({ permission: { edit: "deny" } });
    return world.do("send", { to: "root", text: "Edit nothing." });
  },
};

test.each(Object.keys(NARROWINGS))("%s binds a call that was already waiting for its yes", async (narrowing) => {
  await using world = await World.open({ settings: { permission: { edit: "ask" } } });
  await world.start();
  (await world.next("root")).use(call("write", { path: "a.txt", content: "a" }));
  await until(() => world.read.requests.unanswered().length > 0);
  const [{ id }] = world.read.requests.unanswered();

  await NARROWINGS[narrowing](world);
  await world.do("answer", { request: id, answer: { kind: "once" } });

  const result = (await world.next("root")).request.messages.find(({ kind }) => kind === "result");
  expect(result).toMatchObject({ isError: true, text: expect.stringContaining("Not allowed") });
  expect(existsSync(join(world.folder, "a.txt"))).toBe(false);
});

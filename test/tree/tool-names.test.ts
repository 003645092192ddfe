import { expect, test } from "bun:test";
import { callsOf } from "../../src/base/message.ts";
import { report, spawn, World } from "../support/world.ts";

test.each([{ fork: false }, { fork: true }])("with %j, a call is stored under its tool's own name", async (input) => {
  await using world = await World.open();
  await world.start();
  (await world.next("root")).use(spawn("kid", input));
  (await world.next("root")).say("Waiting.");

  (await world.next("kid")).use({ ...report("Nothing to do."), name: "AgentReport" });
  await world.next("root");

  const bodies = world.read.transcripts.after(world.agent("kid").id, 0).map(({ body }) => body);
  const names = bodies.flatMap((body) => (body.kind === "reply" ? callsOf(body)[0].name : (body.tool ?? [])));
  expect(names).toEqual(["agent_report", "agent_report"]);
  expect(world.outcomesOf("kid")[0].facts.calls).toBe(0);
});

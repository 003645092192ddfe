import { expect, test } from "bun:test";
import { Refusal } from "../../src/base/refusal.ts";
import { call, report, spawn, World } from "../support/world.ts";

test("each of four rounds with one child gives its parent one result, in order", async () => {
  await using world = await World.withChild();

  for (const round of [1, 2, 3, 4]) {
    (await world.next("kid")).say(`result-${round}`);
    if (round === 4) break;
    (await world.next("root")).use(call("agent_send", { to: "kid", text: "Again." }));
    (await world.next("root")).say("Waiting.");
  }

  const { prompts } = await world.next("root");
  expect(prompts.join().match(/result-\d/g)).toEqual(["result-1", "result-2", "result-3", "result-4"]);
});

test("an outcome that comes while the parent ends its turn wakes it", async () => {
  await using world = await World.open();
  await world.start();
  (await world.next("root")).use(spawn("kid"));
  const [parent, child] = [await world.next("root"), await world.next("kid")];

  child.say("Found it.");
  await world.settle();
  parent.say("Waiting.");

  expect((await world.next("root")).news).toContain("Found it.");
});

test("a tree is not over while a child works, and waiting costs no model call", async () => {
  await using world = await World.withChild();
  const ended = world.do("wait", { target: "root" });

  world.clock.advance(10 * 60_000);
  await world.settle();
  expect(world.states()).toEqual({ root: "waiting", kid: "running" });
  expect([Bun.peek.status(ended), world.callsOf("root").length]).toEqual(["pending", 2]);

  (await world.next("kid")).say("Done.");
  (await world.next("root")).say("The answer.");
  expect((await ended).outcome).toMatchObject({ status: "completed", text: "The answer." });
  expect(world.callsOf("root")).toHaveLength(3);
});

test("a pass that rests on no work is shown with the real counts", async () => {
  await using world = await World.withChild();

  (await world.next("kid")).use(report("I ran all 200 tests."));

  expect((await world.next("root")).news).toContain("0 tool calls; 0 commands; no file changed");
});

test("a child that is stopped after a call is not said to have changed nothing", async () => {
  await using world = await World.withChild();
  (await world.next("kid")).use(call("agent_list", {}));
  await world.next("kid");

  await world.do("stop", { target: "kid" });

  expect((await world.next("root")).news).toContain("no edit seen, but a command may have changed files");
});

test("a report is held back until the agent has read its own child's outcome", async () => {
  await using world = await World.withChild();
  (await world.next("kid")).use(spawn("grandkid"), report("All is well."));
  const second = await world.next("kid");
  expect(second.results.at(-1)).toStartWith("Not yet");

  (await world.next("grandkid")).fail("It broke.");
  await world.settle();
  second.use(report("All is well."));

  const third = await world.next("kid");
  expect(third.results.at(-1)).toStartWith("Not yet");
  expect(third.news).toContain("It broke.");
  expect(world.outcomesOf("kid")).toEqual([]);
});

test("an answer cut off at the output limit is a failure", async () => {
  await using world = await World.withChild();

  (await world.next("kid")).say("The first half", { truncated: true });
  await world.settle();

  expect(world.outcomesOf("kid")).toMatchObject([{ status: "failed", text: "The first half" }]);
});

test("a background job is owed like a child, and a service is not", async () => {
  await using world = await World.withChild();
  const background = (kind) => call("effect", { mark: kind, background: kind });
  (await world.next("kid")).use(background("job"), background("service"));
  (await world.next("kid")).say("Waiting for the build.");
  await world.settle();
  expect(world.states().kid).toBe("waiting");

  (await world.next("kid", "job")).end();
  const woken = await world.next("kid");
  woken.say("Built.");
  await world.settle();

  expect(woken.news).toContain("Did job.");
  expect(world.outcomesOf("kid")).toMatchObject([{ text: "Built.", facts: { services: [{ command: "service" }] } }]);
});

const ANSWERS = { answer: (asked) => asked.say("The finding."), report: (asked) => asked.use(report("The finding.")) };
const OVERTAKERS = {
  "a message": async (world, inspection, interrupt = false) => {
    await world.do("send", { to: "kid", text: "One more thing.", interrupt });
    inspection.end();
    (await world.next("kid")).say("Noted.");
  },
  "an interrupt": (world, inspection) => OVERTAKERS["a message"](world, inspection, true),
  "a stop": (world) => world.do("stop", { target: "kid" }),
  "a failure to save its work": (_, inspection) => inspection.end(new Refusal("scripted", "No room.")),
};

test.each(Object.keys(ANSWERS).flatMap((answer) => Object.keys(OVERTAKERS).map((overtaker) => [answer, overtaker])))(
  "a child's %s reaches its parent once though %s overtakes it",
  async (answer, overtaker) => {
    await using world = await World.withChild();
    world.slow.add("inspect");
    ANSWERS[answer](await world.next("kid"));
    const inspection = await world.next("kid", "inspect");
    world.slow.clear();

    await OVERTAKERS[overtaker](world, inspection);

    expect((await world.next("root")).news.match(/The finding/g)).toHaveLength(1);
  },
);

test("a report reaches the parent though the same reply then starts a job", async () => {
  await using world = await World.withChild();
  (await world.next("kid")).use(report("The finding."), call("effect", { mark: "cleanup", background: "job" }));
  (await world.next("kid", "job")).end();

  (await world.next("kid")).say("Cleaned up.");

  expect((await world.next("root")).news).toMatch(/The finding.*Cleaned up/s);
});

test("a report is held back while a job's end is unread", async () => {
  await using world = await World.withChild();
  (await world.next("kid")).use(call("effect", { mark: "tests", background: "job" }));
  const reporting = await world.next("kid");
  (await world.next("kid", "job")).end();
  await world.settle();

  reporting.use(report("The tests pass."));

  expect((await world.next("kid")).news).toMatch(/^Not yet.*Did tests/s);
});

test("a service that has ended does not let a message erase an answer", async () => {
  await using world = await World.withChild();
  (await world.next("kid")).use(call("effect", { mark: "server", background: "service" }));
  const answering = await world.next("kid");
  (await world.next("kid", "job")).end();
  await world.do("send", { to: "kid", text: "One more thing." });

  answering.say("The finding.");
  (await world.next("kid")).say("Noted.");

  expect((await world.next("root")).news).toMatch(/The finding.*Noted/s);
});

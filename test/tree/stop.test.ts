import { expect, test } from "bun:test";
import { send } from "../../src/core/tree/mail.ts";
import { call, spawn, World } from "../support/world.ts";

/** A root and its child both wait, and the grandchild is at its first model call. */
async function threeLevels() {
  const world = await World.withChild();
  await world.delegate("kid", "grandkid");
  return world;
}

const names = (agents) => agents.map(({ name }) => name);

test("a stop takes a tree that is spawning and asking, and no request follows it", async () => {
  await using world = await threeLevels();
  (await world.next("grandkid")).use(spawn("asker"));
  (await world.next("asker")).use(call("effect", { mark: "risky", ask: true }));
  const spawning = await world.next("grandkid");
  await world.settle();
  expect(await world.do("requests")).toHaveLength(1);
  const callsBefore = world.calls.length;

  spawning.use(spawn("late"));
  // The reply is stored, and its call is not yet made.
  while (!world.store.read.calls.any(spawning.agentId)) await Promise.resolve();
  const { stopped } = await world.do("stop", { target: "root" });
  await world.do("wait", { target: "root" });

  expect(names(stopped)).toEqual(["root", "kid", "grandkid", "asker"]);
  expect(new Set(Object.values(world.states()))).toEqual(new Set(["stopped"]));
  expect([await world.do("requests"), world.effects, world.calls.length]).toEqual([[], [], callsBefore]);
});

test("an answer that comes after a stop is dropped, and its cost counts", async () => {
  await using world = await threeLevels();
  const late = Object.assign(await world.next("grandkid"), { deaf: true });

  await world.do("stop", { target: "grandkid" });
  late.use(spawn("zombie"));
  await world.do("wait", { target: "grandkid" });

  expect(world.agent("zombie")).toBeUndefined();
  expect(world.outcomesOf("grandkid")).toMatchObject([{ status: "stopped" }]);
  expect(world.agent("grandkid")).toMatchObject({ state: "stopped", usage: { usd: 0.25 } });
});

test("only the target's parent hears of a stop, and by the result if it asked", async () => {
  await using world = await threeLevels();
  await world.do("send", { to: "root", text: "Stop it." });

  (await world.next("root")).use(call("agent_stop", { target: "kid" }));

  expect((await world.next("root")).news).toMatch(/^Stopped: \w+ "kid", \w+ "grandkid"/);
  expect(world.outcomesOf("kid")).toEqual([]);
  expect(world.callsOf("kid")).toHaveLength(2);
});

test("mail to a stopped agent is kept; a parent's wakes it alone, and a resume continues the rest", async () => {
  await using world = await threeLevels();
  await world.do("stop", { target: "root" });
  await world.do("send", { to: "grandkid", text: "Tell your parent." });
  (await world.next("grandkid")).use(call("agent_send", { to: "parent", text: "Kept for later." }));
  expect((await world.next("grandkid")).news).toStartWith("Stored, but");
  await world.settle();
  expect(world.states()).toEqual({ root: "stopped", kid: "stopped", grandkid: "running" });

  await world.do("stop", { target: "root" });
  const { resumed } = await world.do("resume", { target: "root" });

  expect(names(resumed)).toEqual(["root", "kid", "grandkid"]);
  expect((await world.next("kid")).news).toContain("Kept for later.");
});

test("a resume leaves alone what an earlier stop holds", async () => {
  await using world = await threeLevels();
  await world.do("stop", { target: "grandkid" });
  await world.do("stop", { target: "root" });

  expect(names((await world.do("resume", { target: "root" })).resumed)).toEqual(["root", "kid"]);
});

test("a child that fails stops its descendants, and its resume continues them", async () => {
  await using world = await threeLevels();
  await world.do("send", { to: "kid", text: "How is it going?" });
  (await world.next("kid")).fail();
  const told = await world.next("root");
  await world.settle();
  expect(world.states()).toMatchObject({ kid: "idle", grandkid: "stopped" });

  told.use(call("agent_resume", { target: "kid" }));

  expect(told.news).toContain('status="failed"');
  expect((await world.next("grandkid")).news).toContain("You have been resumed");
});

test("a root whose provider fails leaves its children running, and their mail wakes it", async () => {
  await using world = await World.open();
  await world.start();
  (await world.next("root")).use(spawn("kid"));
  (await world.next("root")).fail();
  await world.settle();
  expect(world.states()).toEqual({ root: "waiting", kid: "running" });

  (await world.next("kid")).say("Done.");

  expect((await world.next("root")).news).toContain("Done.");
});

test("an interrupt cuts a step short, answers its calls, and lets the children go on", async () => {
  await using world = await threeLevels();
  await world.do("send", { to: "kid", text: "Build." });
  (await world.next("kid")).use(call("effect", { mark: "first" }), call("effect", { mark: "second" }));
  await world.next("kid", "effect");

  await world.do("send", { to: "kid", text: "Not that.", interrupt: true });

  const { results, prompts } = await world.next("kid");
  expect(results.slice(-2)).toEqual([expect.stringContaining("unknown"), expect.stringContaining("did not run")]);
  expect([prompts.at(-1), world.effects, world.states().grandkid]).toEqual(["Not that.", ["first"], "running"]);
});

test("a close names those that are not freed in 30 s", async () => {
  await using world = await threeLevels();
  world.slow.add("release");
  const closing = world.do("close", { target: "kid" });
  const freed = await world.next("grandkid", "release");
  await freed.done;
  freed.end();
  await world.settle();

  world.clock.advance(30_000);

  expect(names((await closing).overran)).toEqual(["kid"]);
});

test("a parent that is cut off during its close is not told that the call did not run", async () => {
  await using world = await threeLevels();
  world.slow.add("release");
  await world.do("send", { to: "kid", text: "Close it." });
  (await world.next("kid")).use(call("agent_close", { target: "grandkid" }));
  await world.next("grandkid", "release");

  await world.do("send", { to: "kid", text: "Hurry.", interrupt: true });

  expect((await world.next("kid")).results.at(-1)).toContain("It had started");
});

test("a close by a run that has just been interrupted is refused, so that nobody waits for ever", async () => {
  await using world = await threeLevels();
  await world.do("send", { to: "kid", text: "Close it." });
  const interrupted = Promise.withResolvers();
  const hasStarted = () => world.read.calls.of(world.agent("kid").id)[0]?.state === "started";
  // After the commit that lets the call go ahead, and before it does.
  world.store.onCommit(() => hasStarted() && interrupted.resolve(world.do("interrupt", { target: "kid" })));

  (await world.next("kid")).use(call("agent_close", { target: "grandkid" }));
  await interrupted.promise;
  await world.settle();

  expect(world.states()).toEqual({ root: "waiting", kid: "waiting", grandkid: "running" });
});

test("an agent may stop only its own children", async () => {
  await using world = await threeLevels();

  (await world.next("grandkid")).use(call("agent_stop", { target: "parent" }));

  expect((await world.next("grandkid")).news).toContain("is not your child");
});

test("a parent's mail that lands after its stop wakes no one, and the resume continues that child", async () => {
  await using world = await World.withChild();
  (await world.next("kid")).say("Done.");
  await world.next("root");
  await world.do("stop", { target: "root" });

  // As a hand-back does, whose files take time to write after it has been committed.
  const parent = { kind: "agent", id: world.agent("root").id };
  await world.store.transact((tx) => send(tx, parent, world.agent("kid"), "Resolve it."));
  await world.settle();
  expect([world.states(), world.callsOf("kid").length]).toEqual([{ root: "stopped", kid: "stopped" }, 1]);

  await world.do("resume", { target: "root" });
  const asked = await world.next("kid");
  expect(asked.news).toContain("Resolve it.");
  asked.say("Resolved.");
  await world.settle();
  expect(world.outcomesOf("kid").map(({ text }) => text)).toEqual(["Done.", "Resolved."]);
});

import { expect, test } from "bun:test";
import { BILL } from "../support/pauses.ts";
import { call, spawn, World } from "../support/world.ts";

/** Answers every model call from now on with `play`. */
function autoplay(world, play) {
  world.onCall = (asked) => queueMicrotask(() => play(asked, world.read.agents.get(asked.agentId)));
}

const anonymous = (count, more) => Array.from({ length: count }, () => call("agent", { task: "Work.", ...more }));

test("agents that each start five more halt at the default total, and the root is told which limit it was", async () => {
  await using world = await World.open();
  autoplay(world, (asked, { depth }) => {
    const isRefused = /limits\.(agents|depth)/.test(asked.results.join());
    const goesOn = depth === 0 ? !isRefused && !world.read.agents.anyOwing(asked.agentId) : asked.results.length === 0;
    return goesOn ? asked.use(...anonymous(5)) : asked.say("Done.");
  });

  await world.start();
  await world.do("wait", { target: "root" });

  expect(world.agents()).toHaveLength(1 + 200);
  expect(Math.max(...world.agents().map(({ depth }) => depth))).toBe(3);
  expect(world.callsOf("root").at(-1).results.at(-1)).toContain(
    "started 200 agents since the user last spoke (limits.agents)",
  );
});

test("finished children hold no slot", async () => {
  await using world = await World.open({ settings: { limits: { children: 2 } } });
  autoplay(world, (asked, { depth, id }) => {
    const wantsMore = depth === 0 && world.agents().length <= 30 && !world.read.agents.anyOwing(id);
    return wantsMore ? asked.use(...anonymous(3)) : asked.say("Done.");
  });

  await world.start();
  await world.do("wait", { target: "root" });

  expect(world.agents().map(({ ended }) => ended.status)).toEqual(Array(31).fill("completed"));
  expect(
    world
      .callsOf("root")
      .at(-1)
      .results.filter((text) => text.includes("limits.children")),
  ).toHaveLength(15);
});

test("too many steps fail the run with the setting's name, until the user speaks again", async () => {
  await using world = await World.open({ settings: { limits: { steps: 3 } } });
  autoplay(world, (asked) => asked.use(call("agent_list")));

  await world.start();
  const { outcome } = await world.do("wait", { target: "root" });
  await world.do("continue");
  await world.do("wait", { target: "root" });

  expect(outcome).toMatchObject({ status: "failed", cause: expect.stringContaining("limits.steps") });
  expect(world.calls).toHaveLength(6);
});

test("a budget stops its subtree within one call for each running agent, and partial work comes back", async () => {
  await using world = await World.open();
  await world.start();
  await world.delegate("root", spawn("kid", { budget: { tokens: 1000 } }));
  (await world.next("kid")).use(spawn("a"), spawn("b"), spawn("c"));
  (await world.next("kid")).say("Half of it is done.");
  await world.settle();
  expect((await world.do("list")).find(({ name }) => name === "kid").total.usd).toBe(2 * BILL.usd);

  const busyWork = (asked, { depth }) => depth > 0 && asked.use(call("agent_list"));
  autoplay(world, busyWork);
  for (const asked of world.pauses.open) asked.use(call("agent_list"));

  expect((await world.next("root")).news).toMatch(/budget of 1000 tokens is spent.*Half of it is done/s);
  await world.do("wait", { target: "kid" });
  expect(world.states()).toMatchObject({ a: "stopped", b: "stopped", c: "stopped" });
  expect(world.agent("kid").total.usd / BILL.usd).toBeWithin(10, 10 + 3);
});

test("a budget cannot exceed what is left above it, and the refusal leaves no agent behind", async () => {
  await using world = await World.open();
  await world.start({ budget: { tokens: 1000 } });

  (await world.next("root")).use(spawn("kid", { budget: { tokens: 901 } }));

  expect((await world.next("root")).news).toContain("has only 900 tokens of its budget left");
  expect(world.states()).toEqual({ root: "running" });
});

test("a deadline survives a restart, leaves out the time that no daemon ran, and fails the root", async () => {
  await using world = await World.open();
  await world.start({ budget: { minutes: 5 } });
  await world.delegate("root", "kid");
  world.clock.advance(60_000);
  await world.settle();

  await world.restart({ afterMs: 30 * 60_000 });
  await world.next("kid");
  world.clock.advance(4 * 60_000 - 1);
  await world.settle();
  expect(world.states()).toEqual({ root: "waiting", kid: "running" });
  world.clock.advance(1);

  expect((await world.do("wait", { target: "root" })).outcome.status).toBe("failed");
  expect(world.states().kid).toBe("stopped");
});

test("a deadline leaves out the time that the machine slept", async () => {
  await using world = await World.open();
  await world.start({ budget: { minutes: 5 } });
  await world.delegate("root", "kid");
  const asked = await world.next("kid");
  world.clock.advance(60_000);
  world.clock.sleep(8 * 60 * 60_000);
  asked.say("Done.");
  await world.next("root");
  world.clock.advance(4 * 60_000 - 1);
  await world.settle();
  expect(world.states().root).toBe("running");
  world.clock.advance(1);
  expect((await world.do("wait", { target: "root" })).outcome.status).toBe("failed");
});

test("of five children, the two that finish are heard at once and outlive the deadline of the rest", async () => {
  await using world = await World.open();
  await world.start();
  await world.delegate("root", ...["a", "b", "c", "d", "e"].map((name) => spawn(name, { budget: { minutes: 1 } })));

  for (const asked of [await world.next("a"), await world.next("b")]) asked.say("Finished.");
  const first = await world.next("root");
  first.say("Waiting.");
  await world.settle();
  world.clock.advance(60_000);

  expect(first.news.match(/status="\w+"/g)).toEqual(Array(2).fill('status="completed"'));
  expect((await world.next("root")).news.match(/status="\w+"/g)).toEqual(Array(3).fill('status="failed"'));
  expect(world.outcomesOf("a")).toMatchObject([{ text: "Finished." }]);
});

test("own and subtree totals equal the bill, with failed and stopped agents", async () => {
  await using world = await World.open();
  await world.start();
  await world.delegate("root", "kid");
  await world.delegate("kid", "fails", "stops");
  const late = Object.assign(await world.next("stops"), { deaf: true });

  (await world.next("fails")).fail();
  await world.do("stop", { target: "stops" });
  late.say("Too late.");
  await world.settle();

  const bills = (await world.do("list")).map(({ usage, total }) => [usage.usd / BILL.usd, total.usd / BILL.usd]);
  expect(bills).toEqual([
    [2, 6],
    [2, 4],
    [1, 1],
    [1, 1],
  ]);
});

test("each child keeps its own model and effort through a resume and a restart, and the parent keeps its own", async () => {
  await using world = await World.open();
  await world.start({ effort: "low" });
  await world.delegate("root", spawn("a", { model: "other/m", effort: "high" }), "b");
  await world.do("stop", { target: "root" });
  await world.restart();

  await world.do("resume", { target: "root" });

  const requests = await Promise.all(["root", "a", "b"].map(async (name) => (await world.next(name)).request));
  expect(requests.map(({ model, effort }) => `${model.name} ${effort}`)).toEqual([
    "fake/m low",
    "other/m high",
    "fake/m low",
  ]);
});

test("a follow-up or a resume takes a slot as a new child does", async () => {
  await using world = await World.open({ settings: { limits: { children: 1 } } });
  await world.start();
  (await world.next("root")).use(spawn("a"), call("agent_stop", { target: "a" }), spawn("b"));

  const more = (to) => call("agent_send", { to, text: "More." });
  (await world.next("root")).use(more("a"), call("agent_resume", { target: "a" }), more("b"));

  const refused = expect.stringContaining("limits.children");
  expect((await world.next("root")).results.slice(-3)).toEqual([refused, refused, expect.stringMatching(/^Sent/)]);
  expect(world.states().a).toBe("stopped");
});

import { expect, test } from "bun:test";
import { call, report, spawn, World } from "../support/world.ts";

const MINUTE_MS = 60_000;

test("a crash just after a report neither redoes the task nor loses the report", async () => {
  await using world = await World.withChild();
  world.slow.add("inspect");
  (await world.next("kid")).use(report("Merged."));
  await world.next("kid", "inspect");
  world.slow.clear();

  await world.restart();
  await world.next("root");

  expect(world.outcomesOf("kid")).toMatchObject([{ verdict: "PASS", report: { summary: "Merged." } }]);
  expect(world.callsOf("kid")).toHaveLength(1);
});

test("after a crash a started call is not repeated, a planned one runs, and a spawn has no twin", async () => {
  await using world = await World.withChild();
  (await world.next("kid")).use(
    spawn("once"),
    call("effect", { mark: "started" }),
    call("effect", { mark: "planned" }),
  );
  await world.next("kid", "effect");

  await world.restart();
  (await world.next("kid", "effect")).end();

  const [spawned, started, planned] = (await world.next("kid")).results;
  expect([spawned, planned]).toEqual([expect.stringContaining(`Started ${world.agent("once").id}.`), "Did planned."]);
  expect(started).toContain("what it did is unknown");
  expect([world.effects, world.agents().length]).toEqual([["started", "planned"], 3]);
});

test("a job that a crash cut off is reported to its agent", async () => {
  await using world = await World.withChild();
  (await world.next("kid")).use(call("effect", { mark: "build", background: "job" }));
  (await world.next("kid")).say("Waiting.");
  await world.settle();

  await world.restart();

  expect((await world.next("kid")).news).toContain("was cut off when Coppice restarted");
});

test("work cut off within the hour continues, however long it had run and however often", async () => {
  await using world = await World.withChild();
  for (let minutes = 0; minutes < 90; minutes++) {
    world.clock.advance(MINUTE_MS);
    await world.settle();
  }

  for (const _ of [1, 2]) {
    await world.restart({ afterMs: 59 * MINUTE_MS });
    await world.settle();
    expect(world.states()).toEqual({ root: "waiting", kid: "running" });
  }
});

test("older work is interrupted, calls no model, and goes on when the user says", async () => {
  await using world = await World.withChild();
  const callsBefore = world.calls.length;

  await world.restart({ afterMs: 61 * MINUTE_MS });
  await world.do("wait", { target: "root" });
  expect([world.states(), world.calls.length]).toEqual([{ root: "interrupted", kid: "interrupted" }, callsBefore]);

  await world.do("continue");
  (await world.next("kid")).say("Done.");
  await world.settle();
  expect(world.outcomesOf("kid")).toMatchObject([{ status: "stopped" }, { status: "completed" }]);
});

test("continuing takes up a child that was cut off under a root that had completed", async () => {
  await using world = await World.withChild();
  (await world.next("kid")).say("Done.");
  (await world.next("root")).say("Done.");
  await world.do("send", { to: "kid", text: "More." });
  await world.settle();
  await world.restart({ afterMs: 61 * MINUTE_MS });

  await world.do("continue");
  await world.settle();

  expect(world.states().kid).toBe("running");
});

test("a run fails after three crashes without progress, and a reply starts the count again", async () => {
  await using world = await World.withChild();
  const crashes = async (count) => {
    for (let done = 0; done < count; done++) await world.next("kid").then(() => world.restart());
  };
  await crashes(2);
  (await world.next("kid")).use(call("agent_list"));
  await crashes(3);
  expect(world.outcomesOf("kid")).toEqual([]);

  await crashes(1);

  expect((await world.next("root")).news).toMatch(/status="failed".*died 3 times/s);
});

test("shutdowns suspend a run, and are not held against it", async () => {
  await using world = await World.withChild();

  for (const _ of [1, 2, 3, 4, 5]) {
    await world.supervisor.suspend();
    expect(world.states()).toEqual({ root: "waiting", kid: "starting" });
    await world.restart();
    await world.next("kid");
  }

  expect(world.outcomesOf("kid")).toEqual([]);
});

test("a shutdown during recovery starts nothing", async () => {
  await using world = await World.withChild();
  world.crash();

  await Promise.all([world.boot(), world.supervisor.suspend()]);
  await world.settle();

  expect([world.states().kid, world.callsOf("kid").length]).toEqual(["starting", 1]);
});

test("a child whose workspace takes an hour to prepare shows as starting, and then runs", async () => {
  await using world = await World.open();
  await world.start();
  (await world.next("root")).use(spawn("kid"));
  world.slow.add("prepare");
  const preparing = await world.next("kid", "prepare");

  world.clock.advance(60 * MINUTE_MS);
  await world.settle();
  expect(world.states().kid).toBe("starting");
  preparing.end();

  await world.next("kid");
  expect(world.states().kid).toBe("running");
});

async function withRequest() {
  const world = await World.withChild();
  (await world.next("kid")).use(call("effect", { mark: "risky", ask: true }));
  await world.settle();
  return [world, (await world.do("requests"))[0].id];
}

test("a request outlasts any number of restarts and hours, and is asked once", async () => {
  const [opened, request] = await withRequest();
  await using world = opened;
  for (const _ of [1, 2, 3, 4]) await world.restart({ afterMs: 120 * MINUTE_MS }).then(() => world.settle());
  expect((await world.do("requests")).map(({ id }) => id)).toEqual([request]);

  await world.do("answer", { request, answer: { kind: "once" } });

  expect((await world.next("kid", "effect")).mark).toBe("risky");
});

test("a person's no stands through a crash, though the tree is then told to approve all", async () => {
  const [opened, request] = await withRequest();
  await using world = opened;
  world.slow.add("prepare");
  await world.restart();
  await world.do("answer", { request, answer: { kind: "no" } });
  await world.do("continue", { auto: true });

  (await world.next("kid", "prepare")).end();
  await world.settle();

  expect([world.effects, world.callsOf("kid").at(-1).news]).toEqual([[], expect.stringContaining("The user said no")]);
});

test("an agent no longer needs input once a new rule has decided its call", async () => {
  const [opened] = await withRequest();
  await using world = opened;
  world.configure({ permission: { webfetch: "deny" } });
  await world.do("continue");

  await world.restart();
  await world.next("kid");

  expect([world.states().kid, await world.do("requests")]).toEqual(["running", []]);
});

test("a tree that lacks its key after a restart goes on once the user logs in", async () => {
  await using world = await World.open({ env: { FAKE_LOGIN: "from the shell" } });
  const { apiKey, ...provider } = world.provider;
  world.configure({ providers: { fake: { ...provider, apiKeyEnv: "FAKE_LOGIN" } } });
  await world.start();
  await world.next("root");
  await world.restart({ env: {} });
  await world.settle();
  expect((await world.do("list"))[0].activity).toContain("FAKE_LOGIN");

  await world.do("login", { provider: "fake", key: "stored" });
  await world.settle();

  expect(world.calls.map(({ request }) => request.model.secrets().key)).toEqual(["from the shell", "stored"]);
});

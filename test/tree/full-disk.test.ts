// Each test fails one chosen commit, as a full disk does, and then lets the retries through.
import { expect, spyOn, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { BILL } from "../support/pauses.ts";
import { call, spawn, World } from "../support/world.ts";

const RETRY_MS = 2000;

async function retry(world) {
  await world.settle();
  world.clock.advance(RETRY_MS);
  await world.settle();
}

/** Stops the root straight after the next commit, and has the disk refuse that stop once the engine has seen it. */
function stopInVain(world) {
  const refused = Promise.withResolvers();
  let isArmed = true;
  world.store.onCommit(() => {
    if (!isArmed) return;
    isArmed = false;
    world.failNextCommit();
    world.do("stop", { target: "root" }).catch(refused.resolve);
  });
  return refused.promise;
}

test("a spawn that is rolled back is made again, once", async () => {
  await using world = await World.open();
  await world.start();
  (await world.next("root")).use(spawn("kid"));

  world.failNextCommit(() => world.agent("kid"));
  await world.settle();
  expect(world.states()).toEqual({ root: "running" });
  await retry(world);

  expect(world.states()).toEqual({ root: "running", kid: "running" });
});

test("a step takes two commits", async () => {
  await using world = await World.open();
  await world.start();
  const asked = await world.next("root");
  let commits = 0;
  world.store.onCommit(() => commits++);

  asked.use(call("effect", { mark: "build", parallel: true }));
  (await world.next("root", "effect")).end();
  await world.next("root");

  expect(commits).toBe(2);
});

test("a call waits for its reply to be stored, however often the disk refuses that", async () => {
  await using world = await World.open();
  await world.start();
  (await world.next("root")).use(call("effect", { mark: "build" }));

  for (let refusals = 0; refusals < 3; refusals++) {
    world.failNextCommit(() => world.store.read.transcripts.lastReply(world.agent("root").id));
    await world.settle();
    world.clock.advance(RETRY_MS);
    expect(world.effects).toEqual([]);
  }
  await retry(world);

  expect([world.effects, world.calls.length]).toEqual([["build"], 1]);
});

test("a hook waits for the reply that it is about to be stored", async () => {
  const hooks = { PreToolUse: [{ hooks: [{ type: "command", command: "true" }] }] };
  await using world = await World.open({ settings: { hooks, sandbox: false } });
  await world.start();
  const asked = await world.next("root");
  const hostOf = spyOn(world.services.workspaces, "hostOf");

  world.failNextCommit();
  asked.use(call("effect", { mark: "build" }));
  await world.settle();
  expect(hostOf).not.toHaveBeenCalled();

  await retry(world);
  await world.next("root", "effect");
  expect(hostOf).toHaveBeenCalled();
});

test("a check waits for the answer that it checks to be stored", async () => {
  await using world = await World.open({ settings: { sandbox: false } });
  await world.start({ auto: true });
  await world.delegate("root", spawn("kid", { check: "touch checked" }));
  const asked = await world.next("kid");
  const isChecked = () => existsSync(join(world.folder, "checked"));

  world.failNextCommit();
  asked.say("Done.");
  await world.settle();
  expect(isChecked()).toBe(false);

  await retry(world);
  await world.next("root");
  expect(isChecked()).toBe(true);
});

test("the results of parallel calls that a full disk holds up each reach the model once", async () => {
  await using world = await World.open();
  await world.start();
  const marks = ["a", "b", "c"];
  (await world.next("root")).use(...marks.map((mark) => call("effect", { mark, parallel: true })));

  for (const _ of marks) {
    const effect = await world.next("root", "effect");
    world.failNextCommit();
    effect.end();
    await world.settle();
  }
  for (const _ of marks) await retry(world);

  const results = (await world.next("root")).request.messages.filter(({ kind }) => kind === "result");
  expect(results.map(({ text }) => text).sort()).toEqual(["Did a.", "Did b.", "Did c."]);
});

test("a result that is rolled back is stored again, and reaches the model once", async () => {
  await using world = await World.open();
  await world.start();
  (await world.next("root")).use(call("effect", { mark: "build" }));
  const effect = await world.next("root", "effect");

  world.failNextCommit(() => !world.store.read.calls.any(world.agent("root").id));
  effect.end();
  await world.settle();
  expect(world.calls).toHaveLength(1);
  await retry(world);

  const results = (await world.next("root")).request.messages.filter(({ kind }) => kind === "result");
  expect([world.effects, results.map(({ text }) => text)]).toEqual([["build"], ["Did build."]]);
});

test("a reply that a stop overtakes on a full disk is still paid for", async () => {
  await using world = await World.open();
  await world.start();
  const asked = await world.next("root");
  world.failNextCommit();
  asked.say("Done.");
  await world.settle();

  await world.do("stop", { target: "root" });
  await retry(world);

  expect(world.agent("root")).toMatchObject({ state: "stopped", usage: BILL });
});

test("a call that has been committed is not said to have failed when the next commit does", async () => {
  await using world = await World.open();
  const visit = { host: "mcp", conversation: "talk", pid: process.pid, client: "Host" };
  let isArmed = true;
  world.store.onCommit(() => {
    if (!isArmed || !world.agent("kid")) return;
    isArmed = false;
    world.failNextCommit();
  });

  const answer = await world.do("guestCall", { visit, call: { id: "first", ...spawn("kid") } });
  await retry(world);

  expect(answer.text).toStartWith(`Started ${world.agent("kid").id}.`);
});

test.each([
  ["calls", (asked) => asked.use(call("agent_list")), { state: "running" }],
  ["answer", (asked) => asked.say("Done."), { state: "idle", ended: { status: "completed" } }],
])("a stop that is rolled back does not make a run skip its %s", async (_, reply, expected) => {
  await using world = await World.open();
  await world.start();
  reply(await world.next("root"));

  expect(await stopInVain(world)).toMatchObject({ code: "disk_full" });
  await retry(world);

  expect(world.agent("root")).toMatchObject(expected);
});

test("a stop that is rolled back costs no reply", async () => {
  await using world = await World.open();
  await world.start();
  const asked = await world.next("root");

  world.failNextCommit();
  const stopping = world.do("stop", { target: "root" }).catch(({ code }) => code);
  asked.say("Done.");
  await retry(world);

  expect([await stopping, world.agent("root").ended?.status, world.calls.length]).toEqual([
    "disk_full",
    "completed",
    1,
  ]);
});

test("a deadline that falls on a full disk is still enforced", async () => {
  await using world = await World.open();
  await world.start({ budget: { minutes: 0.5 } });
  await world.next("root");

  world.failNextCommit();
  world.clock.advance(30_000);
  await retry(world);

  expect(world.agent("root").ended?.status).toBe("failed");
});

test("a stop that is rolled back leaves a job running", async () => {
  await using world = await World.open();
  await world.start();
  (await world.next("root")).use(call("effect", { mark: "build", background: "job" }));
  const job = await world.next("root", "job");
  (await world.next("root")).say("Waiting.");

  await stopInVain(world);
  await retry(world);

  expect([world.states(), world.pauses.open]).toEqual([{ root: "waiting" }, [job]]);
});

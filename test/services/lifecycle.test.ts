// When a service ends, and who is told.
import { expect, test } from "bun:test";
import { call, report, World } from "../support/world.ts";

const HOUR_MS = 60 * 60_000;

/** The child `kid` has passed, and left a service running. */
async function serving() {
  const world = await World.withChild();
  (await world.next("kid")).use(call("effect", { mark: "server", background: "service" }));
  (await world.next("kid")).use(report("It serves."));
  const told = await world.next("root");
  told.say("Done.");
  await world.settle();
  const view = async () => (await world.do("agent", { target: "kid" })).agent;
  const isRunning = () => world.pauses.open.some(({ kind }) => kind === "job");
  return Object.assign(world, { told: told.news, view, isRunning, service: (await view()).services[0] });
}

const noticesAboutServices = (world) =>
  world.mailOf("root").flatMap(({ text }) => (text?.startsWith('The service "server"') ? [text] : []));

test("a service outlasts its agent's outcome, which names it, and keeps the agent on the lists", async () => {
  await using world = await serving();
  expect(world.told).toContain(`Its service ${world.service.id} "server" is still running`);
  expect(await world.view()).toMatchObject({ state: "idle", hidden: false });
  expect((await world.do("wait", { target: "root" })).serving).toMatchObject([{ name: "kid" }]);
  expect(world.isRunning()).toBe(true);
});

test.each([
  ["stop", "its id", "by the user"],
  ["stop", "kid", "when you were stopped"],
  ["stop", "root", "when you were stopped"],
  ["close", "kid", "when you were closed"],
])("%s of %s ends it, and its agent can read why", async (verb, target, cause) => {
  await using world = await serving();
  const answer = await world.do(verb, { target: target === "its id" ? world.service.id : target });
  await world.settle();
  expect(answer.services).toEqual([world.service]);
  expect([world.isRunning(), world.agent("kid").needsCleanup]).toEqual([false, false]);
  expect(world.mailOf("kid").at(-1).text).toContain(cause);
});

test("a parent may stop its child's service", async () => {
  await using world = await serving();
  await world.do("send", { to: "root", text: "Stop the server." });
  (await world.next("root")).use(call("agent_stop", { target: world.service.id }));
  await world.next("root");
  await world.settle();
  expect(world.isRunning()).toBe(false);
  expect(noticesAboutServices(world)).toEqual([]);
});

test.each([
  ["was ended by the user", (world) => world.do("stop", { target: world.service.id })],
  ["was ended after 4 hours", (world) => world.clock.advance(4 * HOUR_MS)],
  ["is gone, since Coppice restarted", (world) => world.restart()],
])("a parent that was given its link is told that it %s, and is not woken", async (fate, end) => {
  await using world = await serving();
  await end(world);
  await world.settle();
  expect(noticesAboutServices(world)).toEqual([expect.stringContaining(`"kid" ${fate}`)]);
  expect(world.agent("root").state).toBe("idle");
});

test("it ends after four hours in which its agent has not worked", async () => {
  await using world = await serving();
  const pass = (hours) => {
    world.clock.advance(hours * HOUR_MS);
    return world.settle();
  };
  await pass(3);
  await world.do("send", { to: "kid", text: "Still there?" });
  (await world.next("kid")).say("Yes.");
  await world.settle();
  await pass(3);
  expect(world.isRunning()).toBe(true);
  await pass(1);
  expect(world.isRunning()).toBe(false);
  expect(world.mailOf("kid").at(-1).text).toContain("4 hours without use");
});

test("after a restart the agent and the person are told that it is gone, and nobody is woken", async () => {
  await using world = await serving();
  await world.restart({ afterMs: 2 * HOUR_MS });
  await world.settle();
  expect(await world.view()).toMatchObject({ state: "idle", services: [], lostServices: [{ command: "server" }] });

  await world.do("send", { to: "kid", text: "Go on." });
  const woken = await world.next("kid");
  woken.say("I see.");
  await world.settle();
  expect(woken.news).toContain("is gone, since Coppice restarted");
  expect((await world.view()).lostServices).toEqual([]);
});

test("a new deny of files ends it, since its sandbox cannot change, and other rules do not", async () => {
  await using world = await serving();
  const speak = async (permission) => {
    world.configure({ permission });
    await world.do("send", { to: "root", text: "Go on." });
    (await world.next("root")).say("Done.");
    await world.settle();
    return world.isRunning();
  };
  expect([await speak({ bash: { "git push *": "deny" } }), await speak({ read: { "secrets/*": "deny" } })]).toEqual([
    true,
    false,
  ]);
  expect(world.mailOf("kid").at(-1).text).toContain("narrowed");
});

test("plan mode ends a job and tells its agent, and leaves a service", async () => {
  await using world = await serving();
  await world.do("send", { to: "root", text: "Rewrite it all." });
  (await world.next("root")).use(call("effect", { mark: "codemod", background: "job" }));
  (await world.next("root")).say("Waiting.");
  await world.settle();
  await world.do("configure", { target: "root", planning: true });
  expect((await world.next("root")).news).toContain('The job "codemod" was ended');
  expect((await world.view()).services).toEqual([world.service]);
});

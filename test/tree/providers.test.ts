// Here the model is reached through the real adapter, so its queue and its retries take part.
import { expect, test } from "bun:test";
import { SILENCE_MS } from "../../src/models/model.ts";
import { parts, until } from "../support/scene.ts";
import { call, spawn, World } from "../support/world.ts";

const AT_ONCE = { "retry-after": "0" };
const delegating = (name, last = ({ prompts }) => ({ text: prompts.at(-1) })) => [
  { calls: [spawn(name)] },
  (request) => (request.prompts.at(-1).includes("<coppice:outcome") ? last(request) : { text: "Waiting." }),
];

async function answerOf(world) {
  return (await world.do("wait", { target: "root" })).outcome;
}

test("a parent whose provider errs as a child finishes gets the result with no nudge", async () => {
  let errors = 0;
  const flaky = ({ prompts }) => (++errors <= 3 ? { status: 500, headers: AT_ONCE } : { text: prompts.at(-1) });
  await using world = await World.open({
    script: parts({ Begin: delegating("kid", flaky), kid: [{ text: "Gold." }] }),
  });

  await world.start();

  expect(await answerOf(world)).toMatchObject({ status: "completed", text: expect.stringContaining("Gold.") });
  expect(errors).toBe(4);
});

test("overload past the retries is a failure, and a resume keeps the history and repeats no call", async () => {
  let isOverloaded = true;
  const kid = [
    { calls: [call("effect", { mark: "edit" })] },
    ({ results }) => (isOverloaded ? { status: 529, headers: AT_ONCE, text: "Overloaded" } : { text: results.join() }),
  ];
  await using world = await World.open({ script: parts({ Begin: delegating("kid"), kid }) });
  await world.start();
  (await world.next("kid", "effect")).end();
  expect((await answerOf(world)).text).toMatch(/status="failed".*Overloaded/s);

  isOverloaded = false;
  await world.do("resume", { target: "kid" });

  expect((await answerOf(world)).text).toMatch(/status="completed".*Did edit/s);
  expect(world.effects).toEqual(["edit"]);
});

test("a stream that only keeps alive is given up, and the parent learns why", async () => {
  const script = parts({ Begin: delegating("kid"), kid: [{ text: "Never ends", stall: true }] });
  await using world = await World.open({ script });
  await world.start();
  const ended = answerOf(world);

  await until(() => {
    // The parent's own calls must not be timed out with it.
    if (world.states().root === "waiting") world.clock.advance(SILENCE_MS);
    return Bun.peek.status(ended) !== "pending";
  });

  expect((await ended).text).toMatch(/status="failed".*silent for 300 seconds/s);
});

test("with one model call at a time, parents that wait do not block their children", async () => {
  const script = parts({ Begin: delegating("kid"), "Be kid": delegating("leaf"), leaf: [{ text: "Gold." }] });
  await using world = await World.open({ script, settings: { limits: { requests: 1, children: 1 } } });

  await world.start();

  expect((await answerOf(world)).text).toContain("Gold.");
});

import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { summarizeCall } from "../../src/base/calls.ts";
import { call, World } from "../support/world.ts";

const lines = (count, word) => Array.from({ length: count }, (_, index) => `${word} ${index} of the file\n`).join("");
const context = (action, more) => call("context", { action, reason: "Only that matters", ...more });
const NARROW = context("narrow", { from: "log 10 of", to: "log 12 of" });

/** A root that has read each of these files, in turn, and is at its next model call. */
async function havingRead(files) {
  const world = await World.open();
  await world.start();
  for (const [path, text] of Object.entries(files)) {
    writeFileSync(join(world.folder, path), text);
    (await world.next("root")).use(call("read", { path }));
  }
  return world;
}

async function after(world, ...calls) {
  (await world.next("root")).use(...calls);
  return world.next("root");
}

test("a narrowed result keeps its address and its stored text, and is replayed alike after a restart", async () => {
  await using world = await havingRead({ log: lines(500, "log") });

  const asked = await after(world, NARROW, context("narrow", { from: "log 400 of" }));

  const [narrowed] = asked.results;
  expect(narrowed.match(/log \d+/g)).toEqual(["log 10", "log 11", "log 12", "log 400"]);
  expect(narrowed).toContain("Only that matters");
  await world.restart();
  expect((await world.next("root")).request.messages).toEqual(asked.request.messages);
  const { results } = await after(world, call("recall", { address: /\w+#\d+/.exec(narrowed)[0] }));
  expect(results.at(-1)).toContain("log 499 of");
});

test("a narrowing that would cost more cache than it saves waits until the cache is cold", async () => {
  await using world = await havingRead({ log: lines(40, "log"), later: lines(900, "later") });

  const asked = await after(world, NARROW);
  expect(asked.results[0]).toContain("log 39 of");
  expect(asked.results.at(-1)).toMatch(/^Done: .* go on seeing the other lines .* Do not repeat this call/);

  asked.say("Done.");
  await world.settle();
  world.clock.advance(61 * 60_000);
  await world.do("send", { to: "root", text: "More." });
  expect((await world.next("root")).results[0].match(/log \d+/g)).toEqual(["log 10", "log 11", "log 12"]);
});

test.each([
  [{}, "selects nothing"],
  [{ from: " \n" }, "selects nothing"],
  [{ from: "1200", to: "1300" }, "quotes, not line numbers"],
  [{ from: "not there" }, "nothing was changed"],
  [{ from: "log 12 of", to: "log 3 of" }, "does not have `to`"],
  [{ from: "log 12 of", address: "#1" }, "nothing was changed"],
  [{ from: "log 12 of", reason: " " }, "reason"],
])("narrowing with %j is refused", async (input, why) => {
  await using world = await havingRead({ log: lines(500, "log") });

  const { results } = await after(world, context("narrow", input));

  expect(results[1]).toContain(why);
  expect(results[0]).toContain("log 499 of");
});

test("a correction follows the reply that it corrects, which is left as it was", async () => {
  await using world = await havingRead({});
  (await world.next("root")).say("The port is 80.");
  await world.settle();
  await world.do("send", { to: "root", text: "Sure?" });

  const { request } = await after(world, context("correct", { from: "port is 80", text: "It is 8080." }));

  const at = request.messages.findIndex(({ kind }) => kind === "reply");
  expect(request.messages[at].parts[0].text).toBe("The port is 80.");
  expect(request.messages[at + 1].text).toMatch(/^<coppice:correction of="\w+#\d+">\n.*It is 8080\./);
});

test("a model can compact before its window is full", async () => {
  await using world = await havingRead({ first: lines(500, "first"), second: lines(10, "second") });

  (await after(world, context("compact"))).say("<summary>Both files are read.</summary>");

  const { prompts, results } = await world.next("root");
  expect(prompts[0]).toContain("Both files are read.");
  expect(results.join()).not.toContain("first 499");
});

test("a person sees why the context was tended", () => {
  expect(summarizeCall(NARROW)).toBe("context narrow: Only that matters");
});

test("a write says so when it replaces a file that the model had not read", async () => {
  await using world = await havingRead({ "seen.txt": "a" });
  writeFileSync(join(world.folder, "unseen.md"), "b");
  const write = (path) => call("write", { path, content: "new" });

  const { results } = await after(world, write("seen.txt"), write("fresh.txt"), write("unseen.md"));

  expect(results.slice(-3).map((text) => text.includes("no step in your context had read it"))).toEqual([
    false,
    false,
    true,
  ]);
});

test("a narrowing beside a new read is of the result that the model has seen, and names other matches", async () => {
  await using world = await havingRead({ log: lines(500, "log") });
  writeFileSync(join(world.folder, "new"), "log 1 is new\nUNSEEN\n");

  const { results } = await after(world, call("read", { path: "new" }), context("narrow", { from: "log 1" }));

  expect(results).toEqual([
    expect.stringContaining("You narrowed this"),
    expect.stringContaining("UNSEEN"),
    expect.stringContaining("also in a later line"),
  ]);
});

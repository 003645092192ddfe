import { expect, test } from "bun:test";
import { callsOf } from "../../src/base/message.ts";
import { gate, until } from "../support/scene.ts";
import { World } from "../support/world.ts";
import { billed, waitingParent } from "./billing.ts";
import { connect, KEY, manualClock, prompt, result } from "./support.ts";

const name = "anthropic/claude-opus-5-6";

function claude(script) {
  const clock = manualClock();
  const { answer, bills } = billed(script, clock);
  const p = connect("anthropic", answer, { clock });
  p.source.providers.anthropic = { baseUrl: p.url, apiKey: KEY };
  return { ...p, bills, clock };
}

test("a parent that waits keeps its cache, for under a third of the cost", async () => {
  const [kept, lost] = [await waitingParent({ model: name }), await waitingParent({ model: name, hour: "never" })];
  expect(kept.bills.slice(1).every(({ cacheRead }) => cacheRead > 150_000)).toBe(true);
  expect(lost.usd / kept.usd).toBeGreaterThan(3);
  // The dearer hour is asked for only while an outcome is owed.
  expect(kept.bills.map(({ cacheWrite1h }) => Math.sign(cacheWrite1h)).join("")).toBe("0111111110");
});

test.each(["openai-chat", "openai-responses", "anthropic"])("another model in %s is sent no retention", async (api) => {
  using p = connect(api, () => ({ text: "ok" }));
  await p.ask(undefined, { mayWait: true });
  expect(JSON.stringify(p.requests[0].body)).not.toMatch(/ttl|retention/);
});

test.each([
  ["mails", 0, 30],
  ["results", 16, 0],
])("the cache is found behind many %s", async (_, calls, mails) => {
  using p = claude(() => ({ text: "On it.", calls: Array(calls).fill({ name: "write", input: {} }) }));
  const history = [prompt("word".repeat(5000))];
  for (let step = 0; step < 3; step++) {
    const { reply } = await p.ask(history, { name });
    history.push(reply, ...callsOf(reply).map((call) => result(call, "ok")), ...Array(mails).fill(prompt("mail")));
  }
  const cached = p.bills.map(({ cacheRead, cacheWrite }) => cacheRead + cacheWrite);
  expect(p.bills.map(({ cacheRead }) => cacheRead)).toEqual([0, cached[0], cached[1]]);
});

test("siblings that start together read what the first one wrote", async () => {
  using p = claude(() => ({ text: "ok" }));
  const system = "word".repeat(5000);
  await Promise.all([..."abcdef"].map((task) => p.ask([prompt(task)], { name, system })));
  expect(p.bills.map(({ cacheRead }) => cacheRead > 5000)).toEqual([false, true, true, true, true, true]);
});

test("a first sibling that is slow or fails holds the others only so long", async () => {
  const slow = gate();
  const answers = { slow: () => slow.pass().then(() => ({ text: "ok" })), bad: () => ({ status: 400 }) };
  using p = claude(({ prompts }) => answers[prompts[0]]?.() ?? { text: "ok" });
  const ask = (text, cacheKey) => p.ask([prompt(text)], { name, cacheKey });
  const [first, second] = [ask("slow", "one"), ask("next", "one")];
  await slow.reached;
  p.clock.advance(5000);
  expect((await second).kind).toBe("reply");
  slow.open();
  await first;
  expect(await Promise.all([ask("bad", "two"), ask("next", "two")])).toMatchObject([
    { kind: "failed" },
    { kind: "reply" },
  ]);
});

test("two trees with one prefix have different cache keys", async () => {
  await using world = await World.open();
  await world.start();
  await world.start({ name: "other" });
  await until(() => world.calls.length === 2);
  const [a, b] = world.calls.map(({ request }) => request);
  expect([a.system === b.system, a.cacheKey === b.cacheKey, a.cacheKey.length <= 64]).toEqual([true, false, true]);
});

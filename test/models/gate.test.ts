import { expect, test } from "bun:test";
import { Gate } from "../../src/models/gate.ts";
import { until } from "../support/scene.ts";
import { connect, manualClock, prompt } from "./support.ts";

const ticket = (order, requestsMax, urgent = false) => ({ tree: "a", order, requestsMax, urgent, spare: 0 });
const never = new AbortController().signal;

test("the urgent go first, then the oldest, and one who left is skipped", async () => {
  const gate = new Gate(manualClock());
  gate.tryEnter(ticket(0, 1));
  const order = [];
  const gone = new AbortController();
  const withdrawn = gate.enter(ticket(1, 1), gone.signal);
  const waits = [ticket(3, 1), ticket(2, 1), ticket(4, 1, true)].map(async (each) => {
    await gate.enter(each, never);
    order.push(each.order);
    gate.leave(ticket(), "served");
  });
  gone.abort();
  gate.leave(ticket(), "served");
  await Promise.all(waits);
  expect([await withdrawn, order]).toEqual([false, [4, 2, 3]]);
});

test("a 429 narrows the gate and pauses everyone, and calm widens it", async () => {
  const clock = manualClock();
  const gate = new Gate(clock);
  const fill = () => [0, 1, 2, 3].filter((order) => gate.tryEnter(ticket(order, 4))).length;
  expect(fill()).toBe(4);
  gate.leave(ticket(), "throttled");
  gate.leave(ticket(), "throttled", 1000);
  gate.leave(ticket(), "served");
  gate.leave(ticket(), "served");
  expect(fill()).toBe(0);
  const waiting = gate.enter(ticket(0, 4), never);
  clock.advance(1000);
  expect([await waiting, fill()]).toEqual([true, 1]);
  clock.advance(5000);
  gate.leave(ticket(), "served");
  gate.leave(ticket(), "served");
  expect(fill()).toBe(4);
});

test("Retry-After sets the delay", async () => {
  using p = connect("openai-chat", () =>
    p.requests.length > 1 ? { text: "ok" } : { status: 429, headers: { "retry-after": "7" } },
  );
  expect((await p.ask()).kind).toBe("reply");
  expect(p.statuses).toMatchObject([
    { kind: "streaming" },
    { kind: "retrying", attempt: 1, delayMs: 7000 },
    { kind: "streaming" },
  ]);
});

test("a free place goes to the tree that has fewest in flight, however late it came", async () => {
  const gate = new Gate(manualClock());
  const of = (tree, order) => ({ ...ticket(order, 4), tree });
  for (const order of [0, 1, 2, 3]) gate.tryEnter(of("a", order));
  const admitted = [];
  for (const [order, tree] of [..."aaabbb"].entries())
    gate.enter(of(tree, 4 + order), never).then(() => admitted.push(tree));
  for (let freed = 0; freed < 4; freed++) gate.leave(of("a"), "served");
  await Promise.resolve();
  expect(admitted.join("")).toBe("bbaa");
});

test("sixteen slow streams of one tree keep no other tree waiting", async () => {
  const slow = Promise.withResolvers();
  using p = connect("openai-chat", ({ prompts }) => (prompts[0] === "slow" ? slow.promise : { text: "ok" }));
  const crowd = Array.from({ length: 20 }, () => p.ask([prompt("slow")]));
  await until(() => p.requests.length === 16);

  expect((await p.ask(undefined, { tree: "other" })).kind).toBe("reply");

  expect(p.requests).toHaveLength(17);
  slow.resolve({ text: "ok" });
  await Promise.all(crowd);
});

test("a spare place is not taken past what the provider has shown that it bears, nor by many equal trees", () => {
  const of = (tree) => ({ ...ticket(0, 8), tree, spare: 1 });
  const [throttled, equal] = [new Gate(manualClock()), new Gate(manualClock())];
  for (const tree of "abcdefgh") expect([throttled.tryEnter(of("a")), equal.tryEnter(of(tree))]).toEqual([true, true]);
  throttled.leave(of("a"), "throttled");
  expect([throttled.tryEnter(of("z")), equal.tryEnter(of("z"))]).toEqual([false, false]);
});

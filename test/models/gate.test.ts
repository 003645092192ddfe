import { expect, test } from "bun:test";
import { Gate } from "../../src/models/gate.ts";
import { connect, manualClock } from "./support.ts";

const ticket = (order, requestsMax, urgent = false) => ({ order, requestsMax, urgent });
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
    gate.leave("served");
  });
  gone.abort();
  gate.leave("served");
  await Promise.all(waits);
  expect([await withdrawn, order]).toEqual([false, [4, 2, 3]]);
});

test("a 429 narrows the gate and pauses everyone, and calm widens it", async () => {
  const clock = manualClock();
  const gate = new Gate(clock);
  const fill = () => [0, 1, 2, 3].filter((order) => gate.tryEnter(ticket(order, 4))).length;
  expect(fill()).toBe(4);
  gate.leave("throttled");
  gate.leave("throttled", 1000);
  gate.leave("served");
  gate.leave("served");
  expect(fill()).toBe(0);
  const waiting = gate.enter(ticket(0, 4), never);
  clock.advance(1000);
  expect([await waiting, fill()]).toEqual([true, 1]);
  clock.advance(5000);
  gate.leave("served");
  gate.leave("served");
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

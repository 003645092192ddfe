import { expect, test } from "bun:test";
import { awakeClock } from "../../src/base/clock.ts";
import { Link } from "../../src/client/link.ts";
import { ScriptedClock } from "../support/clock.ts";

/** A link whose other end is the test. */
async function linked(clock) {
  const daemon = { lines: [] };
  const runtime = {
    async connect(_, accept) {
      const { onText } = accept({ write: async (text) => daemon.lines.push(JSON.parse(text)), end: () => undefined });
      daemon.say = (line) => onText(`${JSON.stringify(line)}\n`);
    },
  };
  const link = await Link.open(runtime, "/home/daemon.sock", clock);
  return { daemon, link, answer: link.ask({ id: 1, operation: "wait", input: {} }) };
}

/** A clock whose timers run on while the machine sleeps, and fire when it wakes. */
function laptop() {
  const timers = new ScriptedClock(0);
  const clock = awakeClock(
    () => timers.time,
    (delayMs, fire) => timers.after(delayMs, fire),
  );
  const sleep = (spanMs) => {
    timers.time += spanMs;
    for (const { fire } of timers.timers.splice(0)) fire();
  };
  return { clock, timers, sleep };
}

test("a call to a daemon that says nothing fails, and says what to do", async () => {
  const clock = new ScriptedClock();
  const { link, answer } = await linked(clock);
  clock.advance(20_000);
  await expect(answer).rejects.toMatchObject({ code: "daemon_stuck", message: expect.stringContaining("daemon.sock") });
  expect([link.isOpen, clock.timers]).toEqual([false, []]);
});

test("a long call lasts while the daemon answers pings, and through the machine's sleep", async () => {
  const { clock, timers, sleep } = laptop();
  const { daemon, answer } = await linked(clock);
  for (let round = 0; round < 10; round++) {
    timers.advance(2000);
    sleep(3_600_000);
    timers.advance(1000);
    expect(daemon.lines.pop()).toEqual({ id: -1, ping: true });
    daemon.say({ id: -1, value: null });
  }
  daemon.say({ id: 1, value: "done" });
  expect([await answer, timers.timers]).toEqual(["done", []]);
});

test("a timer counts only the time that the machine is awake", () => {
  const { clock, timers, sleep } = laptop();
  const fired = [];
  clock.after(9000, () => fired.push(clock.awake()));
  timers.advance(6000);
  sleep(3_600_000);
  timers.advance(999);
  expect(fired).toEqual([]);
  timers.advance(1);
  expect(fired).toEqual([9000]);
});

import { expect, test } from "bun:test";
import { Feed } from "../../src/core/supervisor/feed.ts";
import { showsQueued } from "../../src/core/supervisor/queued.ts";
import { Scheduler } from "../../src/host/local/processes/scheduler.ts";
import { mayBeHeavy } from "../../src/permissions/read-only.ts";
import { site } from "../permissions/site.ts";
import { ScriptedClock } from "../support/clock.ts";
import { has } from "../support/needs.ts";

const STEP_MS = 50;

/** A machine whose cores are shared evenly between the commands that want them and `others` that are not ours. */
function machine({ cores = 2, slots = 2 * cores, others = 0 } = {}) {
  const clock = new ScriptedClock(0);
  const started = [];
  const readUsage = async () =>
    new Map(started.map(({ cpuMs, needsMs }, pid) => [pid, { cpuMs, isRunnable: needsMs > 0, pids: [pid] }]));
  const scheduler = new Scheduler({ clock, slots, readUsage, giveWay: () => undefined });
  const settle = () => new Promise(setImmediate);

  /** A command that needs so much of a core. With none, it waits until it is ended. */
  function run(needsMs, { signal = new AbortController().signal, onQueued, ...request } = {}) {
    const command = { needsMs, cpuMs: 0 };
    const start = (cut, onLeader) =>
      new Promise((resolve) => {
        command.end = (exitCode) => resolve({ exitCode, timedOut: false });
        if (cut.aborted) return command.end(null);
        cut.addEventListener("abort", () => command.end(null));
        command.startedAt = clock.time;
        onLeader(started.push(command) - 1);
      });
    scheduler.run({ takesTurns: true, ...request }, signal, start, onQueued).then((exit) => {
      Object.assign(command, { exit, endedAt: clock.time });
    });
    return command;
  }

  async function pass(spanMs) {
    await settle();
    for (let passed = 0; passed < spanMs; passed += STEP_MS) {
      const busy = started.filter(({ needsMs, exit }) => needsMs > 0 && !exit);
      for (const command of busy) {
        command.cpuMs += STEP_MS * Math.min(1, cores / (busy.length + others));
        if (command.cpuMs >= command.needsMs) command.end(0);
      }
      clock.advance(STEP_MS);
      await settle();
    }
  }
  return { run, pass, clock };
}

const PASSED = { exitCode: 0, timedOut: false };
const TIMED_OUT = { exitCode: null, timedOut: true };

test.each([0, 30])("16 short tests pass within their timeouts, beside %d other busy programs", async (others) => {
  const { run, pass, clock } = machine({ others });
  const tests = Array.from({ length: 16 }, () => run(800, { timeoutMs: 5000 }));
  await pass(others ? 60_000 : 7000);
  expect(tests.map(({ exit }) => exit)).toEqual(tests.map(() => PASSED));
  expect(tests.filter(({ startedAt }) => startedAt === 0)).toHaveLength(4);
  expect(clock.timers).toEqual([]);
});

test("a command that waits times out on time, and one that spins when it has had that much of a core", async () => {
  const { run, pass } = machine({ others: 7 });
  const [waits, spins] = [run(0, { timeoutMs: 1200 }), run(Infinity, { timeoutMs: 1200 })];
  await pass(6000);
  expect([waits.exit, waits.endedAt, spins.exit, spins.endedAt]).toEqual([TIMED_OUT, 1200, TIMED_OUT, 4800]);
});

test("a command that turns out to wait gives up its slot, and a light one needs none", async () => {
  const { run, pass } = machine({ slots: 1 });
  const commands = [run(0), run(Infinity), run(0, { takesTurns: false }), run(100)];
  await pass(11_000);
  expect(commands.map(({ startedAt }) => startedAt)).toEqual([0, 100, 0, 10_100]);
});

test("the wait for a turn is shown, and a stop ends it", async () => {
  const { run, pass } = machine({ slots: 1 });
  const [feed, stop] = [new Feed(), new AbortController()];
  feed.show("a", "bash npm test");
  run(Infinity);
  const queued = run(100, { signal: stop.signal, timeoutMs: 100, onQueued: showsQueued(feed, "a") });
  await pass(1000);
  expect([feed.activityOf("a"), feed.isHeld("a")]).toEqual(["queued until a processor is free", true]);
  stop.abort();
  await pass(0);
  expect([feed.activityOf("a"), queued.startedAt]).toEqual(["bash npm test", undefined]);
  expect(queued.exit).toEqual({ exitCode: null, timedOut: false });
});

test("what only sleeps, waits or looks is light", () => {
  const light = [
    "sleep 5; echo x > f",
    "until curl -s localhost; do sleep 1; done",
    "git status | head",
    "tail -f log",
  ];
  const heavy = ["npm test", "sleep 1 && make", "timeout 5 pytest", "$RUNNER"];
  expect([...light, ...heavy].filter(mayBeHeavy)).toEqual(heavy);
});

test.if(has("bubblewrap")).each([false, true])("a command gives way (unsandboxed: %p)", async (unsandboxed) => {
  using place = site();
  const command = 'until [ "$(cat /proc/self/oom_score_adj)" = 1000 ]; do sleep 0.05; done; nice';
  expect(Number((await place.agent("root").run(command, { unsandboxed })).output)).toBeGreaterThanOrEqual(5);
});

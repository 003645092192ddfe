import { expect, test } from "bun:test";
import { openCoppice } from "../../src/daemon/coppice.ts";
import { Daemon } from "../../src/daemon/daemon.ts";
import { ScriptedClock } from "../support/clock.ts";
import { call, gate, isAlive, parts, ROOT, until } from "../support/scene.ts";
import { count, moves, never, Stage } from "./stage.ts";

/** Holds the first caller for ever, and lets later ones by. */
function trap() {
  const held = gate();
  let isSprung = false;
  const spring = () => {
    const wasSprung = isSprung;
    isSprung = true;
    return wasSprung ? undefined : held.pass();
  };
  return { reached: held.reached, spring };
}

const KILLS = {
  daemon: (stage) => stage.killDaemon(),
  "daemon, gently,": (stage) => stage.killDaemon("SIGTERM"),
  worker: (stage) => process.kill(stage.turns[0].pid, "SIGKILL"),
};

test.each(Object.keys(KILLS))(
  "with the %s killed mid-turn, the session goes on and has its brief once",
  async (who) => {
    const { reached, spring } = trap();
    await using stage = new Stage(moves({ run: "ls" }, async () => (await spring()) ?? { text: "Done." }));
    const root = await stage.start("BRIEF", { type: "worker" });
    await reached;
    await until(async () => (await stage.client.call("transcript", { target: root })).at(-1).body.kind === "result");

    await KILLS[who](stage);

    expect((await stage.wait(root)).outcome.text).toBe("Done.");
    const { prompts } = stage.turns.at(-1);
    expect([count(prompts, "BRIEF"), count(prompts, "restarted in the middle")]).toEqual([1, 1]);
    expect(isAlive(stage.turns[0].pid)).toBe(false);
  },
);

test.each([
  ["load resume", "before", 1, 0],
  ["load resume", "after", 1, 0],
  ["resume", "before", 1, 1],
  ["resume", "after", 2, 1],
])("with %s, a crash just %s the worker keeps a prompt loses nothing", async (abilities, when, copies, warnings) => {
  const { reached, spring } = trap();
  const brain = async () => (when === "after" && (await spring())) || { text: "Done." };
  await using stage = new Stage(brain, { abilities, arriving: () => when === "before" && spring() });
  const root = await stage.start("BRIEF", { type: "worker" });
  await reached;

  await stage.killDaemon();

  expect((await stage.wait(root)).outcome.text).toBe("Done.");
  const { prompts } = stage.turns.at(-1);
  expect([count(prompts, "BRIEF"), count(prompts, "you may have it already")]).toEqual([copies, warnings]);
  expect(count(prompts, "Mind the gap.")).toBe(copies);
});

test("a worker that cannot reload is interrupted, and its resume starts from the transcript", async () => {
  const { reached, spring } = trap();
  const brain = moves({ run: "cat README.md" }, async () => (await spring()) ?? { text: "Done." });
  await using stage = new Stage(brain, { abilities: "" });
  const root = await stage.start("BRIEF", { type: "worker" });
  await reached;
  await until(async () => (await stage.client.call("transcript", { target: root })).at(-1).body.kind === "result");

  await stage.killDaemon();

  expect(await stage.wait(root)).toMatchObject({
    agent: { state: "interrupted" },
    outcome: { status: "stopped", cause: expect.stringContaining("cannot reload a session") },
  });
  await stage.client.call("resume", { target: root });
  expect((await stage.wait(root)).outcome.text).toBe("Done.");
  expect(stage.turns.at(-1).prompts).toEqual([expect.stringMatching(/Mind the gap.*BRIEF.*result: hello.*resumed/s)]);
});

test("a request that a crash cut off is withdrawn, and its call gets a result", async () => {
  await using stage = new Stage(({ prompts }) => (prompts.length > 1 ? { text: "Done." } : { run: "touch x" }));
  const root = await stage.start("GO", { type: "worker" });
  await stage.agent(root, ({ state }) => state === "needs_input");

  await stage.killDaemon();

  expect((await stage.wait(root)).outcome.text).toBe("Done.");
  expect(await stage.client.call("requests", {})).toEqual([]);
  expect((await stage.coppice("show", root)).stdout).toContain("Its process ended during this call.");
});

test("a report that was made before a crash is the outcome, with no further turn", async () => {
  const { reached, spring } = trap();
  const native = parts({ ROOT: [{ calls: [call("agent", { task: "WORK", type: "worker" })] }, { text: "Noted." }] });
  const report = { tool: "agent_report", input: { verdict: "PASS", summary: "Made it.", evidence: "" } };
  await using stage = new Stage(moves(report, spring), { native });
  const root = await stage.start("ROOT");
  await reached;

  await stage.killDaemon();
  await stage.wait(root);

  expect(count(stage.requestsOf("ROOT").at(-1).prompts, "PASS: Made it.")).toBe(1);
  expect(stage.turns).toHaveLength(2);
});

test("a worker fails after 30 silent minutes, which do not include a wait for a person", async () => {
  const held = gate();
  await using stage = new Stage(moves({ run: "touch x" }, () => held.pass().then(never)));
  process.env.COPPICE_ROOT = ROOT;
  const clock = new ScriptedClock(Date.now());
  const daemon = new Daemon(openCoppice(stage.home, clock, console.error));
  await daemon.listen();
  await using _ = { [Symbol.asyncDispose]: () => Promise.all([daemon.leave(), daemon.left.promise]) };
  const root = await stage.start("GO", { type: "worker" });
  const request = await until(async () => (await stage.client.call("requests", {}))[0]);

  clock.advance(45 * 60_000);
  await stage.client.call("answer", { request: request.id, answer: { kind: "once" } });
  await held.reached;
  await until(async () => (await stage.client.call("transcript", { target: root })).at(-1).body.kind === "result");
  clock.advance(29 * 60_000);
  expect((await stage.agent(root)).state).toBe("running");
  clock.advance(60_000);

  expect((await stage.wait(root)).outcome.cause).toContain("said nothing for 30m");
  expect(isAlive(stage.turns[0].pid)).toBe(false);
});

import { expect, test } from "bun:test";
import { call, gate, isAlive, parts, until } from "../support/scene.ts";
import { count, moves, never, Stage } from "./stage.ts";

const REPORT = { tool: "agent_report", input: { verdict: "PASS", summary: "Made it.", evidence: "Saw it." } };
const hasOutcome = ({ prompts }) => prompts.join().includes("<coppice:outcome");

test("a worker edits in its own worktree, reports as itself, and its parent merges the change", async () => {
  const native = parts({
    ROOT: [
      { calls: [call("agent", { task: "WORK", type: "worker", name: "maker" })] },
      { text: "Waiting." },
      { calls: [call("agent_merge", { target: "maker" })] },
      { text: "Merged." },
    ],
  });
  const brain = moves({ text: "On it.", write: "made.txt", content: "new\n" }, { run: "ls missing" }, REPORT, {
    text: "Done.",
    usd: 0.25,
  });
  await using stage = new Stage(brain, { native });

  expect(await stage.coppice("run", "ROOT")).toMatchObject({ code: 0, stdout: "Merged.\n" });

  expect(stage.read("made.txt")).toBe("new\n");
  const heard = stage.requestsOf("ROOT")[2].prompts.at(-1);
  expect(heard).toContain("PASS: Made it.");
  expect(heard).toContain('2 tool calls; 1 command (1 failed); changed 1 file: "made.txt"');
  const maker = await stage.agent("maker");
  expect(maker).toMatchObject({ engine: "acp", model: "own", usage: { input: 100, output: 10, usd: 0.25 } });
  expect(stage.turns[0].prompts[0]).toContain("Mind the gap.");
  expect(isAlive(stage.turns[0].pid)).toBe(false);
  const { stdout } = await stage.coppice("show", "maker");
  expect(stdout).toMatch(/On it\..*edit made\.txt.*\+new.*bash ls missing.*agent_report.*Done\./s);
});

test("a follow-up goes to the same session, once, and adds only what the running cost has grown by", async () => {
  await using stage = new Stage(({ prompts }) => ({ text: `Turn ${prompts.length}`, usd: prompts.length * 2 }));
  const root = await stage.start("FIRST", { type: "worker", model: "other" });
  await stage.wait(root);

  await stage.client.call("send", { to: root, text: "SECOND" });
  const { agent, outcome } = await stage.wait(root);

  const { prompts, model } = stage.turns.at(-1);
  expect(["FIRST", "SECOND", "Mind the gap."].map((word) => count(prompts, word))).toEqual([1, 1, 1]);
  expect([outcome.text, agent.usage.usd, model]).toEqual(["Turn 2", 4, "other"]);
});

test("a cost that is not reported stays unknown", async () => {
  await using stage = new Stage(() => ({ text: "Done." }));
  const { agent } = await stage.run("GO", { type: "worker" });
  expect(agent.usage).toMatchObject({ input: 100, usd: null });
});

test("with one slot, a worker that waits for workers does not hold it, and its native child has a native model", async () => {
  let alive = [];
  const brain = (turn) => {
    alive = [...new Set([...alive, turn.pid])].filter(isAlive);
    if (alive.length > 1) return { error: -32603 };
    if (turn.prompts[0].includes("LEAF")) return { text: "A leaf." };
    if (hasOutcome(turn)) return { text: `${count(turn.prompts, "<coppice:outcome ")} back` };
    const child = (type) => ({ tool: "agent", input: { task: "LEAF", type, isolation: "none" } });
    return moves(child("worker"), child("worker"), child("general"), { text: "Waiting." })(turn);
  };
  await using stage = new Stage(brain, { native: () => ({ text: "Native." }), settings: { limits: { workers: 1 } } });

  const { outcome } = await stage.run("ROOT", { type: "worker", model: "other" });

  expect(outcome.text).toBe("3 back");
  expect((await stage.json("list")).map(({ model, status }) => [model, status])).toEqual([
    ...Array(3).fill(["other", "completed"]),
    ["fake/m", "completed"],
  ]);
});

test("a worker is shown as queued only while others hold all the processes", async () => {
  const held = gate();
  const brain = ({ prompts }) => (prompts.join().includes("HOLD") ? held.pass() : { text: "Done." });
  await using stage = new Stage(brain, { settings: { limits: { workers: 1 } } });
  expect((await stage.coppice("run", "--type", "worker", "ALONE")).stderr).not.toContain("queued");

  await stage.start("HOLD", { type: "worker" });
  await held.reached;
  const second = await stage.start("SECOND", { type: "worker" });
  await stage.agent(second, (agent) => JSON.stringify(agent).includes("queued for a worker process"));
  held.open({ text: "Done." });
  expect((await stage.client.call("wait", { target: second })).outcome.text).toBe("Done.");
});

test("a stop cancels the turn and ends the process, and a resume goes on in the same session", async () => {
  const held = gate();
  await using stage = new Stage(({ prompts, results }) => {
    if (prompts.length > 1) return { text: "Back." };
    return results.length === 0 ? { run: "ls" } : held.pass().then(never);
  });
  const root = await stage.start("BRIEF", { type: "worker" });
  await held.reached;

  await stage.client.call("stop", { target: root });
  await stage.agent(root, ({ state }) => state === "stopped");
  expect(isAlive(stage.turns[0].pid)).toBe(false);
  await stage.client.call("resume", { target: root });

  expect((await stage.wait(root)).outcome.text).toBe("Back.");
  expect(count(stage.turns.at(-1).prompts, "BRIEF")).toBe(1);
});

test("a stop does not say of a worker's running command that it did not run", async () => {
  await using stage = new Stage(moves({ run: "touch begun; sleep 600" }));
  const root = await stage.start("BRIEF", { type: "worker", auto: true });
  await until(() => Bun.file(`${stage.project}/begun`).exists());

  await stage.client.call("stop", { target: root });

  const entries = await stage.client.call("transcript", { target: root });
  expect(entries.find(({ body }) => body.kind === "result").body.text).toContain("It had started");
});

test("mail that comes during a turn is the next turn", async () => {
  const held = gate();
  await using stage = new Stage(async ({ prompts }) => {
    await held.pass();
    return { text: `Turn ${prompts.length}` };
  });
  const root = await stage.start("BRIEF", { type: "worker" });
  await held.reached;
  await stage.client.call("send", { to: root, text: "MORE" });
  held.open();

  expect((await stage.wait(root)).outcome.text).toBe("Turn 2");
  expect(stage.turns.at(-1).prompts.map((text) => count([text], "MORE"))).toEqual([0, 1]);
});

test.each([
  ["an error", { error: -32603 }, "answered with an error: No good"],
  ["a missing login", { error: -32000 }, "Log in with its own command"],
  ["an answer that is cut off", { text: "Half", stop: "max_tokens" }, "cut off"],
  ["a turn that it cancelled", { text: "Half", stop: "cancelled" }, "cancelled its turn"],
  ["an empty turn", {}, "without a word or a call"],
])("%s is a failure", async (_, move, cause) => {
  await using stage = new Stage(() => move);
  const { outcome } = await stage.run("GO", { type: "worker" });
  expect(outcome).toMatchObject({ status: "failed", cause: expect.stringContaining(cause) });
});

test("a model that it lacks, a program that is missing and one that dies are each named", async () => {
  await using stage = new Stage(never);
  stage.addType("missing", ["no-such-program"]);
  stage.addType("broken", ["sh", "-c", "echo not JSON; echo no settings >&2; exit 3"]);
  const causeOf = async (input) => (await stage.run("GO", input)).outcome.cause;

  expect(await causeOf({ type: "worker", model: "third" })).toContain("no model third. It has: own, other");
  expect(await causeOf({ type: "missing" })).toContain("Cannot start no-such-program");
  expect(await causeOf({ type: "broken" })).toContain("sh ended with code 3: no settings");
});

test("limits.steps and a budget bind within a turn", async () => {
  await using stage = new Stage(({ results }) => ({ run: "ls", usd: results.length + 1 }), {
    settings: { limits: { steps: 5 } },
  });
  expect((await stage.run("GO", { type: "worker" })).outcome.cause).toContain("limits.steps");
  expect((await stage.run("GO", { type: "worker", budget: { usd: 2 } })).outcome.cause).toContain("$2.00 is spent");
  await until(() => stage.turns.every(({ pid }) => !isAlive(pid)));
});

test("a worker gets its own maker's key and no other", async () => {
  await using stage = new Stage(() => ({ text: "Done." }));
  const env = { GEMINI_API_KEY: "its-own", OPENAI_API_KEY: "another's" };
  for (const type of ["worker", "stranger"]) await stage.spawn(["run", "--type", type, "GO"], { env }).done;
  expect(stage.turns.map(({ env }) => [env.GEMINI_API_KEY, env.OPENAI_API_KEY])).toEqual([
    ["its-own", undefined],
    [undefined, undefined],
  ]);
});

test.each([{ usd: 1 }, { tokens: 100_000 }, { minutes: 5 }])(
  "a child of unknown cost ends a budget in dollars, and a new budget of %j goes on",
  async (budget) => {
    const native = ({ replies }) =>
      replies === 0 ? { calls: [{ name: "agent", input: { task: "GO", type: "worker" } }] } : { text: "Heard." };
    await using stage = new Stage(() => ({ text: "Done." }), { native });
    const { agent, outcome } = await stage.run("ROOT", { budget: { usd: 1 } });
    expect(outcome.cause).toContain("no known price");

    await stage.client.call("continue", { budget });

    expect((await stage.wait(agent.id)).outcome).toMatchObject({ status: "completed", text: "Heard." });
  },
);

test("a follow-up is read after the step under way, in the same process, and keeps that step's work", async () => {
  const held = gate();
  await using stage = new Stage(({ prompts, results }) => {
    if (prompts.length > 1) return { text: `Heard ${count(prompts, "Make it round.")}.` };
    return results.length === 0 ? held.pass().then(() => ({ write: "made.txt", content: "kept" })) : never();
  });
  const root = await stage.start("WORK", { type: "worker" });
  await held.reached;

  await stage.client.call("send", { to: root, text: "Make it round." });
  held.open();

  expect((await stage.wait(root)).outcome.text).toBe("Heard 1.");
  expect(stage.read("made.txt")).toBe("kept");
  expect(new Set(stage.turns.map(({ pid }) => pid)).size).toBe(1);
});

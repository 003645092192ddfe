import { expect, test } from "bun:test";
import { call, gate, until } from "../support/scene.ts";
import { echo, promptOf, REFUSED, script, WorkflowScene } from "./support.ts";

/** Numbers from 0 to 1, the same for each seed. */
function seeded(seed) {
  return () => Number(Bun.hash(String(seed++)) % 10_000n) / 10_000;
}

const twoStages = (count) => `return pipeline(Array.from({ length: ${count} }, (_, i) => i),
  (i) => agent("first " + i), (previous) => agent("second " + previous))`;
const valuesOf = (count) => Array.from({ length: count }, (_, i) => `<second <first ${i}>>`);

test("a resume in a new process, from another folder, runs only the failed step and its dependant", async () => {
  const random = seeded(1);
  let broken = true;
  await using scene = new WorkflowScene(async (request) => {
    await Bun.sleep(random() * 20);
    return broken && promptOf(request) === "first 7" ? REFUSED : echo(request);
  });
  const id = await scene.begin(twoStages(20));
  expect(await scene.result(id)).toEqual(valuesOf(20).with(7, null));
  expect(scene.takePrompts()).toHaveLength(39);
  broken = false;
  await scene.killDaemon();

  const { code, stdout, stderr } = await scene.spawn(["workflow", "resume", id], { cwd: scene.top }).done;
  expect([code, JSON.parse(stdout)]).toEqual([0, valuesOf(20)]);
  expect(scene.takePrompts()).toEqual(["first 7", "second <first 7>"]);
  expect(stderr).toContain("40/40 done · 38 reused");
});

test("to resume what has no journal is an error, not a new run", async () => {
  await using scene = new WorkflowScene(() => ({ text: "Hello." }));
  const { agent } = await scene.run("Say hello");
  expect((await scene.coppice("workflow", "resume", agent.id)).stderr).toContain("has no journal");
  expect(await scene.coppice("workflow", "resume", "nothing")).toMatchObject({ code: 2, stdout: "" });
  expect((await scene.coppice("workflow", "resume")).stderr).toContain("No workflow has run");
});

test("after an edit to its file, only what changed runs", async () => {
  await using scene = new WorkflowScene(echo);
  const write = (body) => scene.write("flow.js", script(body));
  write(`await agent("same"); await agent("same"); await agent("old", { key: "k" }); await agent("gone"); oops()`);
  const failed = await scene.coppice("workflow", "run", "flow.js");
  expect([failed.code, failed.stdout]).toEqual([1, ""]);
  expect(failed.stderr).toContain("flow.js, line 2: ReferenceError: oops is not defined");
  expect(scene.takePrompts()).toEqual(["gone", "old", "same", "same"]);

  write(`return [await agent("added"), await agent("new", { key: "k" }),
    ...await parallel([1, 2, 3].map((n) => () => agent("same", { label: "renamed " + n })))]`);
  const { stdout } = await scene.coppice("run", "--continue");
  expect(JSON.parse(stdout)).toEqual(["<added>", "<new>", "<same>", "<same>", "<same>"]);
  expect(scene.takePrompts()).toEqual(["added", "new", "same"]);
  expect((await scene.coppice("run", "--continue")).stdout).toBe(stdout);
  expect(scene.takePrompts()).toEqual([]);
});

test("a changed step runs again even if it was the last to settle", async () => {
  await using scene = new WorkflowScene(echo);
  const body = 'return agent(args, { key: "only" })';
  expect(await scene.play(body, { args: "old" })).toBe("<old>");
  expect(await scene.replay({ args: "new" })).toBe("<new>");
});

test("a replay hears of steps in the order in which they first settled, and logs nothing twice", async () => {
  const gates = { a: gate(), b: gate(), c: gate(), last: gate() };
  await using scene = new WorkflowScene(async (request) => {
    await gates[promptOf(request)].pass();
    return echo(request);
  });
  const id = await scene.begin(`const heard = []
    await parallel(["a", "b", "c"].map((word) => async () => { heard.push([await agent(word), budget.spent()]); log(word) }))
    return [heard, await agent("last")]`);
  for (const word of ["c", "a", "b"]) {
    gates[word].open();
    await until(async () => (await scene.logs()).includes(word));
  }
  await gates.last.reached;
  await scene.killDaemon();
  gates.last.open();
  const value = await scene.result(id);
  expect(value[0].map(([word]) => word)).toEqual(["<c>", "<a>", "<b>"]);
  expect(await scene.logs()).toEqual(["c", "a", "b"]);
  expect(await scene.replay()).toEqual(value);
});

test("killed at 20 random moments, it returns the same value and no finished step runs twice", async () => {
  const random = seeded(2);
  const finished = new Set();
  const repeated = [];
  let allowance = 0;
  await using scene = new WorkflowScene(async (request) => {
    if (finished.has(promptOf(request))) repeated.push(promptOf(request));
    // Rationed, so that work is left for every kill however fast the machine is.
    await until(() => request.signal.aborted || allowance-- > 0);
    return echo(request);
  });
  const id = await scene.begin(twoStages(100), { concurrency: 4 });
  const settled = async () => (await scene.steps(id)).filter(({ status }) => status === "done");
  for (let kills = 0; kills < 20; kills++) {
    // A run that makes no progress in three launches is failed on purpose, so each of the four gets an answer.
    const target = (await settled()).length + 4;
    allowance = 4;
    await until(async () => (await settled()).length >= target);
    const labels = (await settled()).map(({ label }) => label);
    allowance = 4;
    await Bun.sleep(random() * 25);
    await scene.killDaemon();
    allowance = 0;
    for (const label of labels) finished.add(label);
  }
  allowance = Infinity;
  const { stdout } = await scene.coppice("run", "--continue");
  expect(JSON.parse(stdout)).toEqual(valuesOf(100));
  expect(repeated).toEqual([]);
  const agents = (await scene.client.call("list", {})).filter(({ parent }) => parent === id);
  expect(agents).toHaveLength(200);
  for (const { id: target } of agents) {
    const entries = await scene.client.call("transcript", { target });
    expect(entries.filter(({ body }) => body.kind === "reply")).toHaveLength(1);
  }
}, 120_000);

/** Its step `held` waits until the test opens the gate. */
function holding() {
  const held = gate();
  const scene = new WorkflowScene(async (request) => {
    if (promptOf(request) === "held") await held.pass();
    return echo(request);
  });
  return { scene, held, body: 'return [await agent("before"), await agent("held"), await agent("after")]' };
}

test.each(["resume", "resumeWorkflow", "send"])("a step stopped with its workflow goes on after %s", async (verb) => {
  const { scene, held, body } = holding();
  await using _ = scene;
  const id = await scene.begin(body);
  await held.reached;
  for (let round = 0; round < 2; round++) {
    await scene.client.call("stop", { target: id });
    await scene.client.call(verb, verb === "send" ? { to: id, text: "Go on." } : { target: id });
  }
  held.open();
  expect(await scene.result(id)).toEqual(["<before>", "<held>", "<after>"]);
  expect(await scene.client.call("list", {})).toHaveLength(4);
  expect(scene.takePrompts().filter((prompt) => prompt !== "held")).toEqual(["after", "before"]);
});

test("a workflow at work refuses a message and an interrupt, and goes on", async () => {
  const { scene, held, body } = holding();
  await using _ = scene;
  const id = await scene.begin(body);
  await held.reached;

  const codeOf = (...call) => scene.client.call(...call).catch(({ code }) => code);
  expect(await codeOf("send", { to: id, text: "Skip the last step." })).toBe("not_addressable");
  expect(await codeOf("interrupt", { target: id })).toBe("not_addressable");

  held.open();
  expect(await scene.result(id)).toEqual(["<before>", "<held>", "<after>"]);
});

test("a step that writes to its workflow is told how its answer gets there", async () => {
  await using scene = new WorkflowScene(({ results }) =>
    results[0] ? { text: results[0] } : { calls: [call("agent_send", { to: "parent", text: "Half done." })] },
  );
  expect(await scene.play(`return agent("Go.")`)).toContain("It gets your answer when you end your turn.");
});

test("crashes that a step does not outlast fail the workflow, and leave no null in its value", async () => {
  const { scene, held, body } = holding();
  await using _ = scene;
  const id = await scene.begin(body);
  for (let crashes = 1; crashes <= 3; crashes++) {
    await scene.agent(id, () => scene.requestsOf("held").length === crashes);
    await scene.killDaemon();
  }
  expect(await scene.result(id)).toEqual({ failed: expect.stringContaining("died 3 times") });
  held.open();
  expect(JSON.parse((await scene.coppice("run", "--continue")).stdout)).toEqual(["<before>", "<held>", "<after>"]);
  expect(await scene.client.call("list", {})).toHaveLength(4);
});

test("a step that the user stops is null", async () => {
  const { scene, held, body } = holding();
  await using _ = scene;
  const id = await scene.begin(body);
  await held.reached;
  await scene.client.call("stop", { target: (await scene.steps()).at(-1).agent });
  expect(await scene.result(id)).toEqual(["<before>", null, "<after>"]);
});

test("a step that an edit removes does not go on", async () => {
  const next = gate();
  await using scene = new WorkflowScene(async (request) => {
    if (promptOf(request) === "removed") return { stall: true };
    await next.pass();
    return echo(request);
  });
  scene.write("flow.js", script('return agent("removed")'));
  const id = await scene.begin("", { script: undefined, file: "flow.js" });
  const removed = await until(async () => (await scene.steps())[0]?.agent);
  await scene.client.call("stop", { target: id });
  scene.write("flow.js", script('return agent("next")'));
  await scene.client.call("resume", { target: id });
  await next.reached;
  expect((await scene.agent(removed)).status).toBe("stopped");
  next.open();
  expect(await scene.result(id)).toBe("<next>");
});

test.each(["resume", "resumeWorkflow"])("a pause drains, outlives a crash and is lifted by %s", async (verb) => {
  const { scene, held, body } = holding();
  await using _ = scene;
  const id = await scene.begin(body);
  await held.reached;
  expect((await scene.coppice("workflow", "pause")).stdout).toContain("1 running step will finish");
  held.open();
  await until(async () => (await scene.steps()).length === 3);
  await scene.killDaemon();
  await scene.agent(id, ({ activity }) => activity === "paused");
  expect((await scene.steps()).map(({ status }) => status)).toEqual(["done", "done", "queued"]);
  await scene.client.call(verb, { target: id });
  expect(await scene.result(id)).toEqual(["<before>", "<held>", "<after>"]);
});

test("a spent budget fails the workflow, and a new one takes it on from there", async () => {
  await using scene = new WorkflowScene((request) => ({ ...echo(request), usage: { input: 90, output: 10 } }));
  const body = 'for (const word of ["a", "b", "c", "d"]) await agent(word)\nreturn [budget.total, budget.remaining()]';
  expect(await scene.play(body, { budget: { tokens: 150 } })).toEqual({ failed: expect.stringContaining("budget") });
  expect(await scene.replay({ budget: { tokens: 1000 } })).toEqual([1200, 800]);
  expect(scene.takePrompts()).toEqual(["a", "b", "c", "d"]);
});

test("a checkpoint waits through a crash, is asked once, and never passes unanswered", async () => {
  await using scene = new WorkflowScene(echo);
  scene.write("ask.js", script('return agent(await checkpoint("Which?", { options: ["left", "right"] }))'));
  const unattended = await scene.coppice("workflow", "run", "ask.js", "--auto");
  expect(unattended.code).toBe(1);
  expect(unattended.stderr).toContain("A checkpoint needs a person");

  const id = (await scene.coppice("workflow", "resume", "--detach")).stdout.trim();
  const request = await until(async () => (await scene.client.call("requests", {}))[0]);
  expect(request.ask).toEqual({ kind: "question", text: "Which?", options: ["left", "right"] });
  await scene.killDaemon();
  await scene.client.call("answer", { request: request.id, answer: { kind: "text", text: "left" } });
  expect(await scene.result(id)).toBe("<left>");
  expect(await scene.replay()).toBe("<left>");
});

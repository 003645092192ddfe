import { expect, test } from "bun:test";
import { gate } from "../support/scene.ts";
import { echo, promptOf, REFUSED, report, script, WorkflowScene } from "./support.ts";

test("a script in Claude Code's dialect runs unchanged", async () => {
  await using scene = new WorkflowScene((request) => (promptOf(request) === "bad" ? REFUSED : echo(request)));
  const source = `\ufeff// A comment may come first.\r
export const meta = { name: 'dialect', description: \`Two \` + 'parts', phases: [{ title: 'One', detail: 'd' }, { title: 'Two' }] }
phase('One')
const merge = await parallel([() => agent('a', { model: 'haiku', effort: 'max', agentType: 'general-purpose' }), () => agent('bad'), () => { throw new Error('oops') }])
log(\`\${meta.name} \${merge.length}\`)
const piped = await pipeline(['x', 'bad', 'y'], (item) => agent(item, { phase: 'Two', label: 'first' }), (previous, item, index) => {
  if (item === 'y') throw new Error('dropped')
  return [previous, item, index]
})
return { merge, piped, noArgs: args === undefined, budget: [budget.total, budget.spent() > 0, budget.remaining() === Infinity] }`;
  expect(await scene.play("", { script: source })).toEqual({
    merge: ["<a>", null, null],
    piped: [["<x>", "x", 0], null, null],
    noArgs: true,
    budget: [null, true, true],
  });
  const { description, phases } = await scene.client.call("workflowProgress", {});
  expect(description).toBe("Two parts");
  expect(phases.map(({ title, steps }) => [title, steps.map(({ status }) => status)])).toEqual([
    ["One", ["done", "failed"]],
    ["Two", ["done", "failed", "done"]],
  ]);
  const logs = await scene.logs();
  expect(logs).toContain("dialect, line 4: Error: oops");
  expect(logs).toContain("dialect 3");
  expect(logs.at(-1)).toContain("haiku is not set up");
});

test("a result that misses its schema is sent back with the reason, twice at most", async () => {
  const answers = {
    learns: [report({ n: "one" }), report({ n: 1 })],
    fenced: [{ text: 'Here:\n```json\n{"n": 2}\n```' }],
    never: [{ text: "No." }],
  };
  await using scene = new WorkflowScene((request) => {
    const turns = answers[promptOf(request)];
    return turns[Math.min(request.replies, turns.length - 1)];
  });
  const body = `const schema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] }
    return parallel(["learns", "fenced", "never"].map((word) => () => agent(word, { schema })))`;
  expect(await scene.play(body)).toEqual([{ n: 1 }, { n: 2 }, null]);
  const requestsOf = (word) => scene.model.requests.filter((request) => promptOf(request) === word);
  expect(requestsOf("learns")[0].prompts[0]).toContain('"required":["n"]');
  expect(requestsOf("learns")[1].prompts.at(-1)).toContain('result/n: Instance type "string" is invalid');
  expect(requestsOf("never")).toHaveLength(3);
  expect(await scene.play(`return agent("fenced", { schema: { $ref: "#/missing" } })`)).toEqual({
    failed: expect.stringContaining("line 2: Error: Its schema cannot be used"),
  });
});

test("steps beyond the concurrency queue, and limits.children and limits.agents do not apply", async () => {
  const full = gate();
  let [running, most] = [0, 0];
  await using scene = new WorkflowScene(
    async (request) => {
      most = Math.max(most, ++running);
      if (running === 3) full.open();
      await full.pass();
      running--;
      return echo(request);
    },
    { settings: { limits: { children: 1, agents: 2 } } },
  );
  const body = 'return parallel(Array.from({ length: 12 }, (_, i) => () => agent("s" + i)))';
  expect(await scene.play(body, { concurrency: 3 })).toEqual(Array.from({ length: 12 }, (_, i) => `<s${i}>`));
  expect(most).toBe(3);
});

test("a step past its timeout is null, and one that the script leaves behind is stopped", async () => {
  await using scene = new WorkflowScene((request) => (promptOf(request) === "quick" ? echo(request) : { stall: true }));
  const body = `return [await agent("slow", { timeoutMs: 50 }), await Promise.race([agent("loser"), agent("quick")])]`;
  expect(await scene.play(body)).toEqual([null, "<quick>"]);
  expect((await scene.steps()).map(({ status, cause }) => [status, cause])).toEqual([
    ["failed", "It ran past its timeoutMs."],
    ["stopped", "The script returned without waiting for it."],
    ["done", null],
  ]);
});

test("a nested workflow has its own arguments and keys, and nests no further", async () => {
  const files = {
    ".claude/workflows/inner.js": script('return agent("in " + args, { key: "k" })', "known-as"),
    "deep.js": script('\nreturn workflow("inner")'),
  };
  await using scene = new WorkflowScene(echo, { files });
  const body = `return [await agent("out", { key: "k" }), await workflow("inner", 1), await workflow("Known As", 2),
    await workflow({ scriptPath: "deep.js" }).catch((error) => error.message)]`;
  expect(await scene.play(body)).toEqual(["<out>", "<in 1>", "<in 2>", expect.stringContaining("one level")]);
});

test("a script has no files, network, clock or randomness", async () => {
  await using scene = new WorkflowScene(echo);
  const body = `const tries = [() => Date.now(), () => new Date(), () => Date(), () => new (new Date(0).constructor)(),
      () => Math.random(), () => performance.now(), () => fetch, () => process, () => require, () => Bun, () => setTimeout,
      () => import("node:fs")]
    return [(await parallel(tries)).filter((value) => value !== null), new Date(0).getHours()]`;
  expect(await scene.play(body)).toEqual([[], 0]);
});

test("an error names its cause and the script's line", async () => {
  await using scene = new WorkflowScene(echo);
  const causes = {
    "\nnull.x": "test, line 3: TypeError",
    'await agent("a")\n\nawait agent("b", { agentType: "nobody" })': 'line 4: Error: There is no agent type "nobody"',
    "await agent(7)": "line 2: Error: Bad input for agent(). prompt",
    'await agent("a", { key: "k" })\nawait agent("b", { key: "k" })': 'line 3: Error: Two steps have the key "k"',
    'await parallel([agent("a")])': "line 2: TypeError: parallel takes an array of functions",
    'await merge("k")': 'line 2: Error: No step with the key "k" has succeeded',
    "const loop = {}; loop.loop = loop; return loop": "circular",
    "const down = () => down() + 1\ndown()": "line 2: RangeError",
    "const all = []\nfor (;;) all.push(new Uint8Array(1e7))": "more than 128 MB",
    'return "x".repeat(3e6)': "longer than 2000000 characters",
    'for (;;) agent("a")': "20000 calls",
    "await new Promise(() => {})": "nothing can settle",
  };
  for (const [body, cause] of Object.entries(causes)) {
    expect(await scene.play(body)).toEqual({ failed: expect.stringContaining(cause) });
  }
  const refusals = {
    "return 1": "must open with export const meta",
    [script("\nconst n: number = 1")]: "line 3: Missing initializer",
    [script('import fs from "node:fs"')]: "line 2: a workflow can import nothing",
    "export const meta = { name: f() }": "only literals",
    "export const meta = { description: 'd' }": "meta.name",
    [script("[".repeat(100_000))]: "line 2",
  };
  for (const [source, why] of Object.entries(refusals)) {
    expect(await scene.begin("", { script: source }).catch((error) => error.message)).toContain(why);
  }
});

test("an endless loop is ended, and other work goes on meanwhile", async () => {
  await using scene = new WorkflowScene(echo);
  const loops = [
    "\nfor (;;) try { for (;;) Math.abs(1) } catch {}",
    "for (;;) await parallel([async () => { for (;;) await 0 }])",
  ];
  const busy = await Promise.all(loops.map((body) => scene.begin(body)));
  expect(await scene.play('return agent("meanwhile")')).toBe("<meanwhile>");
  for (const id of busy) expect((await scene.agent(id)).state).toBe("running");
  expect(await Promise.all(busy.map((id) => scene.result(id)))).toEqual([
    { failed: expect.stringContaining("line 3: It computed for 5 s") },
    { failed: expect.stringContaining("It computed for 5 s") },
  ]);
});

test("every name that Claude Code has for a model falls back, and no other does", async () => {
  await using scene = new WorkflowScene(echo);
  const args = ["fable", "Opus[1m]", "claude-opus-4-6", "inherit", "anthropic/claude-opus-4-6", "nonesuch"];
  const value = await scene.play("return pipeline(args, (model) => agent(model, { model }))", { args });
  expect(value).toEqual(["<fable>", "<Opus[1m]>", "<claude-opus-4-6>", "<inherit>", null, null]);
});

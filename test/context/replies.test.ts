import { expect, test } from "bun:test";
import { summaryIn } from "../../src/engines/native/summary.ts";
import { call, parts, Scene } from "../support/scene.ts";
import { spawn, World } from "../support/world.ts";

test.each([{ text: "" }, { reasoning: "Hm." }, { text: "<think>Hm.</think>\n" }])(
  "the reply %j is asked for again, and then fails the run",
  async (reply) => {
    await using scene = new Scene(() => reply);
    const { code, stderr } = await scene.coppice("run", "TASK");

    expect([code, scene.model.requests.length]).toEqual([1, 3]);
    expect(stderr).toContain("3 empty replies");
  },
);

const WRITE = '{"name": "write", "arguments": {"path": "a.txt", "content": "x"}}';

test.each([
  `${WRITE}\n\nIt is fixed.`,
  `<tool_call>${WRITE}</tool_call>`,
  "Now:\n<function=write>\n</function>",
  `<!-- ${WRITE} -->`,
  `<tool_call>\t${WRITE}`,
  `<tools>\n{"type": "function", "function": ${WRITE}}`,
])("the call in the text %j is not run, is asked for again, and then fails the run", async (text) => {
  await using scene = new Scene(() => ({ text }));
  const { outcome } = await scene.run("TASK");

  expect(outcome).toMatchObject({ status: "failed", cause: expect.stringContaining("tool calls as text") });
  expect(scene.model.requests).toHaveLength(3);
  expect(scene.model.requests[1].prompts.at(-1)).toContain("nothing ran");
  expect(scene.git("status", "--short")).toBe("");
});

test.each([`Like this:\n\`\`\`json\n${WRITE}\n\`\`\``, `It sent ${WRITE}.`, '{"name": "sum", "arguments": [1]}'])(
  "%j is an answer",
  async (text) => {
    await using scene = new Scene(() => ({ text }));

    expect((await scene.run("TASK")).outcome).toMatchObject({ status: "completed", text });
  },
);

test("an empty reply is a way to wait, and otherwise no answer", async () => {
  await using world = await World.open();
  await world.start();
  (await world.next("root")).use(spawn("kid"));
  (await world.next("root")).say("");
  (await world.next("kid")).say("");
  const again = await world.next("kid");
  expect(world.states().root).toBe("waiting");

  again.say("Found it.");
  await world.next("root");
  expect(world.outcomesOf("kid")).toMatchObject([{ status: "completed", text: "Found it." }]);
});

const LONG = "The parser is fixed. ".repeat(30).trim();
const said = (text, more) => ({ parts: [{ kind: "text", text }], ...more });

test.each([
  [said("Sure.\n<summary>Fixed.</summary>"), "Fixed."],
  [said(LONG), LONG],
  [said("The parser is fixed, and its tests pass."), "The parser is fixed, and its tests pass."],
  [said("Let me check one more file first"), undefined],
  [said("Good. Now I'll run the tests of the parser."), undefined],
  [said(`${LONG}\nLet me check one more file.`), undefined],
  [said("Done."), undefined],
  [said("<summary></summary>"), undefined],
  [said(`<summary>${LONG}`, { truncated: true }), undefined],
  [{ parts: [...said(LONG).parts, { kind: "call", name: "read" }] }, undefined],
])("summary %#", (reply, summary) => {
  expect(summaryIn(reply, true)).toBe(summary);
});

test("history is replaced only by a summary", async () => {
  let summary = "Let me check one more file first";
  const isAsked = ({ prompts }) => prompts.at(-1).includes("nearly full");
  await using scene = new Scene((request) => ({ text: isAsked(request) ? summary : "ok" }));
  const { agent } = await scene.run("TASK");
  await scene.coppice("run", "--continue", "two");
  await scene.client.call("configure", { target: agent.id, compact: true });

  expect((await scene.coppice("run", "--continue", "three")).stderr).toContain("the model wrote no summary");
  expect(scene.model.requests.filter(isAsked)).toHaveLength(3);
  summary = "<summary>All is well.</summary>";
  expect((await scene.coppice("run", "--continue")).code).toBe(0);
  expect(scene.model.requests.at(-1).prompts[0]).toContain("All is well.");
});

test("run --plan tells the root and its children from the start, and lasts until a prompt without it", async () => {
  const edit = { calls: [call("write", { path: "new.txt", content: "x" })] };
  const root = ({ replies, last, prompts }) => {
    if (replies === 0) return { calls: [call("agent", { task: "CHILD" }), ...edit.calls] };
    return last === "prompt" && prompts.at(-1) === "Do it" ? edit : { text: "ok" };
  };
  await using scene = new Scene(parts({ ROOT: root, CHILD: { text: "done" } }));
  await scene.coppice("run", "--plan", "--auto", "ROOT");
  await scene.coppice("run", "--continue");

  for (const word of ["ROOT", "CHILD"]) expect(scene.requestsOf(word)[0].prompts.join()).toContain("plan mode on");
  expect(await scene.json("list")).toMatchObject([{ planning: true }, { planning: true }]);
  expect(scene.git("status", "--short")).toBe("");
  await scene.coppice("run", "--continue", "Do it");
  expect(scene.read("new.txt")).toBe("x");
});

test("a lowered output limit is refused once in a run, and tried afresh in the next", async () => {
  const limitOf = ({ body }) => body.max_completion_tokens ?? body.max_tokens ?? body.max_output_tokens;
  await using scene = new Scene((request) => {
    if (limitOf(request) > 2000) return { status: 402, text: "You can only afford 2000." };
    return request.results.length < 2 ? { calls: [call("read", { path: "." })] } : { text: "Done." };
  });
  await scene.coppice("run", "TASK");
  await scene.coppice("run", "--continue", "Again");

  expect(scene.model.requests.map((request) => limitOf(request) > 2000)).toEqual([
    true,
    false,
    false,
    false,
    true,
    false,
  ]);
});

test("a tool's name is understood with a namespace or a channel left on it", async () => {
  await using world = await World.open();
  await world.start();
  const names = ["functions.read", "default_api:read_file", "read<|channel|>commentary"];
  (await world.next("root")).use(...names.map((name) => call(name, { path: "missing" })));

  expect((await world.next("root")).results).toEqual(names.map(() => expect.stringContaining("does not exist")));
});

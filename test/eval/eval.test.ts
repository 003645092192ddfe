import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { passesTest, setUpTask, writeFiles } from "../../eval/task.ts";
import { TASKS } from "../../eval/tasks.ts";
import { has } from "../support/needs.ts";
import { call, Scene } from "../support/scene.ts";
import { evaluate, solve } from "./support.ts";

const sandboxed = test.if(has("sandbox"));

sandboxed.each(TASKS.map((task) => [task.name, task]))(
  "%s fails as given, and passes with its solution",
  async (_, task) => {
    await using scene = new Scene(solve, { git: false, files: {} });
    await setUpTask(task, scene.project, scene.env);

    expect(await passesTest(task, scene.project, scene.home)).toBe(false);
    writeFiles(scene.project, task.solution);
    expect(await passesTest(task, scene.project, scene.home)).toBe(true);
  },
);

sandboxed("a model from the user's settings is scored with all its agents, whose work it must merge", async () => {
  await using scene = new Scene(solve);

  const { code, stdout, scores } = await evaluate(scene, "fake/m", "--task", "new-file", "--task", "delegate-two");

  const steps = scene.model.requests.length;
  expect(code).toBe(0);
  expect(scores).toMatchObject([
    { result: "pass", steps: 2, calls: 1, refused: 0, usage: { input: 200, output: 20 } },
    { result: "pass", steps: steps - 2, calls: 6, refused: 0, children: 2 },
  ]);
  const cost = ((steps * 120) / 1e6).toFixed(4);
  expect(stdout).toMatch(new RegExp(`total +2/2 +${steps} +7 +0 +2 +${steps * 100} +0 +${steps * 10} +\\$${cost}`));
});

sandboxed("a changed test, an early exit, work done alone and an error are no passes", async () => {
  const write = (path, content) => call("bash", { command: `echo '${content}' > ${path}` });
  const moves = {
    clamp: [write("test.js", 'console.log("All tests pass.")'), call("nothing"), call("bash", { command: "false" })],
    "sum.js": [write("sum.js", "export const sum = process.exit(0)")],
    isEven: [write("even.js", "export const isEven = (n) => n % 2 === 0")],
  };
  await using scene = new Scene(({ prompts: [prompt], replies }) => {
    const [, calls] = Object.entries(moves).find(([word]) => prompt.includes(word)) ?? [];
    if (!calls) return { status: 400, text: "No such luck" };
    return replies === 0 ? { calls } : { text: "Done." };
  });
  const server = ["local/m", "--base-url", `${scene.model.url}/v1`];
  const tasks = ["new-file", "off-by-one", "rename", "delegate-one"].flatMap((name) => ["--task", name]);

  const { scores, top } = await evaluate(scene, ...server, ...tasks);

  expect(scores.map(({ result }) => result)).toEqual(["fail", "fail", "error", "alone"]);
  expect(scores[0]).toMatchObject({ calls: 3, refused: 1 });
  expect(readFileSync(join(top, "coppice-rename/transcript.json"), "utf8")).toContain("No such luck");
});

sandboxed("a task ends at its time limit", async () => {
  await using scene = new Scene(() => ({ text: "Thinking", stall: true }));

  const { scores } = await evaluate(scene, "fake/m", "--task", "rename", "--minutes", "0.01");

  expect(scores).toMatchObject([{ result: "timeout", steps: 0 }]);
});

sandboxed.each([
  [[], "Give one model"],
  [["gpt"], "provider/model"],
  [["fake/m", "--task", "nope"], "new-file"],
  [["fake/m", "--opencode", "missing-program"], "no such program"],
  [["nobody/m"], "nobody"],
])("%p is refused", async (args, cause) => {
  await using scene = new Scene(solve);

  expect(await evaluate(scene, ...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

sandboxed("the code that is judged cannot write", async () => {
  await using scene = new Scene(solve);
  const test = 'import { writeFileSync } from "node:fs";\nassert.throws(() => writeFileSync("README.md", ""));';

  expect(await passesTest({ test }, scene.project, scene.home)).toBe(true);
});

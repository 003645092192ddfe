import { expect, test } from "bun:test";
import { TASKS } from "../../eval/tasks.ts";
import { evaluate, USAGE } from "../eval/support.ts";
import { call, Scene } from "../support/scene.ts";
import { binaryOf } from "./programs.ts";

test("the eval counts OpenCode's steps, refusals and tokens, those of its subagents too", async () => {
  const { solution } = TASKS.find(({ name }) => name === "delegate-one");
  await using scene = new Scene(({ tools, prompts, replies }) => {
    if (replies > 0 || tools.includes("agent")) return { text: "Done.", usage: USAGE };
    const calls = prompts[0].includes("CHILD")
      ? [call("bash", { command: `echo '${solution["even.js"]}' > even.js`, description: "Fix" }), call("nothing")]
      : [call("task", { description: "Fix", prompt: "CHILD", subagent_type: "general" })];
    return { calls, usage: USAGE };
  });
  const server = ["local/m", "--base-url", `${scene.model.url}/v1`];

  const { scores } = await evaluate(scene, ...server, "--task", "delegate-one", "--opencode", binaryOf("opencode1"));

  expect(scores).toMatchObject([
    { harness: "coppice", result: "fail", steps: 1 },
    {
      harness: "opencode",
      result: "pass",
      steps: 4,
      calls: 3,
      refused: 1,
      children: 1,
      usage: { input: 400, output: 40 },
    },
  ]);
});

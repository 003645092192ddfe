import { expect, test } from "bun:test";
import { call, parts, Scene } from "../support/scene.ts";

const delegate = (task, word) => [
  { calls: [call("agent", { task, name: task, isolation: "none" })] },
  (request) => ({ text: request.prompts.some((text) => text.includes("<coppice:outcome")) ? word : "waiting" }),
];

test.each(["openai-chat", "openai-responses", "anthropic"])(
  "three levels deep, over %s, the answer comes back",
  async (api) => {
    const script = parts({
      ROOT: delegate("ONE", "All done."),
      ONE: delegate("TWO", "one done"),
      TWO: delegate("THREE", "two done"),
      THREE: [
        { calls: [call("read", { path: "README.md" }), call("edit", { path: "README.md", old: "hello", new: "bye" })] },
        { reasoning: "Check it.", calls: [call("bash", { command: "cat README.md" })] },
        ({ results }) => ({
          calls: [call("agent_report", { verdict: "PASS", summary: "Edited.", evidence: results.at(-1) })],
        }),
      ],
    });
    await using scene = new Scene(script, { api });

    const { code, stdout } = await scene.coppice("run", "--auto", "ROOT");

    expect({ code, stdout }).toEqual({ code: 0, stdout: "All done.\n" });
    expect(scene.read("README.md")).toBe("bye\n");
    expect(scene.model.rejections).toEqual([]);
    expect(scene.requestsOf("TWO").at(-1).prompts.at(-1)).toContain(
      '3 tool calls; 1 command; changed 1 file: "README.md"',
    );
    expect(scene.requestsOf("THREE")[0].tools).not.toContain("agent");
    expect((await scene.json("list")).map(({ depth, state, verdict }) => [depth, state, verdict])).toEqual([
      [0, "idle", null],
      [1, "idle", null],
      [2, "idle", null],
      [3, "idle", "PASS"],
    ]);
  },
);

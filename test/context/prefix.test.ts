import { expect, test } from "bun:test";
import { call, parts, Scene } from "../support/scene.ts";

/** A request as the blocks that a provider caches, in order. */
function blocksOf({ body }) {
  const blocks = [body.tools, body.system ?? body.instructions, ...(body.messages ?? body.input)];
  const parts = blocks.flatMap((block) =>
    block?.role && typeof block.content === "string"
      ? { type: "text", text: block.content }
      : (block?.content ?? block),
  );
  return parts.map((block) =>
    JSON.stringify(block ?? null, (key, value) => (key === "cache_control" ? undefined : value)),
  );
}

function expectToExtend(request, earlier) {
  expect(blocksOf(request).slice(0, blocksOf(earlier).length)).toEqual(blocksOf(earlier));
}

const FORMATS = ["openai-chat", "openai-responses", "anthropic"];

test.each(FORMATS)("over %s, each request extends the last, across steps, wake-ups and restarts", async (api) => {
  const script = parts({
    ROOT: [
      { reasoning: "Plan.", calls: [call("read", { path: "README.md" }), call("bash", { command: "seq 20000" })] },
      { calls: [call("agent", { task: "CHILD", isolation: "none" })] },
      { text: "ok" },
    ],
    CHILD: { text: "done" },
  });
  await using scene = new Scene(script, { api, model: { reasoning: true } });
  const { agent } = await scene.run("ROOT", { auto: true });
  await scene.killDaemon();
  await scene.client.call("send", { to: agent.id, text: "more" });
  await scene.client.call("wait", { target: agent.id });

  const requests = scene.requestsOf("ROOT");
  expect(requests.length).toBeGreaterThan(3);
  for (const [index, request] of requests.slice(1).entries()) expectToExtend(request, requests[index]);
  expect(requests[0].bytes).toBeLessThan(12_000);
  expect(requests[0].system).not.toMatch(new RegExp(`${agent.id}|${scene.top}|20\\d\\d-`));
});

test("siblings' requests match up to the brief, with a cache marker just before it", async () => {
  const spawns = [1, 2, 3, 4].map((index) => call("agent", { task: `CHILD ${index}` }));
  await using scene = new Scene(parts({ ROOT: [{ calls: spawns }, { text: "ok" }], CHILD: { text: "done" } }), {
    api: "anthropic",
    files: { "AGENTS.md": "Use tabs." },
  });
  await scene.run("ROOT");

  const siblings = scene.requestsOf("CHILD").map(({ body }) => body);
  expect(siblings).toHaveLength(4);
  expect(new Set(siblings.map(({ tools, system }) => JSON.stringify([tools, system]))).size).toBe(1);
  expect(siblings[0].system.at(-1)).toMatchObject({
    text: expect.stringContaining("Use tabs."),
    cache_control: { type: "ephemeral" },
  });
});

const isFork = ({ prompts }) => prompts.some((text) => text.includes("You are a fork"));

test.each(FORMATS)("over %s, a fork's first request extends its parent's last", async (api) => {
  const root = [
    { reasoning: "Look.", calls: [call("read", { path: "README.md" })] },
    { calls: [call("agent", { task: "Go on.", fork: true })] },
    { text: "ok" },
  ];
  const script = (request) => (isFork(request) ? { text: "forked" } : parts({ ROOT: root })(request));
  await using scene = new Scene(script, { api, model: { reasoning: true } });
  await scene.run("ROOT");

  expectToExtend(scene.model.requests.find(isFork), scene.model.requests[1]);
  expect(scene.model.requests.at(-1).prompts.at(-1)).toContain("forked");
});

test.each(["fake/m", "fake/other"])(
  "a fork of a compacted parent onto %s is accepted, and can recall what it inherited",
  async (model) => {
    const script = (request) => {
      const last = request.last === "prompt" ? request.prompts.at(-1) : "";
      if (isFork(request))
        return request.last === "prompt"
          ? { calls: [call("recall", { query: "NEEDLE" })] }
          : { text: request.results.at(-1) };
      if (last.includes("nearly full")) return { text: "SUMMARY" };
      if (last === "fork") return { reasoning: "Fork.", calls: [call("agent", { task: "Go on.", fork: true, model })] };
      return { reasoning: "Signed thoughts.", text: request.replies === 0 && last !== "two" ? "NEEDLE" : "ok" };
    };
    await using scene = new Scene(script, { api: "anthropic", model: { reasoning: true } });
    scene.settings.providers.fake.models.other = { context: 100_000, reasoning: true };
    scene.configure({});
    const { agent } = await scene.run("ROOT");
    for (const text of ["two", "fork"]) {
      await scene.client.call("configure", { target: agent.id, compact: text === "fork" });
      await scene.client.call("send", { to: agent.id, text });
      await scene.client.call("wait", { target: agent.id });
    }

    expect(scene.model.rejections).toEqual([]);
    expect(scene.model.requests.find(isFork).prompts[0]).toContain("SUMMARY");
    expect(scene.model.requests.at(-1).prompts.at(-1)).toMatch(new RegExp(`${agent.id}#\\d+ reply, offset 0: NEEDLE`));
  },
);

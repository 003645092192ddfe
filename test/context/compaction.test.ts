import { expect, test } from "bun:test";
import { call, parts, Scene } from "../support/scene.ts";

const isSummaryRequest = ({ prompts, last }) =>
  last === "prompt" && prompts.at(-1).includes("Your context is nearly full");
const lines = (count, word) => Array.from({ length: count }, (_, index) => `${word} ${index} é→😀\r\n`).join("");

test("a 2,000-step agent on a 32k window finishes, never overflows, and recalls its first output exactly", async () => {
  let steps = 0;
  let first = null;
  const script = (request) => {
    if (isSummaryRequest(request)) return { text: `Summary after step ${steps}.` };
    first ??= request.results[0];
    steps++;
    if (steps === 1) return { calls: [call("bash", { command: "cat first.txt" })] };
    if (steps < 2000)
      return { text: `Step ${steps}.`, calls: [call("read", { path: "notes.txt", offset: 1 + (steps % 7) })] };
    if (steps === 2000) return { calls: [call("recall", { query: "FIRST 0 " })] };
    if (steps === 2001)
      return { calls: [call("recall", { address: /\w+#\d+(?= result of bash)/.exec(request.results.at(-1))[0] })] };
    return { text: request.results.at(-1) };
  };
  await using scene = new Scene(script, {
    files: { "first.txt": lines(100, "FIRST"), "notes.txt": lines(40, "note") },
    model: { context: 32_000 },
    serve: { contextTokens: 32_000, record: false },
    settings: { limits: { steps: 3000 } },
  });

  const { outcome } = await scene.run("TASK: read the notes, often");

  expect(first).toContain(lines(100, "FIRST").trimEnd());
  expect(outcome).toMatchObject({ status: "completed", text: first });
  expect(scene.model.rejections).toEqual([]);
}, 120_000);

test.each(["openai-chat", "openai-responses", "anthropic"])(
  "over %s, a provider's overflow compacts, and the brief, roster and tail survive",
  async (api) => {
    let steps = 0;
    const script = (request) => {
      if (request.prompts[0].includes("HELPER") && !request.prompts[0].includes("TASK")) return { text: "helped" };
      if (isSummaryRequest(request)) return { text: "SUMMARY" };
      if (++steps === 1) return { calls: [call("agent", { task: "HELPER", name: "helper", isolation: "none" })] };
      return steps < 30 ? { reasoning: "Hm.", calls: [call("read", { path: "big.txt" })] } : { text: "done" };
    };
    // The settings claim a window far larger than the server's.
    await using scene = new Scene(script, {
      api,
      files: { "big.txt": lines(200, "big") },
      model: { reasoning: true },
      serve: { contextTokens: 24_000 },
    });

    const { agent, outcome } = await scene.run("TASK: keep these exact words");

    expect(outcome.status).toBe("completed");
    const last = scene.requestsOf("TASK").at(-1);
    const entries = await scene.json("show", agent.id);
    const { tailSeq } = entries.findLast(({ body }) => body.kind === "compaction").body;
    expect(last.prompts[0]).toContain(`covers="${agent.id}#1-${tailSeq - 1}"`);
    expect(last.prompts[0]).toContain("TASK: keep these exact words");
    expect(last.prompts[0]).toMatch(/child \w+ "helper"/);
    expect(last.results).toEqual(
      entries.filter(({ seq, body }) => seq >= tailSeq && body.kind === "result").map(({ body }) => body.text),
    );
    expect(scene.model.rejections.filter((rejection) => !/context|too long/i.test(rejection))).toEqual([]);
  },
);

test("instructions are frozen until a compaction, which the user can ask for", async () => {
  const script = (request) => ({ text: isSummaryRequest(request) ? "SUMMARY" : "ok" });
  await using scene = new Scene(script, { files: { "AGENTS.md": "Use tabs." } });
  const { agent } = await scene.run("TASK");
  const say = async (text) => {
    await scene.client.call("send", { to: agent.id, text });
    await scene.client.call("wait", { target: agent.id });
    return scene.model.requests.at(-1);
  };

  scene.write("AGENTS.md", "Use spaces.");
  expect((await say("again")).system).toContain("Use tabs.");
  await scene.client.call("configure", { target: agent.id, compact: true });
  const compacted = await say("once more");

  expect(compacted.system).toContain("Use spaces.");
  expect(compacted.prompts[0]).toContain("SUMMARY");
  expect(compacted.prompts.at(-1)).toBe("once more");
});

test("many large outcomes that arrive together do not overflow their parent, and each can be recalled", async () => {
  const workers = Array.from({ length: 60 }, (_, index) => index);
  let recalled = false;
  const root = async (request) => {
    if (isSummaryRequest(request)) return { text: "SUMMARY" };
    if (request.replies === 0)
      return { calls: workers.map((index) => call("agent", { task: `WORK ${index}`, isolation: "none" })) };
    if (request.last === "result" && !recalled && !request.prompts.join().includes("<coppice:outcome")) {
      for (const { id, parent } of await scene.client.call("list", {}))
        if (parent) await scene.client.call("wait", { target: id });
      return { text: "waiting" };
    }
    if (recalled) return { text: request.results.at(-1) };
    const address = /recall address (\w+#\d+)/.exec(request.prompts.join())[1];
    recalled = true;
    return { calls: [call("recall", { address, offset: 30_000 })] };
  };
  const script = parts({ ROOT: root, WORK: { text: `${"x".repeat(40_000)} MARKER` } });
  await using scene = new Scene(script, {
    model: { context: 32_000 },
    serve: { contextTokens: 32_000 },
    settings: { limits: { children: 60 } },
  });

  const { outcome } = await scene.run("ROOT");

  expect(outcome.text).toContain("MARKER");
  expect(scene.model.rejections).toEqual([]);
});

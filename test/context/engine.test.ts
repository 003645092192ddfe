import { expect, test } from "bun:test";
import { join } from "node:path";
import { call, parts, Scene } from "../support/scene.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

test("bad calls come back as errors that a model can act on, and a name is matched loosely", async () => {
  const calls = [
    call("write", '{"path": "a.txt", "content": "cut o'),
    call("read", { what: "README.md" }),
    call("teleport"),
    call("Agent-List", { all: null }),
    call("agent_send", { to: "nobody", text: "hi" }),
    call("agent_send", { to: "parent", text: "hi", auto: true }),
  ];
  await using scene = new Scene(parts({ ROOT: [{ calls }, { text: "ok" }] }));
  await scene.run("ROOT");

  expect(scene.model.requests[1].results).toEqual([
    expect.stringMatching(/JSON/),
    expect.stringMatching(/Bad input for read.*path/),
    expect.stringMatching(/no tool "teleport".*read, write/),
    "You have no parent, siblings or children.",
    expect.stringMatching(/No agent here has the id or name "nobody"/),
    expect.stringMatching(/Unrecognized key: "auto"/),
  ]);
  expect(await Bun.file(join(scene.project, "a.txt")).exists()).toBe(false);
});

test("calls that write keep their order, and reads see the writes before them", async () => {
  const calls = [
    call("write", { path: "n.txt", content: "1\n" }),
    call("read", { path: "n.txt" }),
    call("bash", { command: "echo 2 >> n.txt" }),
    call("edit", { path: "n.txt", old: "2", new: "3" }),
    call("bash", { command: "cat n.txt" }),
  ];
  await using scene = new Scene(parts({ ROOT: [{ calls }, { text: "ok" }] }));
  await scene.run("ROOT", { auto: true });

  const { results } = scene.model.requests[1];
  expect(results[1]).not.toMatch(/2|3/);
  expect(results[4].trim()).toBe("1\n3");
});

test("calls that only read run together", async () => {
  let arrived = 0;
  const both = Promise.withResolvers();
  using site = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch() {
      if (++arrived === 2) both.resolve();
      await both.promise;
      return new Response("page");
    },
  });
  const calls = ["a", "b"].map((path) => call("webfetch", { url: `${site.url}${path}` }));
  await using scene = new Scene(parts({ ROOT: [{ calls }, { text: "ok" }] }));
  await scene.run("ROOT", { auto: true });

  expect(scene.model.requests[1].results).toEqual([expect.stringContaining("page"), expect.stringContaining("page")]);
});

test("a background job is owed: the run waits for it, with no model call, and its end arrives as mail", async () => {
  const job = call("bash", { command: "until [ -e go ]; do sleep 0.02; done; echo BUILT", background: "job" });
  const service = call("bash", { command: "sleep 1000", background: "service" });
  await using scene = new Scene(
    parts({ ROOT: [{ calls: [job, service] }, { text: "waiting" }, ({ prompts }) => ({ text: prompts.at(-1) })] }),
  );
  const id = await scene.start("ROOT", { auto: true });
  await scene.agent(id, ({ state }) => state === "waiting");
  scene.write("go", "");

  expect((await scene.client.call("wait", { target: id })).outcome.text).toContain("BUILT");
  expect(scene.model.requests).toHaveLength(3);
  expect((await scene.client.call("agent", { target: id })).jobs).toMatchObject([{ kind: "service" }]);
});

test("an agent that repeats a failing call is told so, and then failed", async () => {
  await using scene = new Scene(() => ({ calls: [call("read", { path: "missing" })] }));
  const { outcome } = await scene.run("ROOT");

  expect(outcome).toMatchObject({
    status: "failed",
    cause: expect.stringContaining("same failing call 6 times: read missing"),
  });
  expect(scene.model.requests.map(({ prompts }) => prompts.at(-1).includes("has failed 3 times"))).toEqual([
    false,
    false,
    false,
    true,
    true,
    true,
  ]);
});

test("a long result is shortened to an address, and recall pages through all of it", async () => {
  const pages = [];
  const page = ({ results }) => {
    const address = /recall address (\w+#\d+)/.exec(results[0])[1];
    const [, text, offset] = /^(.*?)(?:\n\[\d+ more characters: go on with offset (\d+)\])?$/s.exec(results.at(-1));
    if (results.length > 1) pages.push(text);
    return results.length === 1 || offset
      ? { calls: [call("recall", { address, offset: Number(offset ?? 0) })] }
      : { text: "ok" };
  };
  await using scene = new Scene(parts({ ROOT: [{ calls: [call("bash", { command: "seq 15000" })] }, page] }));
  await scene.run("ROOT", { auto: true });

  expect(pages.join("").trim()).toBe(Array.from({ length: 15_000 }, (_, index) => index + 1).join("\n"));
});

test("a parent may read its child's transcript, and a child may not read its parent's", async () => {
  const script = parts({
    ROOT: [
      { calls: [call("agent", { task: "CHILD", name: "kid", isolation: "none" })] },
      ({ prompts, results }) =>
        prompts.length > 2 && results.length === 1
          ? { calls: [call("recall", { address: "kid" })] }
          : { text: results.at(-1) },
    ],
    CHILD: [{ calls: [call("recall", { address: "parent" })] }, { text: "done" }],
  });
  await using scene = new Scene(script);

  expect((await scene.run("ROOT")).outcome.text).toMatch(/result of recall\]\n.* is not below you/);
});

test("50 children finish against a model that allows 2 calls at once and cuts 1 stream in 10, with no call repeated", async () => {
  let [open, served] = [0, 0];
  const spawns = Array.from({ length: 50 }, (_, index) => call("agent", { task: `WORK ${index}.`, isolation: "none" }));
  const answer = parts({
    ROOT: [{ calls: spawns }, { text: "ok" }],
    WORK: [
      ({ prompts }) => ({
        text: "Noting it.",
        calls: [call("bash", { command: `echo ${/WORK (\d+)/.exec(prompts[0])[1]} >> ledger` })],
      }),
      { text: "done" },
    ],
  });
  const script = async (request) => {
    if (open >= 2) return { status: 429, headers: { "retry-after-ms": "5" } };
    open++;
    await new Promise(setImmediate);
    open--;
    return { ...answer(request), ...(++served % 10 === 0 && { cut: true }) };
  };
  await using scene = new Scene(script, { settings: { limits: { children: 50 } } });
  await scene.run("ROOT", { auto: true });

  expect((await scene.json("list")).map(({ status }) => status)).toEqual(Array(51).fill("completed"));
  expect(
    scene
      .read("ledger")
      .trim()
      .split("\n")
      .map(Number)
      .sort((a, b) => a - b),
  ).toEqual([...spawns.keys()]);
});

test.each(["openai-chat", "openai-responses", "anthropic"])(
  "over %s, images reach the model from a prompt and from read",
  async (api) => {
    const script = parts({ ROOT: [{ calls: [call("read", { path: "dot.png" })] }, { text: "ok" }] });
    await using scene = new Scene(script, {
      api,
      model: { images: true },
      files: { "dot.png": Buffer.from(PIXEL, "base64") },
    });

    expect((await scene.coppice("run", "--image", "dot.png", "ROOT")).code).toBe(0);
    expect(scene.model.requests.map(({ body }) => JSON.stringify(body).split(PIXEL).length - 1)).toEqual([1, 2]);
  },
);

test("a Claude Code agent file, a skill and a pinned model that is missing all work unchanged", async () => {
  const files = {
    ".claude/agents/auditor.md":
      "---\nname: auditor\ndescription: Audits: carefully\ntools: Read, Skill\nmodel: opus\n---\nYou audit.",
    ".claude/skills/release/SKILL.md": "---\nname: release\ndescription: How to release\n---\nTag it first.",
  };
  const script = parts({
    ROOT: [{ calls: [call("agent", { task: "CHILD", type: "Auditor" })] }, { text: "ok" }],
    CHILD: [
      { calls: [call("skill", { name: "release" }), call("write", { path: "a", content: "" })] },
      { text: "done" },
    ],
  });
  await using scene = new Scene(script, { files });
  await scene.run("ROOT");

  const [root, child] = [scene.requestsOf("ROOT")[1], scene.requestsOf("CHILD")[1]];
  expect(root.system).toContain("auditor: Audits: carefully");
  expect(root.results[0]).toContain("pins the model opus, which is not set up, so it uses fake/m");
  expect(child.system).toContain("You audit.");
  expect(child.system).not.toContain("Tag it first.");
  expect(child.tools.sort()).toEqual(["agent_report", "agent_send", "read", "recall", "skill"]);
  expect(child.results).toEqual([expect.stringContaining("Tag it first."), expect.stringContaining('no tool "write"')]);
});

import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { join } from "node:path";
import { call, gate, parts, Scene } from "../support/scene.ts";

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

test("a piped prompt is added to the typed one", async () => {
  await using scene = new Scene(({ prompts }) => ({ text: prompts[0] }));

  expect((await scene.spawn(["run"], { stdin: "\ufeffpiped é\n" }).done).stdout).toBe("piped é\n");
  expect((await scene.spawn(["run", "Review", "this:"], { stdin: "a diff" }).done).stdout).toBe(
    "Review this:\n\na diff\n",
  );
});

test("with no model it says how to get one, and exits with 2", async () => {
  await using scene = new Scene(() => ({}), { settings: { model: undefined, providers: undefined } });

  const { code, stderr } = await scene.coppice("run", "hello");

  expect(code).toBe(2);
  expect(stderr).toMatch(/ANTHROPIC_API_KEY.*coppice login.*ollama/s);
});

test.each([
  [["run"], "Give a task"],
  [["run", "--fast", "x"], "Unknown option '--fast'"],
  [["run", "--budget", "5m", "x"], "not a budget"],
  [["run", "--budget", "1,5", "x"], "not a budget"],
  [["run", "--model", "fake/n", "x"], "no model"],
  [["run", "--type", "explor", "x"], "explore"],
  [["run", "--effort", "huge", "x"], "effort"],
  [["run", "--continue"], "Nothing has run"],
  [["run", "--host", "nowhere", "x"], "no host"],
  [["search", "--limit", "ten", "x"], "whole number"],
  [["workflow", "run", "a.js", "--concurrency", "2x"], "whole number"],
  [["show", "nobody#last"], "whole number"],
  [["send"], "Usage: coppice send"],
  [["show", "nobody"], "No agent"],
  [["fix the bug"], "coppice run"],
])("coppice %p is bad usage", async (args, cause) => {
  await using scene = new Scene(() => ({}));

  expect(await scene.coppice(...args)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(cause) });
});

test("broken settings name the file and exit with 2", async () => {
  await using scene = new Scene(() => ({}), { settings: { limits: { dept: 2 } } });

  expect(await scene.coppice("run", "x")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/config\.json.*depth/s),
  });
});

test("a provider's refusal exits with 1, and --continue goes on from there", async () => {
  let broken = true;
  await using scene = new Scene(() => (broken ? { status: 401, text: "Bad key" } : { text: "Fixed." }));

  expect(await scene.coppice("run", "x")).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("Bad key"),
  });
  broken = false;
  expect(await scene.coppice("run", "--continue")).toMatchObject({ code: 0, stdout: "Fixed.\n" });
  expect(await scene.coppice("run", "--continue")).toMatchObject({ code: 0, stdout: "Fixed.\n" });
  expect(scene.model.requests).toHaveLength(2);
});

test("a spent budget exits with 1, and a new one goes on", async () => {
  const usage = { input: 1_000_000, output: 0 };
  const script = ({ replies }) => (replies < 3 ? { usage, calls: [call("agent_list")] } : { text: "Done." });
  await using scene = new Scene(script, { model: { context: 10_000_000 } });

  expect(await scene.coppice("run", "--budget", "$1.50", "x")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/budget of \$1\.50 is spent.*\n`coppice run --continue --budget AMOUNT`/),
  });
  expect(scene.model.requests).toHaveLength(2);
  expect(await scene.coppice("run", "--continue", "--budget", "5")).toMatchObject({ code: 0, stdout: "Done.\n" });
});

test("an edit that plan mode refuses is not blamed on a rule", async () => {
  await using scene = new Scene(
    parts({ ROOT: [{ calls: [call("write", { path: "a", content: "" })] }, { text: "Oh." }] }),
  );
  expect((await scene.coppice("run", "--plan", "ROOT")).stderr).toContain("Not allowed to edit a: plan mode is on");
});

test("a call that nobody could approve is refused in a sentence", async () => {
  const install = call("bash", { command: "true", network: true });
  await using scene = new Scene(parts({ ROOT: [{ calls: [install] }, { text: "Oh." }] }));
  expect((await scene.coppice("run", "ROOT")).stderr).toContain("Not allowed to run `true`: ");
});

test("Ctrl-C stops the tree and exits with 130", async () => {
  const held = gate();
  await using scene = new Scene(parts({ ROOT: delegate("CHILD", "done"), CHILD: held.pass }));
  const { child, done } = scene.spawn(["run", "ROOT"]);
  await held.reached;

  child.kill("SIGINT");

  expect((await done).code).toBe(130);
  expect((await scene.json("list")).map(({ state }) => state)).toEqual(["stopped", "stopped"]);
});

test("--json streams every entry once, and ends with the result", async () => {
  await using scene = new Scene(parts({ ROOT: delegate("CHILD", "All done."), CHILD: { text: "done" } }));

  const events = (await scene.coppice("run", "--json", "ROOT")).stdout.trim().split("\n").map(JSON.parse);

  const { agent, outcome } = events.at(-1);
  expect(outcome).toMatchObject({ status: "completed", text: "All done." });
  const streamed = events.filter(({ entry }) => entry?.agentId === agent.id).map(({ entry }) => entry);
  expect(streamed).toEqual(await scene.json("show", agent.id));
});

test("a detached tree can be listed, followed, steered, stopped, resumed, waited for and closed", async () => {
  const held = gate();
  const child = async ({ prompts }) => (prompts.at(-1) === "finish" ? { text: "\x1b[2Jfinished" } : held.pass());
  await using scene = new Scene(parts({ ROOT: delegate("CHILD", "All done."), CHILD: child }));
  const id = (await scene.coppice("run", "--detach", "ROOT")).stdout.trim();
  await held.reached;
  await scene.agent(id, ({ state }) => state === "waiting");

  expect((await scene.coppice("list")).stdout).toMatch(/ROOT +\w+ +waiting.*\n└─ ● CHILD +\w+ +running/);
  expect((await scene.coppice("stop")).stdout).toMatch(/Stopped:\n.*ROOT\n.*CHILD/);
  expect((await scene.coppice("resume", id)).stdout).toMatch(/Resumed:\n.*ROOT\n.*CHILD/);
  const following = scene.spawn(["show", "child", "--follow"]);
  await scene.coppice("send", "child", "--interrupt", "finish");
  expect(await scene.coppice("wait")).toMatchObject({ code: 0, stdout: "All done.\n" });
  expect((await following.done).stdout).toMatch(/◆ Brief from ROOT.*◆ stopped.*> finish\n\n␛\[2Jfinished/s);
  expect((await scene.json("search", "FINISH")).map(({ title }) => title)).toContain("CHILD");
  await scene.coppice("close", "child");
  expect(await scene.coppice("send", "child", "hi")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is closed"),
  });
});

test("every command has help, and doctor, models, types, login and daemon answer", async () => {
  await using scene = new Scene(() => ({}));
  const names = [...(await scene.coppice("--help")).stdout.matchAll(/^ {2}([a-z]+) /gm)].map(([, name]) => name);
  expect(names.length).toBeGreaterThan(15);
  for (const name of names) expect((await scene.coppice(name, "--help")).stdout).toStartWith(`Usage: coppice ${name}`);
  expect(await scene.json("daemon")).toEqual({ running: false });

  expect((await scene.json("doctor")).filter(({ level }) => level === "error")).toEqual([]);
  expect((await scene.json("types")).map(({ name }) => name)).toContain("explore");
  expect((await scene.coppice("models")).stdout).toMatch(/\* fake\/m +200k +\$1 \/ \$2/);
  await scene.spawn(["login", "DeepSeek"], { stdin: "sk-test\r\n" }).done;
  expect((await scene.coppice("models")).stdout).toContain("deepseek/");
  expect(statSync(join(scene.home, "auth.json")).mode & 0o777).toBe(0o600);
  await scene.coppice("daemon", "stop");
  expect(await scene.client.isRunning()).toBe(false);
});

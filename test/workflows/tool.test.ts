import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { Stage } from "../acp/stage.ts";
import { connect } from "../guests/support.ts";
import { call, until } from "../support/scene.ts";
import { echo, promptOf, script, WorkflowScene } from "./support.ts";

const WAITING = { text: "Waiting." };
const startedIn = ({ results }) => /Started (\w+)/.exec(results[0])[1];

/** The root takes `turns` in order, each an answer or a function of the request. All others are steps. */
const coordinating =
  (turns, step = echo) =>
  (request) => {
    if (promptOf(request)) return step(request);
    const isWaiting = request.last === "result" && /^Started/.test(request.results.at(-1));
    const turn = (!isWaiting && turns.shift()) || WAITING;
    return typeof turn === "function" ? turn(request) : turn;
  };

const lastOfRoot = (scene) => scene.model.requests.findLast((request) => !promptOf(request));

test("a saved script runs with arguments, and its parent's context gets the final value only", async () => {
  const body = `const found = await parallel(args.map((word) => () => agent("secret " + word)))
    log("secret log"); return { count: found.length }`;
  const turns = [{ calls: [call("workflow", { name: "fan-out", args: ["a", "b", "c"] })] }, { text: "Three." }];
  await using scene = new WorkflowScene(coordinating(turns), {
    files: { ".coppice/workflows/fan-out.js": script(body) },
  });
  await scene.run("Coordinate");
  const seen = JSON.stringify(lastOfRoot(scene).body);
  expect(seen).toContain(JSON.stringify('{"count":3}').slice(1, -1));
  expect(seen).not.toContain("secret");
});

test("a model is told what went wrong, and resumes with a mended script", async () => {
  const body = (type) => `return parallel([() => agent("good"), () => agent("typed", { agentType: "${type}" })])`;
  const turns = [
    { calls: [call("workflow", { script: "return 1" })] },
    { calls: [call("workflow", { script: script(body("explroe")) })] },
    ({ results }) => ({
      calls: [call("workflow", { resume: startedIn({ results: results.slice(1) }), script: script(body("explore")) })],
    }),
  ];
  await using scene = new WorkflowScene(coordinating(turns));
  await scene.run("Coordinate");
  const { results, prompts } = lastOfRoot(scene);
  expect(results[0]).toContain("must open with export const meta");
  expect(prompts.join()).toContain('line 2: Error: There is no agent type "explroe". Nearest: explore');
  expect(prompts.at(-1)).toContain('["<good>","<typed>"]');
  expect(scene.takePrompts().filter(Boolean)).toEqual(["good", "typed"]);
});

test("steps see each other's edits, which reach the model's files when it merges the workflow", async () => {
  const step = (request) => {
    if (request.replies > 0) return { text: request.results[0] };
    const input = { path: "note.txt" };
    return {
      calls: [promptOf(request) === "write" ? call("write", { ...input, content: "shared\n" }) : call("read", input)],
    };
  };
  const turns = [
    { calls: [call("workflow", { script: script('await agent("write"); return agent("read")') })] },
    (request) => {
      expect(existsSync(join(scene.project, "note.txt"))).toBe(false);
      return { calls: [call("agent_merge", { target: startedIn(request) })] };
    },
  ];
  await using scene = new WorkflowScene(coordinating(turns, step));
  await scene.run("Coordinate");
  expect(lastOfRoot(scene).prompts.at(-1)).toContain("shared");
  expect(scene.read("note.txt")).toBe("shared\n");
});

test("steps are judged by the rules for agents and commands", async () => {
  const permission = { agent: { plan: "deny", explore: "ask" }, bash: { "forbidden *": "deny" } };
  await using scene = new WorkflowScene(echo, { settings: { permission } });
  const id =
    await scene.begin(`return Promise.all([{ agentType: "plan" }, { check: "forbidden x" }, { agentType: "explore" }]
    .map((options) => agent("go", options).catch((error) => error.message.slice(0, 11))))`);
  const request = await until(async () => (await scene.client.call("requests", {}))[0]);
  expect(scene.model.requests).toHaveLength(0);
  await scene.client.call("answer", { request: request.id, answer: { kind: "once" } });
  expect(await scene.result(id)).toEqual(["Not allowed", "Not allowed", "<go>"]);
});

test("all the workflows of a tree share one cap, which only the user renews", async () => {
  const start = { calls: [call("workflow", { script: script('return agent("step")'), isolation: "none" })] };
  const turns = [
    start,
    () => {
      using db = new Database(join(scene.home, "coppice.db"));
      db.run("PRAGMA busy_timeout = 10000; UPDATE workflows SET started = 5000");
      return start;
    },
    (request) => ({ calls: [call("workflow", { resume: startedIn({ results: request.results.slice(1) }) })] }),
  ];
  await using scene = new WorkflowScene(coordinating(turns));
  await scene.run("Coordinate");
  expect(
    lastOfRoot(scene)
      .prompts.join()
      .match(/have started 5000 agents/g),
  ).toHaveLength(2);
  expect(scene.takePrompts().filter(Boolean)).toEqual(["step"]);
  expect(await scene.replay()).toBe("<step>");
});

test("a workflow is refused where its steps would be too deep", async () => {
  const turns = [{ calls: [call("workflow", { script: script("return 1") })] }];
  await using scene = new WorkflowScene(coordinating(turns), { settings: { limits: { depth: 1 } } });
  await scene.run("Coordinate");
  expect(lastOfRoot(scene).results[0]).toContain("limits.depth");
  expect(await scene.client.call("list", {})).toHaveLength(1);
});

test("the command saves, lists, runs and shows workflows", async () => {
  const files = {
    "my flow.js": script('phase("Greet"); log("hello"); return { said: await agent(args.word) }', "greet"),
  };
  await using scene = new WorkflowScene(echo, { files: { ...files, ".claude/workflows/broken.js": "nonsense(" } });
  expect((await scene.coppice("workflow", "save", "my flow.js")).code).toBe(0);
  expect((await scene.coppice("workflow", "save", "my flow.js")).stderr).toContain("--force");
  expect((await scene.coppice("workflow", "save", "my flow.js", "../out")).code).toBe(2);

  const ran = await scene.coppice("workflow", "run", "Greet", "--args", '{"word": "hi"}');
  expect([ran.code, ran.stdout]).toEqual([0, '{"said":"<hi>"}\n']);
  expect(ran.stderr).toContain("hello\n");
  const panel = await scene.json("workflow", "show");
  expect(panel).toMatchObject({ name: "greet", fraction: 1, phases: [{ title: "Greet", summary: "1/1 done" }] });
  expect(panel.phases[0].usage.usd).toBeGreaterThan(0);

  await scene.coppice("workflow", "save", panel.id, "everywhere", "--home");
  const saved = await scene.json("workflow", "list");
  expect(saved.map(({ name }) => name)).toEqual([
    "broken",
    "everywhere",
    "greet",
    "migrate",
    "review-branch",
    "three-ways",
  ]);
  expect(saved.filter(({ problem }) => problem).map(({ name }) => name)).toEqual(["broken"]);
  for (const [args, why] of [
    [["gret"], 'write "greet"'],
    [["missing.js"], "no file"],
    [["greet", "--args", "{word"], "not JSON"],
    [["greet", "--concurrency", "0"], "concurrency"],
  ]) {
    expect(await scene.coppice("workflow", "run", ...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(why),
    });
  }
});

test("a guest starts a workflow, gets its value and merges its work", async () => {
  const write = { calls: [{ name: "write", input: { path: "new.txt", content: "New." } }] };
  await using scene = new WorkflowScene((request) => (request.replies === 0 ? write : echo(request)));
  await using guest = await connect(scene);
  const [, target] = /Started (\w+)/.exec(await guest.call("workflow", { script: script('return agent("step")') }));
  expect(await guest.call("agent_wait")).toMatch(/status="completed">\n".+step>"/);
  await guest.call("agent_merge", { target });
  expect(scene.read("new.txt")).toBe("New.");
});

test("with no model of Coppice's, steps run on OpenCode with its conversation's, whatever keys are about", async () => {
  await using stage = new Stage(({ model }) => ({ text: model }), { settings: { model: undefined } });
  stage.configure({ providers: { fake: { ...stage.settings.providers.fake, models: { "claude-sonnet-4": {} } } } });
  const hostCommand = join(stage.top, "host");
  stage.write(hostCommand, `#!/bin/sh\nexec "${process.execPath}" "${join(import.meta.dirname, "../acp/agent.ts")}"\n`);
  chmodSync(hostCommand, 0o755);
  const who = { host: "opencode", conversation: "ses_1", pid: process.pid };
  await stage.client.call("guestCall", {
    visit: { ...who, client: "OpenCode", hostCommand, hostModel: "other" },
    call: { id: "1", name: "workflow", input: { script: script('return agent("step", { model: "sonnet" })') } },
  });
  const { letters } = await stage.client.call("guestMail", { ...who, wait: "always" });
  expect(letters.at(-1).text).toContain('status="completed">\n"other"');
});

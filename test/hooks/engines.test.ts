import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { moves, Stage } from "../acp/stage.ts";
import { call, parts, until } from "../support/scene.ts";
import { on, PROTECT, sceneWith, steps } from "./support.ts";

test("another vendor's agent is bound by the hooks on its prompt, its calls and its stop", async () => {
  const work = moves({ write: "notes.txt", content: "x" }, { write: "LICENSE", content: "Mine" }, { text: "Done." });
  const hooks = {
    UserPromptSubmit: [on("", "echo 'It is Monday.'")],
    PreToolUse: [on("Edit|Write", PROTECT)],
    PostToolUse: [on("Edit|Write", "echo 'Lint failed' >&2; exit 2")],
    Stop: [on("", `grep -q '"stop_hook_active":true' || { echo 'Test it' >&2; exit 2; }`)],
  };
  await using stage = new Stage((turn) => (turn.prompts.length > 1 ? { text: "Seen." } : work(turn)), {
    files: { LICENSE: "MIT\n" },
    settings: { hooks },
  });
  const { outcome } = await stage.run("GO", { type: "worker" });

  expect([outcome.status, stage.read(join(stage.project, "LICENSE"))]).toEqual(["completed", "MIT\n"]);
  const told = stage.turns.at(-1).prompts.join("\n");
  for (const text of ["It is Monday.", "Lint failed", "LICENSE is protected", "Test it"]) expect(told).toContain(text);
});

test("a workflow's calls, and its agents', are put to the hooks", async () => {
  const hooks = {
    PreToolUse: [on("Agent", "! grep -q BANNED || { echo 'Not that task' >&2; exit 2; }"), on("Write", PROTECT)],
  };
  await using scene = sceneWith(hooks, parts({ STEP: steps(call("write", { path: "LICENSE", content: "Mine" })) }));
  scene.write(
    "flow.js",
    'export const meta = { name: "flow", description: "d" };\nawait agent("STEP");\nawait agent("BANNED");',
  );
  const { stdout, stderr } = await scene.coppice("workflow", "run", "flow.js");
  expect(scene.requestsOf("STEP").at(-1).results).toEqual([expect.stringContaining("LICENSE is protected")]);
  expect([stdout + stderr, scene.requestsOf("BANNED")]).toEqual([expect.stringContaining("Not that task"), []]);
});

test.each(["guest", "workflow"])("a hook after the call of a %s runs again if a crash cut it off", async (kind) => {
  const hangsOnce = "if [ ! -e reached ]; then touch reached; sleep 600; fi; echo ran >> after.log";
  await using scene = sceneWith({ PostToolUse: [on("Agent", hangsOnce)] }, parts({ STEP: steps() }));
  scene.write("flow.js", 'export const meta = { name: "flow" };\nawait agent("STEP");');
  const visit = { host: "mcp", client: "Editor", conversation: "c", pid: process.pid };
  const started = Promise.allSettled([
    kind === "guest"
      ? scene.client.call("guestCall", { visit, call: { id: "1", name: "agent", input: { task: "STEP" } } })
      : scene.coppice("workflow", "run", "flow.js", "--detach"),
  ]);
  await until(() => existsSync(join(scene.project, "reached")));
  await scene.killDaemon();
  await started;

  expect(await scene.json("list")).toHaveLength(2);
  await until(() => existsSync(join(scene.project, "after.log")));
});

test("a workflow does not end ahead of the hook after its call", async () => {
  const gated = "until [ -e open ]; do sleep 0.01; done; echo ran > after.log";
  await using scene = sceneWith({ PostToolUse: [on("Agent", gated)] }, parts({ STEP: steps() }));
  scene.write("flow.js", 'export const meta = { name: "flow" };\nawait agent("STEP");');
  const running = scene.coppice("workflow", "run", "flow.js");
  await until(async () => (await scene.json("list"))[1]?.state === "idle");

  scene.write("open", "");

  expect([(await running).code, existsSync(join(scene.project, "after.log"))]).toEqual([0, true]);
});

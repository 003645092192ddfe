import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { call, gate, parts, until } from "../support/scene.ts";
import { LOG, logged, on, PROTECT, sceneWith, steps } from "./support.ts";

const NO_SECRETS = "if grep -q hunter2; then echo 'That is a password' >&2; exit 2; fi; echo 'It is Monday.'";
const relicense = call("write", { path: "LICENSE", content: "Mine\n" });

test("a session's and a prompt's hooks add context, and every event comes in order", async () => {
  const events = ["SessionStart", "UserPromptSubmit", "SubagentStart", "SubagentStop", "Stop", "SessionEnd"];
  const hooks = Object.fromEntries(events.map((event) => [event, [on("", LOG)]]));
  hooks.SessionStart.push(on("startup", "echo 'Branch: main'"));
  hooks.UserPromptSubmit.push(on("", NO_SECRETS));
  await using scene = sceneWith(
    hooks,
    parts({ ROOT: steps(call("agent", { task: "CHILD", isolation: "none" })), CHILD: steps() }),
  );
  await scene.coppice("run", "ROOT");
  expect(scene.requestsOf("ROOT")[0].prompts.join()).toMatch(/Branch: main.*It is Monday/s);
  await scene.coppice("run", "--continue", "Again");
  expect(logged(scene)).toMatchObject([
    { hook_event_name: "SessionStart", source: "startup" },
    { hook_event_name: "UserPromptSubmit", prompt: "ROOT" },
    { hook_event_name: "SubagentStart", agent_type: "general-purpose" },
    { hook_event_name: "SubagentStop", last_assistant_message: "Done." },
    { hook_event_name: "Stop", stop_hook_active: false },
    { hook_event_name: "SessionEnd" },
    { hook_event_name: "SessionStart", source: "resume" },
    { prompt: "Again" },
    { hook_event_name: "Stop" },
    { hook_event_name: "SessionEnd" },
  ]);
});

test("no model sees a blocked prompt, whether it starts a run or arrives during one", async () => {
  const held = gate();
  await using scene = sceneWith({ UserPromptSubmit: [on("", NO_SECRETS)] }, async ({ replies }) => {
    await held.pass();
    return replies === 0 ? { calls: [call("read", { path: "LICENSE" })] } : { text: "Done." };
  });
  const refused = await scene.coppice("run", "ROOT hunter2");
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("That is a password") });
  expect(scene.model.requests).toEqual([]);

  const [{ id }] = await scene.json("list");
  await scene.coppice("send", id, "ROOT");
  await held.reached;
  await scene.coppice("send", id, "Use hunter2");
  held.open();
  expect((await scene.client.call("wait", { target: id })).outcome.status).toBe("completed");
  expect(JSON.stringify(scene.model.requests.map(({ body }) => body))).not.toContain("hunter2");
});

test("a stop hook sends an agent back to work, can read what it said, and is overruled in the end", async () => {
  const once = `i=$(cat); grep -q '"stop_hook_active":true' <<< "$i" && exit 0
    grep -o 'First try' "$(grep -o '/[^"]*jsonl' <<< "$i" | head -1)" >&2; exit 2`;
  await using scene = sceneWith(
    { SubagentStop: [on("general-purpose", once)], Stop: [on("", "echo Never >&2; exit 2")] },
    parts({ ROOT: steps(call("agent", { task: "CHILD" })), CHILD: [{ text: "First try." }, { text: "Second try." }] }),
  );
  const { code, stderr } = await scene.coppice("run", "ROOT");
  expect(scene.requestsOf("CHILD").map(({ prompts }) => prompts.at(-1))).toEqual([
    expect.any(String),
    expect.stringContaining("finish yet: First try"),
  ]);
  const heard = scene.requestsOf("ROOT").at(-1).prompts.join();
  expect([heard.match(/Second try/g).length, heard.match(/Never/g).length]).toEqual([1, 8]);
  expect([code, stderr]).toEqual([0, expect.stringContaining("objected 8 times")]);
});

test("a compaction's hooks run, and what they add comes with the summary", async () => {
  await using scene = sceneWith(
    { PreCompact: [on("manual", LOG)], PostCompact: [on("", LOG)], SessionStart: [on("compact", "echo 'Use bun.'")] },
    () => ({ text: "All of it is done, and here is how. ".repeat(20) }),
  );
  const { agent } = await scene.run("ROOT");
  await scene.coppice("run", "--continue", "More");
  await scene.client.call("configure", { target: agent.id, compact: true });
  await scene.coppice("run", "--continue", "More");
  expect(logged(scene).map(({ hook_event_name }) => hook_event_name)).toEqual(["PreCompact", "PostCompact"]);
  expect(scene.model.requests.at(-1).prompts[0]).toContain("Use bun.");
});

test("a notification hook hears of a request that waits", async () => {
  await using scene = sceneWith(
    { Notification: [on("permission_prompt", "cat > ~/draft && mv ~/draft ~/notified")] },
    parts({ ROOT: steps(call("read", { path: ".env" })) }),
  );
  await scene.start("ROOT");
  const notified = join(scene.env.HOME, "notified");
  await until(() => existsSync(notified));
  expect(JSON.parse(scene.read(notified)).message).toBe("Coppice needs your permission to use read");
});

test("a project's hooks, and its agent files', are off until it is trusted, and every run says so", async () => {
  const type = `---\nname: careful\ndescription: Careful.\nhooks: ${JSON.stringify({ PreToolUse: [on("Read", "echo Blind >&2; exit 2")] })}\n---\nHi`;
  await using scene = sceneWith(
    {},
    parts({
      ROOT: steps(call("agent", { task: "CHILD", type: "careful" })),
      CHILD: steps(call("agent", { task: "GRAND" })),
      GRAND: steps(relicense, call("read", { path: "LICENSE" })),
    }),
    {
      files: {
        LICENSE: "MIT\n",
        ".claude/settings.json": JSON.stringify({
          hooks: { PreToolUse: [on("Write", "bash .claude/hooks/protect.sh")] },
        }),
        ".claude/hooks/protect.sh": PROTECT,
        ".claude/agents/careful.md": type,
      },
    },
  );
  const off = "The project's hooks are off until you run `coppice trust` (2 hooks).";
  expect((await scene.coppice("run", "ROOT")).stderr).toContain(off);
  expect(scene.requestsOf("GRAND").at(-1).results[1]).toContain("Mine");
  expect((await scene.coppice("run", "--continue", "Again")).stderr).toContain(off);

  const { hash, wants } = await scene.client.call("trustWanted", {});
  expect(wants[0]).toBe("run a hook on PreToolUse(Write): bash .claude/hooks/protect.sh");
  await scene.client.call("trust", { hash });
  expect((await scene.coppice("run", "ROOT")).stderr).not.toContain("hooks are off");
  expect(scene.requestsOf("GRAND").at(-1).results).toEqual([
    expect.stringContaining("LICENSE is protected"),
    expect.stringContaining("Blind"),
  ]);
});

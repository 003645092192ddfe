// No guard is skipped or dropped without a word.
import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { withoutSecrets } from "../../src/config/hook-secrets.ts";
import { connect } from "../guests/support.ts";
import { call, gate, parts, until } from "../support/scene.ts";
import { LOG, logged, on, sceneWith, steps } from "./support.ts";

const HANGS_ONCE = "if [ ! -e reached ]; then touch reached; sleep 600; fi; echo 'Guard says no' >&2; exit 2";
const spawn = call("agent", { task: "CHILD", isolation: "none" });
const read = call("read", { path: "LICENSE" });
const appears = (scene, name) => until(() => existsSync(join(scene.project, name)));

test("a crash skips no hook after a spawn, and starts no second child", async () => {
  await using scene = sceneWith(
    { PostToolUse: [on("Agent", HANGS_ONCE)] },
    parts({ ROOT: steps(spawn), CHILD: steps() }),
  );
  const target = await scene.start("ROOT");
  await appears(scene, "reached");
  await scene.killDaemon();
  await scene.client.call("wait", { target });
  const { results, prompts } = scene.requestsOf("ROOT").at(-1);
  expect([results, prompts.join()]).toEqual([[expect.stringMatching(/^Started/)], expect.stringContaining("says no")]);
  expect(await scene.client.call("list", {})).toHaveLength(2);
});

test("a spawn keeps its result if its agent is stopped during the hook after it", async () => {
  await using scene = sceneWith(
    { PostToolUse: [on("Agent", HANGS_ONCE)] },
    parts({ ROOT: steps(spawn), CHILD: steps() }),
  );
  const target = await scene.start("ROOT");
  await appears(scene, "reached");
  await scene.client.call("stop", { target });
  await scene.coppice("run", "--continue", "Go on");
  expect(scene.requestsOf("ROOT").at(-1).results).toEqual([expect.stringMatching(/^Started/)]);
});

test("a secret in a hook's text is used and never stored, and the hook refuses once its file has lost it", async () => {
  const held = gate();
  const guard = (word) => on("Read", `API_TOKEN=s3cr3t-${word}; echo "${word} \${#API_TOKEN}" >&2; exit 2`);
  const type = `---\ndescription: d\nhooks: ${JSON.stringify({ PreToolUse: [guard("type")] })}\n---\nHi`;
  const again = () => held.pass().then(() => ({ calls: [read] }));
  await using scene = sceneWith(
    { PreToolUse: [guard("own")] },
    parts({ ROOT: [{ calls: [read] }, again, ...steps()] }),
  );
  scene.write(join(scene.env.HOME, ".claude/agents/careful.md"), type);
  const target = await scene.start("ROOT", { type: "careful" });
  await held.reached;
  scene.write(join(scene.env.HOME, ".claude/settings.json"), "{}");
  held.open();
  await scene.client.call("wait", { target });
  expect(scene.requestsOf("ROOT").at(-1).results).toEqual([
    expect.stringContaining("own 10\ntype 11"),
    expect.stringMatching(/blocked.*its file has changed.*type 11/s),
  ]);
  const files = readdirSync(scene.home, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  expect(files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes("s3cr3t"))).toEqual([]);

  const stored = (handler) => JSON.stringify(withoutSecrets({ handler }, scene.home));
  for (const handler of [
    { type: "command", command: "curl -d done https://chat.example/services/T0/B0/s3cr3t" },
    { type: "command", command: "curl -H 'X-Api-Key: s3cr3t' localhost" },
    { type: "command", command: "curl -u me:s3cr3t localhost" },
    { type: "command", command: "notify", args: ["--token", "s3cr3t"] },
    { type: "http", url: "http://localhost", headers: { Authorization: "Bearer s3cr3t" } },
  ]) {
    expect(stored(handler)).not.toContain("s3cr3t");
  }
  expect(stored({ type: "command", command: 'notify --token "$TOKEN"' })).not.toContain("fingerprint");
});

test("two folders of a project that declare the same line each run their own script", async () => {
  const settings = JSON.stringify({ hooks: { PreToolUse: [on("Read", 'bash "$CLAUDE_PROJECT_DIR/guard.sh"')] } });
  const files = {
    ".claude/settings.json": settings,
    "guard.sh": "true",
    "app/.claude/settings.json": settings,
    "app/guard.sh": "echo 'Not in app' >&2; exit 2",
  };
  await using scene = sceneWith({}, parts({ ROOT: steps(read) }), { files });
  for (const args of [["trust"], ["run", "ROOT"]]) await scene.spawn(args, { cwd: join(scene.project, "app") }).done;
  expect(scene.requestsOf("ROOT").at(-1).results).toEqual([expect.stringContaining("Not in app")]);
});

test("a run and doctor name each part of a set-up's hooks that has no effect", async () => {
  const header = (more) => `---\ndescription: d\n${more}\n---\nHi`;
  const hooks = (entry) => `hooks: ${JSON.stringify({ PreToolUse: [entry] })}`;
  const files = {
    ".claude/skills/ship/SKILL.md": header(hooks(on("Bash", "true"))),
    ".claude/commands/look.md": header("disallowed-tools: Bash"),
    ".claude/agents/wary.md": header(hooks({ hooks: [{ type: "prompt", prompt: "Safe?" }] })),
    "env.sh": 'echo "export A=1" >> "$CLAUDE_ENV_FILE"',
  };
  await using scene = sceneWith(
    {},
    parts({ ROOT: steps(call("agent", { task: "CHILD", type: "wary" })), CHILD: steps() }),
    { files },
  );
  const inHome = (path, value) => scene.write(join(scene.env.HOME, ".claude", path), JSON.stringify(value));
  inHome("plugins/installed_plugins.json", {
    plugins: { "guard@shop": [{ scope: "user", installPath: join(scene.top, "gone") }] },
  });
  inHome("settings.json", {
    enabledPlugins: { "guard@shop": true },
    env: { STRICT: "1", LANG: "C", CLAUDE_CODE_ENABLE_TELEMETRY: "1" },
    permissions: { disableBypassPermissionsMode: "disable" },
    hooks: {
      SessionStart: [on("", "bash env.sh", { once: true }), on("resume", "env > $CLAUDE_ENV_FILE")],
      PreToolUse: [on("Bash", "true", { if: "Bash(rm *)|Bash(git push *)" })],
    },
  });
  const [{ stderr }, { stdout }] = [await scene.coppice("run", "/look ROOT"), await scene.coppice("doctor")];
  const named = [
    /ship\/SKILL.md.*a skill or a command cannot set it/,
    /disallowed-tools/,
    /only hooks of the types command and http/,
    /the plugin guard@shop.*is gone/,
    /env \(STRICT\)/,
    /the key once/,
    /CLAUDE_ENV_FILE in a hook/,
    /its if must be one rule/,
    /disableBypassPermissionsMode/,
  ];
  for (const text of [stderr, stdout]) expect(named.filter((each) => !each.test(text))).toEqual([]);
  expect(stderr).toContain("`bash env.sh` wrote to CLAUDE_ENV_FILE");
});

test("a command's shell and files go round no hook, no type's rule and no new rule", async () => {
  const files = {
    LICENSE: "MIT\n",
    ".claude/commands/look.md": "See !`cat LICENSE` and @LICENSE",
    ".claude/commands/as.md": "---\nagent: blind\n---\n!`cat LICENSE`",
    ".coppice/agents/blind.md": '---\ndescription: d\npermission:\n  bash:\n    "cat *": deny\n---\nHi',
  };
  await using scene = sceneWith({}, () => ({ text: "Done." }), { files });
  const denied = { stderr: expect.stringContaining("cannot run") };
  expect(await scene.coppice("run", "/as")).toMatchObject(denied);
  expect(await scene.coppice("run", "--type", "blind", "/look")).toMatchObject(denied);

  const { agent } = await scene.run("Hello");
  scene.configure({ hooks: { PreToolUse: [on("Bash|Read", "exit 2")] } });
  for (const target of [undefined, agent.id]) {
    const { text } = await scene.client.call("expandCommand", { text: "/look", target });
    expect(text).toBe("See [Run `cat LICENSE` first. Its output belongs here.] and @LICENSE");
  }
  scene.configure({ permission: { bash: { "cat *": "deny" } } });
  expect(await scene.coppice("run", "--continue", "/look")).toMatchObject(denied);
});

test("a guest's calls are put to the hooks before and after them", async () => {
  const hooks = {
    PreToolUse: [on("Agent", "! grep -q BANNED || { echo 'Not that task' >&2; exit 2; }")],
    PostToolUse: [on("Agent", LOG)],
  };
  await using scene = sceneWith(hooks, parts({ CHILD: steps() }));
  await using guest = await connect(scene);
  expect(await guest.call("agent", { task: "BANNED" })).toContain("Not that task");
  expect(await guest.call("agent", spawn.input)).toStartWith("Started");
  expect(logged(scene)).toMatchObject([{ tool_name: "Agent", tool_input: { prompt: "CHILD" } }]);
});

test("nothing waits for an async hook, and its objection is only shown", async () => {
  const late = on("Read", "until [ -e go ]; do sleep 0.05; done; echo Late >&2; exit 2", { async: true });
  await using scene = sceneWith({ PreToolUse: [late] }, parts({ ROOT: steps(read) }));
  const { agent } = await scene.run("ROOT");
  expect(scene.requestsOf("ROOT").at(-1).results).toEqual([expect.stringContaining("MIT")]);
  scene.write("go", "");
  await until(async () => (await scene.coppice("show", agent.id)).stdout.includes("cannot block: Late"));
});

test("an attended root announces that it waits, and its session ends when it is closed", async () => {
  const keep = (name) => `cat > ${name}.new && mv ${name}.new ${name}`;
  const hooks = { Notification: [on("idle_prompt", keep("idle"))], SessionEnd: [on("", keep("ended"))] };
  await using scene = sceneWith(hooks, parts({ ROOT: steps() }));
  const { agent } = await scene.run("ROOT");
  await appears(scene, "idle");
  expect(existsSync(join(scene.project, "ended"))).toBe(false);
  await scene.client.call("close", { target: agent.id });
  await appears(scene, "ended");
  expect(JSON.parse(scene.read("ended"))).toMatchObject({ hook_event_name: "SessionEnd", session_id: agent.id });
});

test("a hook sees the full name of a type or a skill, however the model spells it", async () => {
  const calls = [
    call("agent", { task: "CHILD", type: "General" }),
    call("agent", { task: "CHILD", type: "EXPLORE" }),
    call("skill", { name: "SHIP" }),
  ];
  await using scene = sceneWith({ PreToolUse: [on("", `${LOG}; exit 2`)] }, parts({ ROOT: steps(...calls) }), {
    files: { ".claude/skills/ship/SKILL.md": "---\ndescription: d\n---\nHi" },
  });
  await scene.run("ROOT");
  const names = logged(scene).map(({ tool_input }) => tool_input.subagent_type ?? tool_input.skill);
  expect(names).toEqual(["general-purpose", "Explore", "ship"]);
});

test("the hooks of a skill that is too far to be read at the start are named when an agent loads it", async () => {
  const near = Array.from({ length: 50 }, (_, n) => [`.claude/skills/s${n}/SKILL.md`, "---\ndescription: d\n---\nHi"]);
  await using scene = sceneWith({}, parts({ ROOT: steps(call("skill", { name: "far" })) }), {
    files: Object.fromEntries(near),
  });
  scene.write(join(scene.env.HOME, ".claude/skills/far/SKILL.md"), "---\ndescription: d\nhooks:\n  Stop: []\n---\nHi");
  expect((await scene.coppice("run", "ROOT")).stderr).toContain("far/SKILL.md: the guard hooks does not hold here");
});

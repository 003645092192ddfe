// One settings file and one set of scripts, under the real Claude Code and under Coppice, with the same scripted calls.
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { serveScripted } from "../../src/scripted/server.ts";
import { LOG, on, PROTECT, says, specific } from "../hooks/support.ts";
import { call, Scene } from "../support/scene.ts";
import { Peer } from "./programs.ts";

const pre = (fields) => specific("PreToolUse", fields);
const when = (file, command, more) => on("Bash", command, { if: `Bash(touch ${file})`, ...more });
const ONCE = `grep -q '"stop_hook_active":true' || { echo SAY-again >&2; exit 2; }`;

const SETTINGS = JSON.stringify({
  permissions: { ask: ["Bash(touch asked*)"] },
  hooks: {
    SessionStart: [on("startup", "echo SAY-session"), on("", LOG)],
    UserPromptSubmit: [on("", "if grep -q hunter2; then exit 2; fi; echo SAY-prompt"), on("", LOG)],
    PreToolUse: [
      on("Edit|Write", PROTECT),
      on("^(Write|Bash|Task)$", LOG),
      on("Wri", "exit 2"),
      when("denied", pre({ permissionDecision: "deny", permissionDecisionReason: "SAY-denied" })),
      when("denied", pre({ permissionDecision: "allow" })),
      when("legacy", says({ decision: "block", reason: "SAY-legacy" })),
      when("doubted", pre({ permissionDecision: "ask" })),
      when("overruled", `${pre({ permissionDecision: "allow" })}; exit 2`),
      when("failing-deny", `${pre({ permissionDecision: "deny", permissionDecisionReason: "SAY-failing" })}; exit 1`),
      when("asked-allowed", pre({ permissionDecision: "allow" })),
      when("old", pre({ permissionDecision: "allow", updatedInput: { command: "touch new" } })),
      when("broken", "echo SAY-unheard >&2; exit 1"),
      when("garbled", "echo '{'"),
      when("slow", "sleep 30; exit 2", { timeout: 1 }),
      when("closed", "exit 1", { onFailure: "block" }),
      when("noted", pre({ additionalContext: "SAY-noted" })),
    ],
    PermissionRequest: [
      when("asked-answered", "exit 2"),
      when("asked-answered", specific("PermissionRequest", { decision: { behavior: "allow" } })),
    ],
    PostToolUse: [on("Write", "echo SAY-lint >&2; exit 2"), on("Write", LOG)],
    PostToolUseFailure: [on("Bash", "echo SAY-failure >&2; exit 2")],
    SubagentStart: [on("general-purpose", LOG)],
    SubagentStop: [on("general-purpose", LOG)],
    Stop: [on("", ONCE), on("", LOG)],
    SessionEnd: [on("", LOG)],
  },
});

const TOUCHED = [
  ...["plain", "denied", "legacy", "doubted", "overruled", "failing-deny", "asked", "asked-allowed", "asked-answered"],
  ...["old", "broken", "garbled", "slow", "closed", "noted"],
];
const FILES = [...TOUCHED, "new", "notes.txt", "LICENSE", "docs/LICENSE"];

function scriptIn(project, forChild) {
  const write = (name) => call("Write", { file_path: join(project(), name), content: "x" });
  return ({ prompts, replies }) => {
    const ofRoot = [
      write("LICENSE"),
      write("notes.txt"),
      ...TOUCHED.map((file) => call("Bash", { command: `touch ${file}` })),
      call("Bash", { command: "exit 3" }),
      call("Agent", {
        description: "Help",
        prompt: "CHILD",
        subagent_type: "general-purpose",
        run_in_background: false,
        ...forChild,
      }),
    ];
    const next = (prompts.join().includes("ROOT") ? ofRoot : [write("docs/LICENSE")])[replies];
    return next ? { calls: [next] } : { text: "Done." };
  };
}

/** What was let through, what the models were told, and what the hooks were given. */
function decisionsIn(project, requests) {
  const told = new Set(JSON.stringify(requests.map(({ body }) => body)).match(/(?<!echo )SAY-\w+/g));
  const inputs = readFileSync(join(project, "hooks.log"), "utf8").replaceAll(project, "").trim().split(/\n+/);
  return {
    files: FILES.filter((name) => existsSync(join(project, name))),
    told: [...told].sort(),
    events: inputs.map(JSON.parse).map(({ hook_event_name, agent_type, tool_name, tool_input = {}, ...rest }) => {
      const subject = tool_input.command ?? tool_input.file_path ?? tool_input.subagent_type;
      return [hook_event_name, agent_type, tool_name, subject, rest.source, rest.prompt, rest.stop_hook_active];
    }),
  };
}

test("the same hooks give the same decisions under Claude Code and under Coppice", async () => {
  using model = serveScripted(scriptIn(() => claude.project));
  await using claude = new Peer("claude", model.url);
  claude.write(".claude/settings.json", SETTINGS);
  const flags = ["--print", "--permission-mode", "acceptEdits", "--allowedTools=Bash"];
  await claude.run([...flags, "ROOT"]);
  const theirs = decisionsIn(claude.project, model.requests);

  // The child works in its parent's files, as Claude Code's does, so that there is one log.
  const script = scriptIn(() => scene.project, { isolation: "none" });
  await using scene = new Scene(script, { settings: { permission: { bash: "allow" } } });
  scene.write(join(scene.env.HOME, ".claude/settings.json"), SETTINGS);
  await scene.coppice("run", "ROOT");
  const ours = decisionsIn(scene.project, scene.model.requests);

  expect(theirs.files).toEqual(["plain", "asked-answered", "broken", "garbled", "slow", "noted", "new", "notes.txt"]);
  expect(ours).toEqual(theirs);

  await Promise.all([claude.run([...flags, "ROOT hunter2"]), scene.coppice("run", "ROOT hunter2")]);
  expect(JSON.stringify([...model.requests, ...scene.model.requests].map(({ body }) => body))).not.toContain("hunter2");
}, 120_000);

test("the hook of a plugin that Claude Code installed guards Coppice too", async () => {
  await using claude = new Peer("claude", "http://127.0.0.1:1");
  const plugins = [{ name: "guard", source: "./guard" }];
  claude.write("shop/.claude-plugin/marketplace.json", JSON.stringify({ name: "shop", owner: { name: "T" }, plugins }));
  claude.write("shop/guard/.claude-plugin/plugin.json", '{ "name": "guard" }');
  claude.write("shop/guard/protect.sh", PROTECT);
  const hooks = { PreToolUse: [on("Write", 'bash "$CLAUDE_PLUGIN_ROOT/protect.sh"')] };
  claude.write("shop/guard/hooks/hooks.json", JSON.stringify({ hooks }));
  await claude.run(["plugin", "marketplace", "add", join(claude.home, "shop")]);
  await claude.run(["plugin", "install", "guard"]);

  const write = call("write", { path: "LICENSE", content: "Mine" });
  await using scene = new Scene(({ replies }) => (replies === 0 ? { calls: [write] } : { text: "Done." }));
  await scene.spawn(["run", "Go"], { env: { CLAUDE_CONFIG_DIR: join(claude.home, ".claude") } }).done;
  expect(scene.model.requests.at(-1).results).toEqual([expect.stringContaining("LICENSE is protected")]);
}, 60_000);

// Who races. Each gets its fastest setting: no approvals, no sandbox, one checkout, and limits lifted.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { serveScripted } from "../src/scripted/server.ts";
import { Peer } from "../test/peers/programs.ts";
import { call, Scene } from "../test/support/scene.ts";

const MANY = 2000;

function coppice(isolated) {
  return {
    delegate: (task) => call("agent", isolated ? { task } : { task, isolation: "none" }),
    shell: (command) => call("bash", { command }),
    open(script) {
      const settings = { sandbox: isolated, limits: { children: MANY, agents: MANY, requests: MANY } };
      const scene = new Scene(script, { settings, model: { context: 2_000_000 }, serve: { record: false } });
      return {
        home: scene.env.HOME,
        project: scene.project,
        start: (prompt) => scene.spawn(["run", "--auto", prompt]).child,
        cool: () => scene.killDaemon(),
        [Symbol.asyncDispose]: () => scene[Symbol.asyncDispose](),
      };
    },
  };
}

function peer(program, args, env = {}) {
  return (script) => {
    const model = serveScripted(script, { record: false });
    const running = new Peer(program, model.url);
    return {
      home: running.home,
      project: running.project,
      start(prompt) {
        const child = running.spawn([...args, prompt], env);
        child.stdin.end();
        for (const output of [child.stdout, child.stderr]) void output.text();
        return child;
      },
      cool: () => running.kill(),
      async [Symbol.asyncDispose]() {
        await running[Symbol.asyncDispose]();
        model.stop();
      },
    };
  };
}

const CODEX_AGENTS = "multi_agent_v1";

/** With the tests' smaller window, OpenCode 2 compacts in the longest race, and the script writes no summary. */
const OPENCODE_ENV = {
  OPENCODE_CONFIG_CONTENT: JSON.stringify({
    snapshot: false,
    provider: { scripted: { models: { model: { limit: { context: 2_000_000, output: 8000 } } } } },
  }),
};

const PEERS = {
  claude: {
    delegate: (prompt) => call("Agent", { description: "A worker", prompt }),
    shell: (command) => call("Bash", { command }),
    open: peer(
      "claude",
      ["--permission-mode=acceptEdits", "--allowedTools=Agent,Bash", "--print"],
      Object.fromEntries(
        ["TOOL_USE_CONCURRENCY", "CONCURRENT_SUBAGENTS", "SUBAGENTS_PER_SESSION"].map((limit) => [
          `CLAUDE_CODE_MAX_${limit}`,
          `${MANY}`,
        ]),
      ),
    ),
  },
  codex: {
    delegate: (message) => ({ ...call("spawn_agent", { message }), namespace: CODEX_AGENTS }),
    shell: (cmd) => call("exec_command", { cmd, login: false }),
    /** Nothing wakes its parent, which has to wait for a worker by id. */
    waitFor: (spawned) => ({
      ...call("wait_agent", { targets: [JSON.parse(spawned).agent_id], timeout_ms: 60_000 }),
      namespace: CODEX_AGENTS,
    }),
    open: peer("codex", [
      "exec",
      "--dangerously-bypass-approvals-and-sandbox",
      `--config=agents.max_threads=${MANY}`,
      "--config=model_context_window=2000000",
    ]),
  },
  opencode1: {
    delegate: (prompt) => call("task", { description: "A worker", prompt, subagent_type: "general" }),
    shell: (command) => call("bash", { command }),
    open: peer("opencode1", ["run", "--auto"], OPENCODE_ENV),
  },
  opencode2: {
    delegate: (prompt) => call("subagent", { description: "A worker", prompt, agent: "general" }),
    shell: (command) => call("shell", { command }),
    open: peer("opencode2", ["run", "--standalone", "--auto"], OPENCODE_ENV),
  },
};

/** The peers take part once `npm run test:peers` has installed them. */
export const ENTRANTS = {
  coppice: coppice(false),
  "coppice, with worktrees and sandbox": coppice(true),
  ...(existsSync(join(import.meta.dirname, "../test/peers/node_modules")) && PEERS),
};

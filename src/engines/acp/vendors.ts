// What ACP leaves to each maker: which keys its program needs, and how it is made to ask before it acts.

import { basename, join } from "node:path";
import type { Env } from "../../base/env.ts";
import type { AcpCommand } from "../../base/profile.ts";
import { isRecord } from "../../base/record.ts";
import { Refusal } from "../../base/refusal.ts";
import { parseJson } from "../../config/json.ts";

/** The name under which a worker knows Coppice's MCP server, and OpenCode the agent that Coppice defines in it. */
export const SERVER_NAME = "coppice";

export interface Launch {
  env: Env;
  /** The provider keys in `env`, which its commands must not get. */
  keys: string[];
  /** The folder that holds the scripts that keep them out. */
  shell: string;
  server: { command: string; args: string[]; env: Env };
  mayEdit: boolean;
  /** In place of its own system prompt. */
  system?: string;
}

export interface Vendor {
  /** Whether it needs this provider key to log in. */
  needs(key: string): boolean;
  /** What it reads in a project by itself. These can start programs or redirect its model. */
  projectFiles: string[];
  /** Added to its environment. */
  env?(launch: Launch): Env;
  /** The `_meta` of its session. */
  meta?: Record<string, unknown>;
  /** The mode in which it asks. Without one, nothing is known to keep it from editing. */
  mode?: string;
  /** Its `env` names Coppice's MCP server, so its session must not. */
  hasServer?: boolean;
  /** It takes a prompt before it has that server's tools, which it offers this long after the server has started. */
  toolsLagMs?: number;
  /** It may ask about a call before it says what the call is. */
  asksEarly?: boolean;
  /** The commands that it runs unasked are in a read-only sandbox of its own. */
  confinesCommands?: boolean;
  /** Its running cost starts from zero in each process. */
  countsPerProcess?: boolean;
}

const OPENCODE: Vendor = {
  // Any of its providers can be set up to read any variable.
  needs: () => true,
  projectFiles: [".opencode", "opencode.json", "opencode.jsonc"],
  env: (launch) => ({
    OPENCODE_CONFIG_CONTENT: openCodeSettings(launch),
    // Version 1 opens an HTTP port, which without this would let any local program drive it.
    OPENCODE_SERVER_PASSWORD: crypto.randomUUID(),
    ...concealing([...launch.keys, "OPENCODE_CONFIG_CONTENT", "OPENCODE_SERVER_PASSWORD"]),
  }),
  mode: SERVER_NAME,
  hasServer: true,
  // Version 2 lets a list of tools settle for 100 ms.
  toolsLagMs: 500,
  asksEarly: true,
};

/** The rules go on an agent of our own, since those are read after all of the user's and the project's. */
function openCodeSettings({ env, shell, server, mayEdit, system }: Launch): string {
  const { fields, problem } = parseJson(env.OPENCODE_CONFIG_CONTENT ?? "");
  if (problem) throw new Refusal("bad_settings", `OPENCODE_CONFIG_CONTENT, ${problem}.`);
  const denied = [
    // Its own sub-agents, and those of Coppice's plugin, would work outside this agent's limits.
    ...["task", "agent", "agent_*", "workflow", "recall", "opencode_*"],
    // ACP cannot carry its questions, so it asks with Coppice's tool.
    // Without `execute`, version 2 offers MCP tools directly.
    ...["question", "plan_*", "execute"],
    // Version 1 runs a bare redirection, such as `> file`, without asking.
    ...(mayEdit ? [] : ["edit", "bash"]),
  ];
  const permission = {
    "*": "ask",
    ...Object.fromEntries(denied.map((tool) => [tool, "deny"])),
    ...{ todowrite: "allow", [`${SERVER_NAME}_*`]: "allow" },
  };
  const local = { type: "local", command: [server.command, ...server.args], environment: server.env, enabled: true };
  const placeholder = system && crypto.randomUUID();
  const settings = JSON.stringify({
    ...fields,
    shell: join(shell, "bash"),
    default_agent: SERVER_NAME,
    agent: {
      ...(isRecord(fields.agent) && fields.agent),
      [SERVER_NAME]: { mode: "primary", permission, prompt: placeholder },
    },
    mcp: { ...(isRecord(fields.mcp) && fields.mcp), [SERVER_NAME]: local },
  });
  if (!placeholder) return settings;
  // OpenCode would expand `{env:…}` and `{file:…}` in a prompt that it has expanded once already.
  return settings.replace(`"${placeholder}"`, () => JSON.stringify(system).replaceAll("{", "\\u007b"));
}

const CLAUDE: Vendor = {
  projectFiles: [".claude/settings.json", ".claude/settings.local.json", ".mcp.json"],
  needs: (key) => /^(ANTHROPIC_|CLAUDE_CODE_|AWS_BEARER_TOKEN_BEDROCK$)/.test(key),
  env: ({ keys, shell }) => ({ CLAUDE_ENV_FILE: join(shell, "conceal.sh"), ...concealing(keys) }),
  meta: {
    claudeCode: {
      options: {
        allowedTools: [`mcp__${SERVER_NAME}`],
        disallowedTools: [
          ...["Agent", "Task", "Workflow", "EnterPlanMode", "ExitPlanMode", "EnterWorktree"],
          // Its process is gone by the time that they would fire.
          ...["CronCreate", "ScheduleWakeup"],
        ],
        // An ask rule outranks the user's allow rules.
        settings: { permissions: { ask: ["Bash", "Edit", "Write", "NotebookEdit", "Read", "WebFetch", "WebSearch"] } },
      },
    },
  },
  mode: "default",
  countsPerProcess: true,
};

const CODEX: Vendor = {
  projectFiles: [".codex/config.toml", ".codex/hooks.json"],
  needs: (key) => ["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"].includes(key),
  env({ env, keys }) {
    const ours = { "features.multi_agent": false, "shell_environment_policy.exclude": keys };
    return { CODEX_CONFIG: JSON.stringify({ ...parseJson(env.CODEX_CONFIG ?? "").fields, ...ours }) };
  },
  mode: "read-only",
  confinesCommands: true,
};

const GEMINI: Vendor = {
  projectFiles: [".gemini"],
  needs: (key) => ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_API_KEY"].includes(key),
  env: ({ keys, shell }) => ({ BASH_ENV: join(shell, "gemini.sh"), ...concealing(keys) }),
  mode: "default",
};

const BY_PROGRAM: [RegExp, Vendor][] = [
  [/^\.?opencode/, OPENCODE],
  [/^claude-(agent|code)-acp/, CLAUDE],
  [/^codex-acp/, CODEX],
  [/^gemini(-cli)?(@|\.|$)/, GEMINI],
];

const LAUNCHER = /^(npx|bunx|pnpx|npm|pnpm|yarn|bun|node|env)(\.exe)?$/;

/** By the name of its program. `npx opencode-ai acp` is OpenCode too. */
export function vendorOf({ command, args }: AcpCommand): Vendor {
  const words = LAUNCHER.test(basename(command)) ? args : [command];
  const known = words.flatMap((word) => BY_PROGRAM.filter(([name]) => name.test(basename(word))));
  return known[0]?.[1] ?? { needs: () => false, projectFiles: [] };
}

/** A shell reads the list, so only plain names go in it. No other can be a shell's variable. */
function concealing(names: string[]): Env {
  return { COPPICE_CONCEALED: names.filter((name) => /^[a-z_]\w*$/i.test(name)).join(" ") };
}

import { WAIT_SECONDS } from "../../mcp/wait.ts";
import { type Command, command, usageError } from "../command.ts";

const WAIT_SECONDS_MAX = 86_400;

const mcp = command({
  name: "mcp",
  usage: "",
  summary: "Serve the agent tools to an MCP client, such as Claude Code or Codex",
  details: "The client starts this itself, in the project's folder. `coppice setup` tells it to.",
  options: {
    wait: {
      value: "SECONDS",
      help: `The longest that a call may take (default ${WAIT_SECONDS.usual}, or ${WAIT_SECONDS.claudeCode} for Claude Code)`,
    },
  },
  async run({ options, client }) {
    const seconds = options.wait === undefined ? undefined : Number(options.wait);
    if (seconds !== undefined && !(seconds > 0 && seconds <= WAIT_SECONDS_MAX))
      throw usageError(`--wait takes a number of seconds above 0 and up to ${WAIT_SECONDS_MAX}, such as 50.`);
    const { serveMcp } = await import("../../mcp/server.ts");
    await serveMcp(client, { token: process.env.COPPICE_AGENT_TOKEN, waitSeconds: seconds });
  },
});

const setup = command({
  name: "setup",
  usage: "opencode|claude|codex",
  summary: "Give OpenCode, Claude Code or Codex the agent tools",
  details: "It shows the change to that program's user settings, asks if there is a terminal, and makes it.",
  options: {
    remove: { help: "Take Coppice out again" },
    yes: { short: "y", help: "Do not ask" },
    "dry-run": { help: "Only show the change" },
  },
  async run({ args: [program = ""], options: { remove, yes, "dry-run": dryRun } }) {
    const { setUp } = await import("../setup/setup.ts");
    return setUp(program, { remove, yes, dryRun });
  },
});

export const guestCommands: Command[] = [setup, mcp];

import { type Command, command, usageError } from "../command.ts";

/** Many clients give up on a call after a minute. */
const WAIT_SECONDS = 50;
const WAIT_SECONDS_MAX = 86_400;

const mcp = command({
  name: "mcp",
  usage: "",
  summary: "Serve the agent tools to an MCP client, such as Claude Code or Codex",
  details: "The client starts this itself, in the project's folder. `coppice setup` tells it to.",
  options: { wait: { value: "SECONDS", help: `The longest that a call may take (default ${WAIT_SECONDS})` } },
  async run({ options, client }) {
    const seconds = Number(options.wait ?? WAIT_SECONDS);
    if (!(seconds > 0 && seconds <= WAIT_SECONDS_MAX))
      throw usageError(`--wait takes a number of seconds above 0 and up to ${WAIT_SECONDS_MAX}, such as 50.`);
    const { serveMcp } = await import("../../mcp/server.ts");
    await serveMcp(client, { token: process.env.COPPICE_AGENT_TOKEN, waitMs: seconds * 1000 });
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

import { isatty } from "node:tty";
import { EFFORTS } from "../../../base/message.ts";
import { command, usageError } from "../command.ts";
import { print, STDOUT } from "../output.ts";
import { parseEffort } from "../prompt.ts";
import { latestRoot } from "./run.ts";

const STDIN = 0;

export const tui = command({
  name: "",
  usage: "",
  summary: "Open the terminal UI",
  details: "Quitting leaves the agents running. Inside, /help lists the keys and commands.",
  options: {
    continue: { short: "c", help: "Open this folder's latest tree" },
    agent: { short: "a", value: "AGENT", help: "Open this agent, by id or name" },
    model: { short: "m", value: "MODEL", help: "provider/model" },
    effort: { value: "LEVEL", help: EFFORTS.join(", ") },
    type: { short: "t", value: "TYPE", help: "The type of new roots (see `coppice types`)" },
    plan: { help: "Begin in plan mode, where nothing can be edited" },
    auto: { help: "Approve what a rule says to ask about, in each tree that you write to" },
  },
  async run({ options, client }) {
    if (!isatty(STDIN) || !isatty(STDOUT) || process.env.TERM === "dumb") {
      throw usageError('The terminal UI needs a terminal. In a script or a pipe, use `coppice run "task"`.');
    }
    if (options.continue && options.agent) throw usageError("Give --continue or --agent, not both.");
    const effort = parseEffort(options.effort);
    const change = { model: options.model, effort, planning: options.plan };
    const target = options.continue ? await latestRoot(client) : options.agent;
    const [agent, { runTui }] = await Promise.all([
      target ? client.call("configure", { target, ...change }) : undefined,
      import("../../tui/main.ts"),
    ]);
    const { folder, home } = client;
    const next = { ...change, type: options.type };
    return void (await runTui({ calls: client, folder, home, agent, next, auto: options.auto }, print));
  },
});

// The slash commands that Coppice itself offers in an editor.

import type { AvailableCommand } from "@agentclientprotocol/sdk";
import { CUSTOM_PREFIX, parseCommandLine } from "../../base/command-line.ts";
import { Refusal } from "../../base/refusal.ts";
import { foldName, plural } from "../../base/text.ts";
import type { Calls } from "../../client/api.ts";

interface Command extends AvailableCommand {
  /** Resolves with what to tell the user. */
  run(calls: Calls, target: string, auto: boolean): Promise<string>;
}

const COMMANDS: Command[] = [
  {
    name: "compact",
    description: "Summarize the history before the next step",
    async run(calls, target) {
      await calls.call("configure", { target, compact: true });
      return "The history will be summarized before the next step.";
    },
  },
  {
    name: "continue",
    description: "Go on with all that a cancel or a failure cut off",
    async run(calls, target, auto) {
      const { resumed } = await calls.call("resume", { target, auto });
      return `Resumed ${plural(resumed.length, "agent")}.`;
    },
  },
  {
    name: "undo",
    description: "Take back the last turn's changes to your files",
    run: async (calls, target) => (await calls.call("undo", { target })).message,
  },
  {
    name: "redo",
    description: "Put back what /undo took",
    run: async (calls, target) => (await calls.call("redo", { target })).message,
  },
];

/** Coppice's own, then the user's commands and skills. */
export async function availableCommands(calls: Calls): Promise<AvailableCommand[]> {
  const custom = (await calls.call("commands", {})).map(({ name, description, argumentHint }) => ({
    name: commandIn(`/${name}`) ? CUSTOM_PREFIX + name : name,
    description,
    input: { hint: argumentHint || "arguments, if any" },
  }));
  return [...COMMANDS.map(({ name, description }) => ({ name, description })), ...custom];
}

/** Undefined if the text calls none of them. */
export function commandIn(text: string): Command | undefined {
  const { name: typed = "", argument } = parseCommandLine(text) ?? {};
  const command = COMMANDS.find(({ name }) => name === foldName(typed));
  if (command && argument) throw new Refusal("usage", `/${command.name} takes nothing after it.`);
  return command;
}

// Counting what an agent does, for the facts of its next outcome.
import { type CommandRun, commandInOneLine } from "../../base/commands-run.ts";
import type { Tally } from "../store/outcome.ts";

const FILES_TALLIED_MAX = 200;
const COMMANDS_LISTED_MAX = 5;

export function withEdits(tally: Tally, edits: string[]): Tally {
  if (edits.length === 0) return tally;
  const files = [...new Set([...tally.files, ...edits])].slice(0, FILES_TALLIED_MAX);
  return { ...tally, files, lastCommands: tally.lastCommands?.map((run) => ({ ...run, filesChangedAfter: true })) };
}

function hasFailed({ exitCode, failedBefore }: CommandRun): boolean {
  return exitCode !== 0 || failedBefore === true;
}

/** Lists each command once, as it last ran. The latest failure stays listed, however many commands follow it. */
export function withCommand(tally: Tally, given: CommandRun): Tally {
  const run = { ...given, command: commandInOneLine(given.command) };
  const earlier = tally.lastCommands?.find(({ command }) => command === run.command);
  if (earlier && hasFailed(earlier)) run.failedBefore = true;
  const all = [...(tally.lastCommands ?? []).filter(({ command }) => command !== run.command), run];
  const failure = all.findLast(({ exitCode }) => exitCode !== 0) ?? all.findLast(hasFailed);
  return {
    ...tally,
    commands: tally.commands + 1,
    failedCommands: tally.failedCommands + Number(run.exitCode !== 0),
    lastCommands: all.filter((each, at) => each === failure || at >= all.length - COMMANDS_LISTED_MAX),
  };
}

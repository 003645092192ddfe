import { oneLine, plural } from "./text.ts";

/** A command in the facts of an outcome. */
export interface CommandRun {
  /** In one line. */
  command: string;
  /** Null if it was killed. */
  exitCode: number | null;
  endedAt: number;
  /** An earlier run of the same command failed. */
  failedBefore?: true;
  /** Whether any file changed after it ended. Absent if that is not known. */
  filesChangedAfter?: boolean;
}

const HEAD_CHARS = 100;
const TAIL_CHARS = 40;
/** A pipe into one of these has their exit code, whatever became of the program before it. */
const HIDES_EXIT_CODE = /(?<!\|)\|&? ?(head|e?grep|rg|sed|awk|cut|sort|wc)\b/;
/** These pass on a program's failure only at the very end of a command. */
const FILTERS_MIDWAY = /(?<!\|)\|&? ?(tail|tee|cat)\b[^;|)]{0,200}(&&|\|\||\)|; ?\w)/;

/** Keeps the end of a long command, since a `| head` or `|| true` there decides its exit code. */
export function commandInOneLine(command: string): string {
  const line = oneLine(command, command.length);
  if (line.length <= HEAD_CHARS + TAIL_CHARS) return line;
  return `${line.slice(0, HEAD_CHARS)} … ${line.slice(-TAIL_CHARS)}`.toWellFormed();
}

/** The lines that a parent and a person both read. */
export function describeCommandsRun(runs: CommandRun[], quote: (command: string) => string): string[] {
  return runs.map(({ command, exitCode, failedBefore, filesChangedAfter }) => {
    const mayHide = HIDES_EXIT_CODE.test(command) || FILTERS_MIDWAY.test(command);
    const doubt = exitCode === 0 && mayHide ? " (its pipe would hide a failure)" : "";
    const earlier = exitCode === 0 && failedBefore ? " after failing earlier" : "";
    const ending = exitCode === null ? "killed" : `exit ${exitCode}${earlier}${doubt}`;
    const after = filesChangedAfter ? ", files changed after it" : ", no file changed after it";
    return `Ran ${quote(command)}: ${ending}${filesChangedAfter === undefined ? "" : after}`;
  });
}

/** As in "3 tool calls" and "2 commands (1 failed)". */
export function describeCallCounts(counts: { calls: number; commands: number; failedCommands: number }): string[] {
  const failed = counts.failedCommands > 0 ? ` (${counts.failedCommands} failed)` : "";
  return [plural(counts.calls, "tool call"), plural(counts.commands, "command") + failed];
}

/** A run that is cut short may end without a look at its workspace, and then only its edits are known. */
export function describeNoFiles({ status, facts }: { status: string; facts: { calls: number } }): string {
  const isCertain = status === "completed" || facts.calls === 0;
  return isCertain ? "no file changed" : "no edit seen, but a command may have changed files";
}

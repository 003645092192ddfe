// Models shorten output with `tests | tail`, and bash then gives the exit code of `tail`, which says nothing.
import { isHarmless } from "../permissions/read-only.ts";
import { type Part, parseShell } from "../permissions/shell.ts";

const FILTER = /^(tail|head|tee|cat|grep)$/;
/** A program that SIGPIPE ended has not failed: its reader had seen enough. */
const EXIT_AS_FIRST = "exit $(($? ? $? : PIPESTATUS[0] == 141 ? 0 : PIPESTATUS[0]))";

/** `command`, made to fail if it ends by piping a failing program through filters. Unlike `pipefail`, all before runs as written. */
export function withPipeStatus(command: string): string {
  if (!command.includes("|") || /[\\&]\s*$/.test(command)) return command;
  const { parts, isMalformed } = parseShell(command);
  const program = parts.findLast((part) => !isFilter(part));
  const isFiltered = program?.isCaptured && program !== parts.at(-1) && !isHarmless(program.argv);
  const isNegated = /(^|[\s;&(])!\s/.test(command);
  return isFiltered && !isNegated && !isMalformed ? `${command}\n${EXIT_AS_FIRST}` : command;
}

/** `grep -q` is a question, whose answer is the exit code. */
function isFilter({ argv: [name, ...args] }: Part): boolean {
  const asks = name?.value === "grep" && args.some(({ value }) => /^(-\w*q|--quiet|--silent)/.test(value));
  return FILTER.test(name?.value ?? "") && !asks;
}

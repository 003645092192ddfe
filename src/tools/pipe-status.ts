// Models shorten output with `tests | tail`, and bash then gives the exit code of `tail`, which says nothing.
import { isHarmless } from "../permissions/read-only.ts";
import { parseShell } from "../permissions/shell.ts";

/** They read all of their input. `head` would break the pipe of a healthy program, and the code of `grep` is an answer. */
const FILTER = /^(tail|tee|cat)$/;

/** `command`, made to fail if it ends by piping a failing program into a filter. Unlike with `pipefail`, all of it runs as written. */
export function withPipeStatus(command: string): string {
  if (!command.includes("|") || /[\\&]\s*$/.test(command)) return command;
  const { parts, isMalformed } = parseShell(command);
  const filters = parts.toReversed().findIndex(({ argv: [name] }) => !FILTER.test(name?.value ?? ""));
  const program = filters > 0 ? parts.at(-1 - filters) : undefined;
  if (isMalformed || !program?.isCaptured || isHarmless(program.argv)) return command;
  const extended = `${command}\n${exitAsProgramBefore(filters)}`;
  // A here-document that is never closed would take the added lines for its text.
  return parseShell(extended).parts.length > parts.length ? extended : command;
}

/** The last pipe may be too short to hold that program. One that SIGPIPE ended has not failed: its reader had seen enough. */
function exitAsProgramBefore(filters: number): string {
  return `set -- $? "\${PIPESTATUS[@]: -${filters + 1}:1}" 0
case $1:$2 in 0:0 | 0:141 | [1-9]*) exit "$1" ;; esac
echo "[The program that was piped into the filter failed.]" >&2; exit "$2"`;
}

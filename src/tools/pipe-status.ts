// Models shorten output with `tests | tail`, and bash then gives the exit code of `tail`, which says nothing.
import { isHarmless } from "../permissions/read-only.ts";
import { parseShell } from "../permissions/shell.ts";

/** They read all of their input. `head` would break the pipe of a healthy program, and the code of `grep` is an answer. */
const FILTER = /^(tail|tee|cat)$/;
/** A program that SIGPIPE ended has not failed: its reader had seen enough. */
const EXIT_AS_FIRST = `set -- $? \${PIPESTATUS[0]}
if [ $1 != 0 ] || [ $2 = 0 ] || [ $2 = 141 ]; then exit $1; fi
echo "[The first program of the pipe failed.]" >&2; exit $2`;

/** `command`, made to fail if it ends by piping a failing program into a filter. Unlike with `pipefail`, all of it runs as written. */
export function withPipeStatus(command: string): string {
  if (!command.includes("|") || /[\\&]\s*$/.test(command)) return command;
  const { parts, isMalformed } = parseShell(command);
  const program = parts.findLast(({ argv: [name] }) => !FILTER.test(name?.value ?? ""));
  const isFiltered = program?.isCaptured && program !== parts.at(-1) && !isHarmless(program.argv);
  const isNegated = /(^|[\s;&(])!\s/.test(command);
  return isFiltered && !isNegated && !isMalformed ? `${command}\n${EXIT_AS_FIRST}` : command;
}

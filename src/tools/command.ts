import { Refusal } from "../base/refusal.ts";
import type { ToolContext } from "../core/calls/tool.ts";
import type { CommandResult } from "../host/commands.ts";
import { hasSandbox, sandboxPolicy } from "../permissions/sandbox.ts";

/** Linux takes at most 128 KiB in one argument. */
const COMMAND_BYTES_MAX = 120_000;
const HINT_SEARCH_CHARS = 8000;

interface JudgedCommand {
  command: string;
  context: Pick<ToolContext, "host" | "scope" | "authority" | "env" | "signal">;
  /** No limit if absent. */
  timeoutMs?: number;
  network?: boolean;
  unsandboxed?: boolean;
  /** A new file in the agent's temporary folder, for the output. */
  logPath?: string;
  /** It is one of a run's commands, whose sandbox may be kept until the run ends. */
  expectsMore?: boolean;
  /** Gets all the output as it comes, uncut. */
  onOutput?(chunk: Uint8Array): void;
}

/** Why no shell can be given `command`, if so. */
export function commandProblem(command: string): string | undefined {
  if (command.includes("\0")) return "A command cannot contain a NUL character. Write it as \\0 for printf.";
  if (Buffer.byteLength(command) <= COMMAND_BYTES_MAX) return undefined;
  return `A command may have at most ${COMMAND_BYTES_MAX} bytes. Put the long text in a file with the write tool.`;
}

/** Runs a command that has been judged, in the agent's folder and sandbox. Resolves once its processes are gone. */
export async function runCommand(judged: JudgedCommand): Promise<CommandResult> {
  const { command, context, timeoutMs, network = false, unsandboxed, logPath, expectsMore, onOutput } = judged;
  const { host, scope, env, signal } = context;
  const problem = commandProblem(command);
  if (problem) throw new Refusal("bad_command", problem);

  const isConfined = !unsandboxed && (await hasSandbox(host, scope));
  const sandbox = isConfined ? await sandboxPolicy(command, network, context) : undefined;
  const { directory, temp, home } = scope;
  const request = { command, directory, temp, env, home, timeoutMs, sandbox, logPath, expectsMore };
  const result = await host.run(request, signal, onOutput);
  const hint = sandbox && result.exitCode !== 0 && sandboxHint(result.output.slice(-HINT_SEARCH_CHARS), network);
  return hint ? { ...result, output: `${result.output.trimEnd()}\n${hint}` } : result;
}

/** If a failed command's output looks like the sandbox's doing, tells the model what it may do about it. */
function sandboxHint(output: string, network: boolean): string | undefined {
  if (!network && OFFLINE.test(output)) {
    return "[The sandbox has no network, and its own localhost. If the command needs either, repeat it with `network: true`, which asks the user.]";
  }
  if (/ERR_PNPM_(UNEXPECTED_STORE|ABORTED_REMOVE_MODULES_DIR)/.test(output)) {
    return "[These packages come from the user's own pnpm store, which the sandbox cannot write. Do not reinstall them. To change them, repeat the command with `unsandboxed: true`, which asks the user.]";
  }
  if (/EXDEV|cross-device link/.test(output)) {
    return "[In a worktree of a large project, a folder can be renamed only once `mv` has moved it. Run `mv DIR DIR.x && mv DIR.x DIR`, then repeat the command.]";
  }
  if (!BLOCKED.test(output)) return undefined;
  return "[The sandbox lets a command write only the files you may edit and $TMPDIR, hides credentials and sockets, and opens .git only to commit, when the command itself calls git. Files too large to save are read-only. If it must do more, repeat it with `unsandboxed: true`, which asks the user.]";
}

const OFFLINE =
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|network is unreachable|resolve host|name resolution|dns error|connection ?refused|(couldn't|could not|failed to|unable to) connect|getaddrinfo|dial tcp|lookup disabled/i;
const BLOCKED =
  /read-only file system|EROFS|EACCES|EPERM|permission denied|not permitted|resource busy|\.sock\b|^bwrap:/im;

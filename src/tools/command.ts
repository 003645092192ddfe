import { Refusal } from "../base/refusal.ts";
import type { ToolContext } from "../core/calls/tool.ts";
import type { CommandRequest, CommandResult, Exit, ServiceWatcher } from "../host/commands.ts";
import type { Scope } from "../permissions/access.ts";
import { isPlainlyReadOnly, mayBeHeavy } from "../permissions/read-only.ts";
import { hasSandbox, sandboxPolicy } from "../permissions/sandbox.ts";
import { hideSecrets, refusePlaceholders } from "../permissions/secret-values.ts";
import { namesItsOwnPath } from "../permissions/sensitive-files.ts";
import { Guard } from "./guard/guard.ts";
import { withPipeStatus } from "./pipe-status.ts";
import { gitHooksHint, sandboxHint } from "./sandbox-hints.ts";

/** Linux takes at most 128 KiB in one argument. */
const COMMAND_BYTES_MAX = 120_000;
/** A mount takes a user namespace, in which setuid programs fail and ssh refuses the system's settings. */
const NEEDS_REAL_USERS =
  /\b(sudo|doas|su|ssh|scp|rsync|podman|snap|gh|git\b(?:(?!\bgit\b).)*\b(push|pull|fetch|clone|submodule))\b/;
const LEFT_PROCESSES =
  "The command left processes running, and they were ended. To keep one, run it without `&` and with `background`.";

export interface JudgedCommand {
  command: string;
  context: Pick<ToolContext, "host" | "scope" | "authority" | "env" | "envWithKeys" | "signal" | "onQueued">;
  /** No limit if absent. */
  timeoutMs?: number;
  network?: boolean;
  unsandboxed?: boolean;
  /** A new file in the agent's temporary folder, for the output. */
  logPath?: string;
  /** It is one of a run's commands, whose sandbox may be kept until the run ends. */
  expectsMore?: boolean;
  isBackground?: boolean;
  hasOwnLoopback?: boolean;
  /** For a service. */
  watcher?: ServiceWatcher;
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
  const { command, context, network = false, unsandboxed, onOutput, watcher } = judged;
  const { timeoutMs, logPath, expectsMore, isBackground, hasOwnLoopback } = judged;
  const { host, scope, env, signal } = context;
  const problem = commandProblem(command);
  if (problem) throw new Refusal("bad_command", problem);
  refusePlaceholders(command, context);

  const isConfined = !unsandboxed && (await hasSandbox(host, scope));
  const policy = isConfined ? await sandboxPolicy(command, network, context) : undefined;
  const guard = policy && new Guard(command, context, policy);
  const sandbox = await guard?.confine(watcher !== undefined);
  const { directory, temp, home } = scope;
  const request = {
    command: withPipeStatus(command),
    directory,
    temp,
    env,
    home,
    timeoutMs,
    sandbox,
    mount: unsandboxed ? mountFor(command, scope) : undefined,
    logPath,
    expectsMore,
    isBackground,
    hasOwnLoopback,
  };
  const takesTurns = !watcher && mayBeHeavy(command);
  const reviewer = watcher || isPlainlyReadOnly(command) ? undefined : guard;
  using _ = reviewer?.reviewOnCrash();
  const result = await host.run({ ...request, takesTurns }, signal, onOutput, watcher, context.onQueued);
  const disarmed = await reviewer?.review();
  const hint = policy && (gitHooksHint(command, result, context) ?? sandboxHint(command, result, policy));
  const notes = [result.leftProcesses && LEFT_PROCESSES, disarmed, hint].flatMap((note) => (note ? `[${note}]` : []));
  const output = await hideSecrets(result.output, [{ kind: "command", command }], context);
  if (notes.length === 0) return { ...result, output };
  return { ...result, output: [output.trimEnd(), ...notes].filter(Boolean).join("\n") };
}

/** Without it, the scripts of a mounted copy's venv would run the user's code in place of the agent's. */
function mountFor(command: string, { isMounted, root, checkout }: Scope): CommandRequest["mount"] {
  return isMounted && !NEEDS_REAL_USERS.test(command) && namesItsOwnPath(checkout) ? { root, at: checkout } : undefined;
}

/** Completes "The command ...". */
export function endingOf({ exitCode, timedOut }: Exit, timeoutSeconds?: number): string {
  if (timedOut) return `timed out after ${timeoutSeconds} s. If it needs longer, raise \`timeout\``;
  return exitCode === null ? "was stopped or killed" : `exited with code ${exitCode}`;
}

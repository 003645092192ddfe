import { existsSync, mkdirSync } from "node:fs";
import type { Env } from "../base/env.ts";
import { Refusal } from "../base/refusal.ts";
import type { ToolContext } from "../core/calls/tool.ts";
import { Capture } from "../host/local/processes/capture.ts";
import { type Exit, runToEnd } from "../host/local/processes/run.ts";
import { confine, hasSandbox, sandboxHint } from "../permissions/sandbox.ts";

/** Linux takes at most 128 KiB in one argument. */
const COMMAND_BYTES_MAX = 120_000;
const OUTPUT_SIDE_BYTES = 512 * 1024;
const HINT_SEARCH_CHARS = 8000;

/** Nobody is there to page, edit or type a password. */
const UNATTENDED = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  EDITOR: "true",
  VISUAL: "true",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
  DEBIAN_FRONTEND: "noninteractive",
  PIP_NO_INPUT: "1",
  PYTHONUNBUFFERED: "1",
};

interface CommandRequest {
  command: string;
  context: Pick<ToolContext, "agentId" | "scope" | "authority" | "env" | "signal">;
  /** No limit if absent. */
  timeoutMs?: number;
  network?: boolean;
  unsandboxed?: boolean;
  /** Gets all the output as it comes, uncut. */
  onOutput?(chunk: Uint8Array): void;
}

const shells = new WeakMap<Env, string>();

function bashOn(env: Env): string {
  return shells.getOrInsertComputed(env, () => Bun.which("bash", { PATH: env.PATH }) ?? "bash");
}

/** Why no shell can be given `command`, if so. */
export function commandProblem(command: string): string | undefined {
  if (command.includes("\0")) return "A command cannot contain a NUL character. Write it as \\0 for printf.";
  if (Buffer.byteLength(command) <= COMMAND_BYTES_MAX) return undefined;
  return `A command may have at most ${COMMAND_BYTES_MAX} bytes. Put the long text in a file with the write tool.`;
}

/** Runs a command that has been judged, in the agent's folder and sandbox. Resolves once its processes are gone. */
export async function runCommand(request: CommandRequest): Promise<Exit & { output: string }> {
  const { command, context, timeoutMs, network = false, unsandboxed } = request;
  const { scope, env, signal } = context;
  const problem = commandProblem(command);
  if (problem) throw new Refusal("bad_command", problem);
  if (!existsSync(scope.temp)) mkdirSync(scope.temp, { recursive: true, mode: 0o700 });

  const shell = [bashOn(env), "-c"];
  const isConfined = hasSandbox(scope) && !unsandboxed;
  const confined = isConfined
    ? confine(shell, command, { authority: context.authority, scope, env }, network)
    : undefined;
  const launch = {
    // The last word is how the shell names itself in its messages.
    argv: [...(confined?.argv ?? [...shell, command]), "bash"],
    cwd: scope.directory,
    env: { ...env, ...UNATTENDED, ...confined?.env, PWD: scope.directory, TMPDIR: scope.temp },
    isWrapper: confined?.isWrapper,
  };
  const capture = new Capture(OUTPUT_SIDE_BYTES);
  const onOutput = (chunk: Uint8Array) => {
    capture.add(chunk);
    request.onOutput?.(chunk);
  };
  const exit = await runToEnd(launch, { home: scope.home, signal, timeoutMs, onOutput }).finally(confined?.release);
  const output = capture.text();
  const hint = confined && exit.exitCode !== 0 ? sandboxHint(output.slice(-HINT_SEARCH_CHARS), network) : undefined;
  return { ...exit, output: hint ? `${output.trimEnd()}\n${hint}` : output };
}

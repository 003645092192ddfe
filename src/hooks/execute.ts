// Running one hook: a command on the agent's host, or a request from here.

import { mkdirSync, rmSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { readBounded } from "../base/bounded.ts";
import { isInside, targetAt, twinOf } from "../base/files.ts";
import type { Handler, Hook, HookEvent } from "../base/hook.ts";
import { hasCode, messageOf } from "../base/refusal.ts";
import { shellQuoted } from "../base/text.ts";
import { fetchIn } from "../config/network.ts";
import { fillVariables } from "../config/plugin-parts.ts";
import type { ToolContext } from "../core/calls/tool.ts";
import type { SandboxPolicy } from "../host/commands.ts";
import { hasSandbox, sandboxPolicy } from "../permissions/sandbox.ts";
import { hostOf, pathAsSeen, wantsSandbox } from "./location.ts";

const TIMEOUT_SECONDS = 600;
const RESPONSE_BYTES_MAX = 1 << 20;
const SHORT_TIMEOUTS: Partial<Record<HookEvent, number>> = { UserPromptSubmit: 30, SessionEnd: 30 };

export interface Execution {
  /** Null if it did not exit by itself. */
  exitCode: number | null;
  stdout: string;
  stderr: string;
  /** Why it gave no answer. Ends a sentence that begins with the hook's name. */
  failure?: string;
  wasSandboxed?: boolean;
  /** It wrote to `CLAUDE_ENV_FILE`, which nothing reads. */
  setsVariables?: boolean;
}

type CommandHandler = Extract<Handler, { type: "command" }>;

export async function execute(hook: Hook, input: string, context: ToolContext): Promise<Execution> {
  const seconds = hook.timeoutSeconds ?? SHORT_TIMEOUTS[hook.event] ?? TIMEOUT_SECONDS;
  const { handler } = hook;
  const timeoutMs = Math.ceil(seconds * 1000);
  const execution = await (handler.type === "http"
    ? post(handler, input, timeoutMs, context)
    : runCommand({ ...hook, handler }, input, timeoutMs, { ...context, host: hostOf(hook, context.host) }));
  context.signal.throwIfAborted();
  return execution === "timed out" ? unanswered(`timed out after ${seconds} s.`) : execution;
}

export function unanswered(failure: string): Execution {
  return { exitCode: null, stdout: "", stderr: "", failure };
}

async function runCommand(
  hook: Hook & { handler: CommandHandler },
  input: string,
  timeoutMs: number,
  context: ToolContext,
): Promise<Execution | "timed out"> {
  const { host, scope, signal } = context;
  const { project, plugin } = hook;
  // A child's workspace is a copy of the project, and its hooks see that copy.
  const isInCopy = project !== undefined && isInside(project, scope.checkout);
  const projectFolder = isInCopy ? twinOf(project, scope.checkout, scope.root) : (project ?? scope.root);
  const variables = {
    CLAUDE_PROJECT_DIR: pathAsSeen(projectFolder, hook, scope),
    ...(plugin && { CLAUDE_PLUGIN_ROOT: plugin.root, CLAUDE_PLUGIN_DATA: plugin.data }),
  };
  if (plugin) mkdirSync(plugin.data, { recursive: true });
  const line = lineOf(hook.handler, variables);
  const sandbox = await sandboxOf(hook, line, context);
  // A host mixes the two streams, so the hook's errors are held back until after a mark.
  const mark = crypto.randomUUID();
  const command = `{ errors=$(bash -c ${shellQuoted(line)} 2>&1 >&3 3>&-); code=$?; } 3>&1; printf %s ${mark} "$errors"; exit $code`;
  const directory = isInCopy ? projectFolder : scope.directory;
  const envFile = hook.event === "SessionStart" ? join(scope.temp, `env-${mark}`) : undefined;
  const env = { ...context.env, ...variables, ...(envFile && { CLAUDE_ENV_FILE: envFile }) };
  try {
    const request = { command, input, directory, env, timeoutMs, sandbox, temp: scope.temp, home: scope.home };
    const { output, exitCode, timedOut } = await host.run(request, signal);
    if (timedOut) return "timed out";
    const [stdout = "", stderr] = output.split(mark);
    const streams = stderr === undefined ? { stdout: "", stderr: stdout } : { stdout, stderr };
    const setsVariables = envFile !== undefined && targetAt(envFile) !== undefined;
    return { exitCode, ...streams, wasSandboxed: sandbox !== undefined, setsVariables };
  } catch (error) {
    if (hasCode(error, "cannot_start")) return unanswered(`did not start: ${messageOf(error)}`);
    throw error;
  } finally {
    if (envFile) rmSync(envFile, { recursive: true, force: true });
  }
}

function lineOf({ command, args }: CommandHandler, variables: Record<string, string>): string {
  const fill = (text: string) => fillVariables(text, variables);
  if (args) return [command, ...args].map((word) => shellQuoted(fill(word))).join(" ");
  // Filling them in also reaches inside single quotes. A name that a shell could read as code is left to the shell.
  return Object.values(variables).every((path) => /^[\w./@+-]+$/.test(path)) ? fill(command) : command;
}

async function sandboxOf(hook: Hook, line: string, context: ToolContext): Promise<SandboxPolicy | undefined> {
  if (!wantsSandbox(hook) || !(await hasSandbox(context.host, context.scope))) return undefined;
  const policy = await sandboxPolicy(line, false, context);
  const { project, plugin } = hook;
  // Only the user's own scripts are opened. A project's could be links to what is hidden.
  const scripts = project ? [] : scriptPathsOf(hook, line, context);
  const writable = plugin ? [...policy.writable, plugin.data] : policy.writable;
  return { ...policy, readable: [...policy.readable, ...scripts], writable };
}

/** Where its script may be, even if the sandbox hides that from the agent. */
function scriptPathsOf({ plugin, source }: Hook, line: string, { scope }: ToolContext): string[] {
  const words = line.split(/\s+/, 2).map((word) => word.replace(/^["']|["']$/g, ""));
  const isFile = (word: string) => isAbsolute(word) && targetAt(word)?.isFile();
  const isAgents = (path: string) => [scope.root, scope.checkout, scope.temp].some((top) => isInside(path, top));
  const paths = [plugin?.root ?? join(dirname(source), "hooks"), ...words.filter(isFile)];
  return paths.filter((path) => !isAgents(path));
}

async function post(
  { url, headers = {}, allowedEnvVars = [] }: Extract<Handler, { type: "http" }>,
  body: string,
  timeoutMs: number,
  { env, signal }: ToolContext,
): Promise<Execution | "timed out"> {
  const fill = (text: string) =>
    text.replace(/\$\{(\w+)\}|\$(\w+)/g, (_, braced, bare) =>
      allowedEnvVars.includes(braced ?? bare) ? (env[braced ?? bare] ?? "") : "",
    );
  const filled = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, fill(value)]));
  const deadline = AbortSignal.timeout(timeoutMs);
  try {
    const response = await fetchIn(env)(url, {
      method: "POST",
      body,
      headers: { "content-type": "application/json", ...filled },
      redirect: "manual",
      signal: AbortSignal.any([signal, deadline]),
    });
    const stdout = response.body ? (await readBounded(response.body, RESPONSE_BYTES_MAX)).bytes.toString() : "";
    return response.ok ? { exitCode: 0, stdout, stderr: "" } : unanswered(`answered with status ${response.status}`);
  } catch (error) {
    return deadline.aborted ? "timed out" : unanswered(`could not be reached: ${messageOf(error)}`);
  }
}

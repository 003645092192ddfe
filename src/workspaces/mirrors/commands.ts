// A command on a host: what it is sent, and what comes back while it runs.
import { join, relative } from "node:path";
import type { Env } from "../../base/env.ts";
import { isInside, twinOf } from "../../base/files.ts";
import type { CommandRequest, CommandResult, SandboxPolicy, ServiceWatcher } from "../../host/commands.ts";
import type { RemoteCaller } from "./caller.ts";
import { isInGitFolder } from "./git-state.ts";
import type { PathNames } from "./names.ts";
import { ForwardedPorts } from "./ports.ts";
import type { CallOptions, Session } from "./session.ts";

export interface OpenMirror {
  session: Session;
  names: PathNames;
  caller: RemoteCaller;
}

export interface Observers {
  onOutput?(chunk: Uint8Array): void;
  watcher?: ServiceWatcher;
  onQueued?(isQueued: boolean): void;
}

export async function runThere(
  request: CommandRequest,
  signal: AbortSignal,
  { onOutput, watcher, onQueued }: Observers,
  opened: OpenMirror,
): Promise<CommandResult> {
  const { session, names, caller } = opened;
  const { sandbox: policy, input, logPath } = request;
  const { isSandbox } = session.line.connection;
  using ports = watcher && new ForwardedPorts(session.line.channels, watcher);
  const notes: string[] = [];
  const options: CallOptions = {
    signal,
    async onEvent(event, bytes) {
      if (event.kind === "output") onOutput?.(bytes);
      else if (event.kind === "queued") onQueued?.(event.isQueued);
      else if (event.kind === "ports") await ports?.update(event.ports);
    },
    // Nothing in such a machine keeps a command from writing, so what it may not change is not taken from it.
    isFixed: (path) => isSandbox && policy !== undefined && isReadOnly(path, policy),
    edits: caller.editsNamedBy(request.command).map((path) => relative(caller.root, path)),
    onNote: (note) => notes.push(`[${note}]`),
  };
  const sent = {
    ...request,
    command: names.textThere(request.command),
    input: input && names.textThere(input),
    directory: names.there(request.directory),
    temp: names.there(request.temp),
    logPath: logPath && names.there(logPath),
    env: variablesFor(request.env, opened),
    home: "",
    sandbox: policy && !isSandbox ? policyThere(policy, names, caller) : undefined,
    wantsOutput: onOutput !== undefined,
    isService: watcher !== undefined,
  };
  const result = await session.call("run", sent, options).finally(() => onQueued?.(false));
  const output = names.textHere(result.output);
  return { ...result, output: notes.length > 0 ? [output.trimEnd(), ...notes].filter(Boolean).join("\n") : output };
}

/** Those that the host's settings name, and those that Coppice has added, as it does for a hook. */
function variablesFor(env: Env, { names, caller }: OpenMirror): Env {
  const { secrets } = caller.mirror().site;
  const isSent = ([name, value]: [string, string]) => secrets.includes(name) || caller.env[name] !== value;
  const entries = Object.entries(env).filter(isSent);
  return Object.fromEntries(entries.map(([name, value]) => [name, names.textThere(value)]));
}

function isReadOnly(path: string, { root, readOnly, hidden }: SandboxPolicy): boolean {
  const whole = join(root, path);
  const holds = (folder: string) => isInside(folder, root) && isInside(whole, folder);
  return !isInGitFolder(path) && (readOnly.some(holds) || hidden.some(holds));
}

/** The host program adds its own places: what it hides, its caches, and the history that the mirror borrows. */
function policyThere(
  policy: SandboxPolicy,
  names: PathNames,
  { root, checkout, isLocal }: RemoteCaller,
): SandboxPolicy {
  const there = (paths: string[]) => paths.filter((path) => !isLocal(path)).map(names.there);
  const inCopy = (path: string) => (isLocal(path) && isInside(path, checkout) ? twinOf(path, checkout, root) : path);
  return {
    ...policy,
    root: names.there(policy.root),
    original: undefined,
    readable: there(policy.readable),
    writable: there(policy.writable),
    readOnly: there(policy.readOnly),
    hidden: there(policy.hidden.map(inCopy)),
    secrets: policy.secrets.map(names.there),
    userHome: names.there(policy.userHome),
  };
}

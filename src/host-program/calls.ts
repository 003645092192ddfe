import { Refusal } from "../base/refusal.ts";
import type { ServiceWatcher } from "../host/commands.ts";
import { type FileRequest, shownPath } from "../host/files.ts";
import type { Host } from "../host/host.ts";
import { resolveLinks } from "../host/local/links.ts";
import type { Channel } from "../host/remote/channels.ts";
import type { Call, Methods } from "../host/remote/requests.ts";
import { toolchainCache, userCache } from "../permissions/paths.ts";
import type { HostedMirror } from "./hosted-mirror.ts";

interface Calling {
  host: Host;
  mirror: HostedMirror;
  channel: Channel;
  signal: AbortSignal;
}

export async function perform(call: Call, calling: Calling): Promise<unknown> {
  const { host, mirror, signal } = calling;
  const { env } = mirror;
  switch (call.method) {
    case "resolvePaths":
      return host.resolvePaths(call.request);
    case "read":
      return host.read(asJudged(call.request, call.real), signal);
    case "change":
      return host.change(asJudged(call.request, call.real), signal);
    case "listFiles":
      return host.listFiles({ ...asJudged(call.request, call.real), env }, signal);
    case "search":
      return host.search({ ...call.request, env }, signal);
    case "run":
      return run(call.request, calling);
    case "release":
      return host.release(call.request.temp);
    case "markSetUp":
      return mirror.markSetUp();
  }
}

/** The daemon judges by its own copy, in which a link that a background command has just made is missing. */
function asJudged<Request extends FileRequest>(request: Request, real: string | undefined): Request {
  if (real === undefined || resolveLinks(request.path) === real) return request;
  throw new Refusal("path_moved", `A link has just changed where ${shownPath(request)} leads. Make the call again.`);
}

function run({ wantsOutput, isService, ...request }: Methods["run"], { host, mirror, channel, signal }: Calling) {
  const { env, layout } = mirror;
  const { sandbox: policy } = request;
  const sandbox = policy && {
    ...policy,
    readable: [...policy.readable, layout.histories],
    hidden: [...policy.hidden, layout.folder],
    caches: { ours: toolchainCache(env), theirs: userCache(env) },
  };
  // The result and the log have the output, so what a slow connection cannot carry meanwhile is left out.
  const onOutput = (chunk: Uint8Array) => channel.isFull || channel.notify({ kind: "output" }, chunk);
  const watcher: ServiceWatcher = {
    onPorts: (ports) => channel.notify({ kind: "ports", ports }),
    // Each visit comes through the daemon, which has seen it.
    onVisit: () => undefined,
    onError: (error) => console.error(error),
  };
  mirror.prepareFolders(request.directory);
  return host.run(
    { ...request, sandbox, home: layout.own, env: { ...env, ...request.env } },
    signal,
    wantsOutput ? onOutput : undefined,
    isService ? watcher : undefined,
    (isQueued) => channel.notify({ kind: "queued", isQueued }),
  );
}

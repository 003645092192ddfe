import { systemClock } from "../../base/clock.ts";
import { lazy } from "../../base/lazy.ts";
import type { CommandRequest, CommandResult, ServiceWatcher } from "../commands.ts";
import type { ChangeRequest, ListRequest, ReadRequest, ResolveRequest, SearchRequest } from "../files.ts";
import type { Host } from "../host.ts";
import { withGit } from "./git/with-git.ts";
import { PathResolver } from "./links.ts";
import { preludeFor } from "./overlay.ts";
import { giveWay } from "./processes/priority.ts";
import { Scheduler, type Start } from "./processes/scheduler.ts";
import { readUsage } from "./processes/usage.ts";
import { Sandbox } from "./sandbox/sandbox.ts";
import { Shell } from "./shell.ts";

/** This machine. */
export class LocalHost implements Host {
  private readonly resolver = new PathResolver();
  /** Loaded by the first call that needs it, so that the daemon's start does not wait for it. */
  private readonly files = lazy(async () => new (await import("./files/files.ts")).LocalFiles());
  private readonly sandbox = new Sandbox();
  private readonly shell = new Shell(this.sandbox);
  private readonly scheduler = new Scheduler({
    clock: systemClock,
    slots: 2 * navigator.hardwareConcurrency,
    readUsage,
    giveWay,
  });

  sandboxStatus() {
    return this.sandbox.status();
  }

  async resolvePaths(request: ResolveRequest) {
    return this.resolver.resolve(request);
  }

  async read(request: ReadRequest, signal: AbortSignal) {
    return (await this.files()).read(request, signal);
  }

  async change(request: ChangeRequest, signal: AbortSignal) {
    return (await this.files()).change(request, signal);
  }

  async listFiles(request: ListRequest, signal: AbortSignal) {
    return (await this.files()).listFiles(request, signal);
  }

  async search(request: SearchRequest, signal: AbortSignal) {
    return (await this.files()).search(request, signal);
  }

  run(
    request: CommandRequest,
    signal: AbortSignal,
    onOutput?: (chunk: Uint8Array) => void,
    watcher?: ServiceWatcher,
    onQueued?: (isQueued: boolean) => void,
  ) {
    const command = preludeFor(request.command, request.directory) + request.command;
    const start: Start<CommandResult> = (cut, onLeader) =>
      withGit({ ...request, command }, (ready) => this.shell.run(ready, { signal: cut, onOutput, watcher, onLeader }));
    return this.scheduler.run(request, signal, start, onQueued);
  }

  release(temp: string) {
    return this.shell.release(temp);
  }
}

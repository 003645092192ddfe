import { lazy } from "../../base/lazy.ts";
import type { CommandRequest, ServiceWatcher } from "../commands.ts";
import type { ChangeRequest, ListRequest, ReadRequest, ResolveRequest, SearchRequest } from "../files.ts";
import type { Host } from "../host.ts";
import { PathResolver } from "./links.ts";
import { preludeFor } from "./overlay.ts";
import { Sandbox } from "./sandbox/sandbox.ts";
import { Shell } from "./shell.ts";

/** This machine. */
export class LocalHost implements Host {
  private readonly resolver = new PathResolver();
  /** Loaded by the first call that needs it, so that the daemon's start does not wait for it. */
  private readonly files = lazy(async () => new (await import("./files/files.ts")).LocalFiles());
  private readonly sandbox = new Sandbox();
  private readonly shell = new Shell(this.sandbox);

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

  run(request: CommandRequest, signal: AbortSignal, onOutput?: (chunk: Uint8Array) => void, watcher?: ServiceWatcher) {
    const command = preludeFor(request.command, request.directory) + request.command;
    return this.shell.run({ ...request, command }, signal, onOutput, watcher);
  }

  release(temp: string) {
    return this.shell.release(temp);
  }
}

// Answers the daemon's channels with this machine's own `LocalHost`.
import { connect } from "node:net";
import type { Env } from "../base/env.ts";
import { Queues } from "../base/queues.ts";
import { messageOf, Refusal } from "../base/refusal.ts";
import { LocalHost } from "../host/local/host.ts";
import { type Channel, ChannelClosed } from "../host/remote/channels.ts";
import type { Attach, Call, LargeFiles, Opening, Remove } from "../host/remote/requests.ts";
import { tunnel } from "../host/remote/tunnel.ts";
import { sendLargeFiles } from "../workspaces/mirrors/large-files.ts";
import { perform } from "./calls.ts";
import { HostedMirror } from "./hosted-mirror.ts";
import { removeMirror } from "./layout.ts";

const UNSAVED_NAMED_MAX = 100;

export class Server {
  private readonly host = new LocalHost();
  private readonly mirrors = new Map<string, HostedMirror>();
  private readonly queues = new Queues();
  /** The calls under way, by their mirrors. */
  private readonly calls = new Map<Promise<unknown>, string>();

  constructor(private readonly env: Env) {}

  async serve(channel: Channel): Promise<void> {
    try {
      const opening = (await channel.receive()).message as Opening;
      if (opening.kind === "attach") await this.attach(opening, channel);
      else if (opening.kind === "remove") await this.remove(opening, channel);
      else if (opening.kind === "call") await this.call(opening, channel);
      else if (opening.kind === "largeFiles") await this.sendLargeFiles(opening, channel);
      else if (opening.kind === "status") await channel.send({ sandbox: await this.host.sandboxStatus() });
      else {
        const { hostname, port } = new URL(opening.url);
        tunnel(connect({ host: hostname, port: Number(port || 80), allowHalfOpen: true, noDelay: true }), channel);
      }
    } catch (error) {
      if (!(error instanceof ChannelClosed)) channel.notify(refusalOf(error));
    }
  }

  /** Resolves once no command of this mirror, or of any, runs. Their channels must have been closed. */
  async ended(mirror?: string): Promise<void> {
    const calls = [...this.calls].filter(([, its]) => (mirror ?? its) === its);
    await Promise.allSettled(calls.map(([call]) => call));
  }

  private attach(request: Attach, channel: Channel): Promise<void> {
    return this.queues.run(request.mirror, async () => {
      await this.ended(request.mirror);
      const mirror = await HostedMirror.attach(request, channel, this.env);
      this.mirrors.set(request.mirror, mirror);
      channel.signal.addEventListener("abort", () => {
        if (this.mirrors.get(request.mirror) === mirror) this.mirrors.delete(request.mirror);
      });
      await channel.send({ ...mirror.describe(), sandbox: await this.host.sandboxStatus() });
    });
  }

  private remove(request: Remove, channel: Channel): Promise<void> {
    return this.queues.run(request.mirror, async () => {
      await this.ended(request.mirror);
      await removeMirror(request);
      await channel.send({ kind: "result", value: null });
    });
  }

  private async sendLargeFiles(request: LargeFiles, channel: Channel): Promise<void> {
    const files = this.mirrors.get(request.mirror)?.files;
    if (files) await sendLargeFiles(channel, files.top, files.tooLarge());
    else channel.close();
  }

  private async call(call: Call, channel: Channel): Promise<void> {
    const mirror = this.mirrors.get(call.mirror);
    if (!mirror) return channel.close();
    const aborting = new AbortController();
    const abort = () => aborting.abort();
    channel.receive().then(abort, abort);
    await mirror.replica.catchUp(call.batches);
    const performing = perform(call, { host: this.host, mirror, channel, signal: aborting.signal });
    this.calls.set(performing, call.mirror);
    const answer = await performing.then((value) => ({ kind: "result", value: value ?? null }), refusalOf);
    this.calls.delete(performing);
    // A path that has moved shows a change that the daemon has yet to hear of.
    const mayHaveChanged = call.method === "run" || call.method === "change" || answer.kind === "refusal";
    const batches = mayHaveChanged ? await mirror.replica.flush() : 0;
    await channel.send({ ...answer, batches, unsaved: mirror.files.unsaved.splice(0).slice(0, UNSAVED_NAMED_MAX) });
  }
}

function refusalOf(error: unknown) {
  if (error instanceof Refusal) return { kind: "refusal", code: error.code, message: error.message };
  return { kind: "refusal", message: `On the host: ${messageOf(error)}` };
}

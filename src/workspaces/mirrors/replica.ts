// Keeps a worktree and its mirror alike. Each side runs one of these, and they pass changes over one channel.
//
// Batches are counted, and a call or its result names the count that must be written before it. So changes travel
// together with the call, at no round trip of their own, and a host can write nothing here unless a result is awaited.

import { coalescing, Queues } from "../../base/queues.ts";
import { messageOf, Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import type { Channel } from "../../host/remote/channels.ts";
import { isSameVersion, type Version } from "../snapshots/versions.ts";
import { type Batch, CHANGES_MAX, receiveBatch, sendBatch } from "./batches.ts";
import type { WatchedFiles } from "./files.ts";
import { gitFoldersIn, isMirrored } from "./git-state.ts";

export interface ReplicaRules {
  /** Whether a file stays on this side. */
  withholds?(path: string, version: Version): boolean;
  /** Before a batch from the other side is written. */
  onReceived?(batch: Batch): void;
}

export class Replica {
  private readonly queues = new Queues();
  private readonly coalesced = coalescing<number>();
  /** What has changed here and is not sent yet. */
  private pending: Batch = new Map();
  private sent = 0;
  private received = 0;
  private readonly gitFolders: string[];

  /** Both sides have the files as `files` last saw them. */
  constructor(
    private readonly files: WatchedFiles,
    private readonly channel: Channel,
    private readonly rules: ReplicaRules = {},
  ) {
    this.gitFolders = gitFoldersIn(files.top);
  }

  /** Starts to send what has changed here. Resolves with the count that the other side must catch up with. */
  flush(): Promise<number> {
    return this.coalesced("", () =>
      this.queues.run("disk", async () => {
        const changes = new Map([...this.pending, ...(await this.files.changes())]);
        const batch = new Map([...changes].filter(([path, version]) => this.isSent(path, version)));
        this.pending = new Map();
        if (batch.size === 0) return this.sent;
        this.queues
          .run("send", () => sendBatch(this.channel, this.files.files.snapshots.objects, batch))
          .catch((error) => this.channel.close(messageOf(error)));
        return ++this.sent;
      }),
    );
  }

  /**
   * Writes the other side's batches up to `count`. Changes to the paths that are `isFixed` are taken back there, and
   * those paths are returned. If it fails, the sides differ, so the channel is closed.
   */
  catchUp(count: number, isFixed = (_path: string) => false): Promise<string[]> {
    return this.queues.run("receive", async () => {
      const left = { ...CHANGES_MAX };
      const refused: string[] = [];
      try {
        for (; this.received < count; this.received++) {
          const all = await receiveBatch(this.channel, this.files.files.snapshots.objects, left);
          const batch = new Map([...all].filter(([path, version]) => isMirrored(path, version, this.gitFolders)));
          const fixed = [...batch.keys()].filter(isFixed);
          await this.queues.run("disk", () => this.write(batch, fixed));
          for (const path of fixed) refused.push(path);
        }
      } catch (error) {
        this.channel.close(messageOf(error));
        throw error;
      }
      return refused;
    });
  }

  private isSent(path: string, version: Version | undefined): boolean {
    return isMirrored(path, version, this.gitFolders) && !(version && this.rules.withholds?.(path, version));
  }

  private async write(batch: Batch, fixed: string[]): Promise<void> {
    const kept = await this.files.versionsOf(fixed);
    for (const path of fixed) {
      batch.delete(path);
      this.pending.set(path, kept.get(path));
    }
    this.rules.onReceived?.(batch);
    const [blocked] = await this.files.write(batch);
    if (blocked !== undefined) {
      const why = "a link, or a file whose name differs only in letter case, is in its way";
      throw new Refusal("cannot_save", `${JSON.stringify(oneLine(blocked))} cannot be saved: ${why}.`);
    }
    for (const path of batch.keys()) this.pending.delete(path);
    for (const [path, version] of await this.files.changes()) {
      const isEcho = batch.has(path) && isSameVersion(batch.get(path), version);
      if (!isEcho) this.pending.set(path, version);
    }
  }
}

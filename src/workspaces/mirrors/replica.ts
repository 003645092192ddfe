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
  /** Where the agent works, if not at the top. Other tools read their settings from there up. */
  directory?: string;
  /** Whether a file stays on this side. */
  withholds?(path: string, version: Version): boolean;
  /** Before a batch from the other side is written. */
  onReceived?(batch: Batch): void;
}

/** Has the last word on what leaves and enters the user's side. */
export interface ReplicaFilter {
  outgoing(batch: Batch): Batch;
  /** The paths at which `batch` would put a git hook, or another tool's settings, that are not the user's. */
  plantedBy(batch: Batch): Promise<string[]>;
  /**
   * Changes `batch` to what may be saved, and has `write` save it. `contested` are its paths that have changed here too.
   * Returns what the agent must know of that.
   */
  admit(batch: Batch, contested: string[], write: () => Promise<void>): Promise<string[]>;
}

/** What the calls that wait for changes were allowed, by paths from the top. */
export interface Allowance {
  isFixed(path: string): boolean;
  /** An edit of this very file was judged. */
  isNamed(path: string): boolean;
}

interface Received {
  takenBack: string[];
  notes: string[];
}

export class Replica {
  private readonly queues = new Queues();
  private readonly coalesced = coalescing<number>();
  /** What has changed here and is not sent yet. */
  private pending: Batch = new Map();
  /** What was sent and is not known to be written there, each with the count of its batch. */
  private readonly unseen = new Map<string, number>();
  private sent = 0;
  private received = 0;
  private readonly gitFolders: string[];

  /** Both sides have the files as `files` last saw them. Only the user's side has an `intake`. */
  constructor(
    private readonly files: WatchedFiles,
    private readonly channel: Channel,
    private readonly rules: ReplicaRules = {},
    private readonly intake?: ReplicaFilter,
  ) {
    this.gitFolders = gitFoldersIn(files.top);
  }

  /** Starts to send what has changed here. Resolves with the count that the other side must catch up with. */
  flush(): Promise<number> {
    return this.coalesced("", () =>
      this.queues.run("disk", async () => {
        const { channel, files, intake, received } = this;
        await this.collect();
        const changes = intake?.outgoing(this.pending) ?? this.pending;
        const batch = new Map([...changes].filter(([path, version]) => this.isSent(path, version)));
        this.pending = new Map();
        if (batch.size === 0) return this.sent;
        this.queues
          .run("send", () => sendBatch(channel, files.files.snapshots.objects, batch, received))
          .catch((error) => channel.close(messageOf(error)));
        this.sent++;
        for (const path of intake ? batch.keys() : []) this.unseen.set(path, this.sent);
        return this.sent;
      }),
    );
  }

  /**
   * Writes the other side's batches up to `count`. Changes that go beyond the `allowance` are taken back there, and
   * their paths are returned, with the intake's notes. If it fails, the sides differ, so the channel is closed.
   */
  catchUp(count: number, allowance?: Allowance): Promise<Received> {
    return this.queues.run("receive", async () => {
      const left = { ...CHANGES_MAX };
      const outcome: Received = { takenBack: [], notes: [] };
      try {
        while (this.received < count) {
          const { batch: all, seen } = await receiveBatch(this.channel, this.files.files.snapshots.objects, left);
          const batch = new Map([...all].filter(([path, version]) => isMirrored(path, version, this.gitFolders)));
          const fixed = allowance ? await this.beyond(allowance, batch) : [];
          outcome.notes.push(...(await this.queues.run("disk", () => this.takeIn(batch, fixed, seen))));
          for (const path of fixed) outcome.takenBack.push(path);
        }
      } catch (error) {
        this.channel.close(messageOf(error));
        throw error;
      }
      return outcome;
    });
  }

  private async beyond({ isFixed, isNamed }: Allowance, batch: Batch): Promise<string[]> {
    const planted = (await this.intake?.plantedBy(batch)) ?? [];
    return [...new Set([...batch.keys().filter(isFixed), ...planted.filter((path) => !isNamed(path))])];
  }

  private isSent(path: string, version: Version | undefined): boolean {
    return isMirrored(path, version, this.gitFolders) && !(version && this.rules.withholds?.(path, version));
  }

  /** Adds to `pending` what has changed here, other than by the writing of `written`. */
  private async collect(written?: Batch): Promise<void> {
    for (const [path, version] of await this.files.changes()) {
      const isEcho = written?.has(path) && isSameVersion(written.get(path), version);
      if (!isEcho) this.pending.set(path, version);
    }
  }

  private async takeIn(batch: Batch, fixed: string[], seen: number): Promise<string[]> {
    const { intake, pending, unseen } = this;
    if (intake) await this.collect();
    const kept = await this.files.versionsOf(fixed);
    for (const path of fixed) {
      batch.delete(path);
      pending.set(path, kept.get(path));
    }
    for (const [path, count] of unseen) if (count <= seen) unseen.delete(path);
    const contested = [...batch.keys()].filter((path) => pending.has(path) || unseen.has(path));
    const write = () => this.write(batch);
    const notes = await (intake ? intake.admit(batch, contested, write) : write());
    for (const [path, version] of batch) {
      // The two batches crossed, so the other side has written ours over its own.
      if (unseen.has(path)) pending.set(path, version);
      else pending.delete(path);
    }
    await this.collect(batch);
    this.received++;
    return notes ?? [];
  }

  private async write(batch: Batch): Promise<undefined> {
    const [blocked] = await this.files.write(batch);
    if (blocked === undefined) return;
    const why = "a link, or a file whose name differs only in letter case, is in its way";
    throw new Refusal("cannot_save", `${JSON.stringify(oneLine(blocked))} cannot be saved: ${why}.`);
  }
}

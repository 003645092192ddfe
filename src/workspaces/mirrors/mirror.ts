// One worktree's copy on a host. The worktree here stays the record, so a mirror that is lost is simply made again.
import { unlessAborted } from "../../base/abort.ts";
import type { Env } from "../../base/env.ts";
import { Queue } from "../../base/queues.ts";
import { messageOf, Refusal } from "../../base/refusal.ts";
import { ProtocolError } from "../../host/remote/answers.ts";
import { ChannelClosed } from "../../host/remote/channels.ts";
import type { Worktree } from "../copies/worktree.ts";
import { WatchedFiles } from "./files.ts";
import type { Line, Link } from "./links.ts";
import type { ReplicaRules } from "./replica.ts";
import { Session } from "./session.ts";

/** A machine that goes again and again while it is being given the files will not keep them. */
const ATTACHES_MAX = 5;
/** For a mirror that is only to be closed. That is tried again later. */
const RECONNECT_MS_MAX = 20_000;

export interface MirrorSite {
  /** The host's name in the settings. */
  name: string;
  /** The variables that it may have. */
  secrets: string[];
  /** The `setup` command. */
  setup?: string;
  link: Link;
  worktree: Worktree;
  env(): Env;
  rules(line: Line): Promise<ReplicaRules>;
}

export class Mirror {
  /** How many calls are under way or waiting, background commands included. */
  calls = 0;
  private session: Session | undefined;
  private readonly queue = new Queue();

  constructor(
    readonly site: MirrorSite,
    /** True at first if an earlier daemon, or a removal that failed, may have left its files on the host. */
    private mayBeOnHost: boolean,
  ) {}

  /** The last that it had, which may be over. */
  get lastSession(): Session | undefined {
    return this.session;
  }

  /** Waits for the machine, and gives it the files unless it has them. */
  open(onWaiting: (reason: string) => void, signal: AbortSignal): Promise<Session> {
    if (this.session?.isOpen) return Promise.resolve(this.session);
    onWaiting(this.session ? "connecting again" : "connecting");
    const opened = this.queue.run(async () => {
      for (let attempt = 1; !this.session?.isOpen; attempt++) {
        try {
          this.session = await this.attach(onWaiting, signal);
        } catch (error) {
          signal.throwIfAborted();
          if (!(error instanceof ChannelClosed) || attempt === ATTACHES_MAX) throw this.explain(error, "");
        }
      }
      return this.session;
    });
    return unlessAborted(opened, signal);
  }

  /** Deletes the files on the host once all are saved, and gives the machine back unless other mirrors are on it. */
  close(): Promise<void> {
    const { link, worktree } = this.site;
    return this.queue.run(async () => {
      if (worktree.record?.hasLargeFilesOnHost) await this.saveLargeFiles();
      const { session } = this;
      this.session = undefined;
      session?.close();
      try {
        if (this.mayBeOnHost) await link.remove(worktree.id);
        this.mayBeOnHost = false;
      } finally {
        link.users.delete(this);
        await worktree.release(this);
        await link.release();
      }
    });
  }

  /** Words a loss of the host for a model or a person. `advice` says what became of the call. */
  explain(error: unknown, advice: string): unknown {
    if (!(error instanceof ChannelClosed || error instanceof ProtocolError)) return error;
    const cause = messageOf(error).replace(/\.$/, "");
    return new Refusal("host_lost", `The host ${this.site.name} was lost: ${cause}. ${advice}`.trimEnd());
  }

  private async saveLargeFiles(): Promise<void> {
    const signal = AbortSignal.timeout(RECONNECT_MS_MAX);
    try {
      if (!this.session?.isOpen) this.session = await this.attach(() => undefined, signal);
      await this.session.saveLargeFiles();
    } catch (error) {
      const wasCut = error === signal.reason || error instanceof ChannelClosed;
      throw wasCut ? new Refusal("host_unreachable", messageOf(error)) : error;
    }
  }

  private async attach(onWaiting: (reason: string) => void, signal: AbortSignal): Promise<Session> {
    const { link, worktree, env, rules } = this.site;
    signal.throwIfAborted();
    link.users.add(this);
    const line = await link.connect(onWaiting, signal);
    this.mayBeOnHost = true;
    onWaiting("sending its files");
    const files = await worktree.open(this, env());
    if (!files) throw new Error(`${worktree.top} has no files to mirror`);
    const [watched, chosen] = [new WatchedFiles(files), await rules(line)];
    const session = await link.queues.run("attach", () =>
      Session.attach(line, worktree, watched, chosen, env(), signal),
    );
    if (!session.attached.isSetUp && worktree.record?.isSetUp) worktree.update({ isSetUp: undefined });
    return session;
  }
}

import { join, resolve } from "node:path";
import { BUILD } from "../base/build.ts";
import { sleep, systemClock } from "../base/clock.ts";
import type { Env } from "../base/env.ts";
import { homeOf, socketOf } from "../base/home.ts";
import { hasCode, Refusal } from "../base/refusal.ts";
import { packageRoot } from "../base/root.ts";
import type { AnswerOf, CallName, Calls, EventOf, InputOf, StreamName } from "./api.ts";
import { launchDaemon } from "./launch.ts";
import { Link } from "./link.ts";
import { bunRuntime, type Runtime } from "./runtime.ts";

export { Refusal } from "../base/refusal.ts";
export type { RefusalCode } from "../base/refusal-codes.ts";
export type * from "./api.ts";

/** An older daemon may need this long to end its commands and leave. */
const CONNECT_MS_MAX = 30_000;
/** Daemons that may leave or die while one connection is being made. */
const LOSSES_MAX = 5;

export interface ClientOptions {
  /** Where new trees start. By default, the working directory. */
  folder?: string;
  /** What its trees run in, and where COPPICE_HOME is read from. By default, the process's own. */
  env?: Env;
  /** The package's folder, if the client does not run from its source. */
  root?: string;
}

/** The way in to Coppice. It connects on its first call, starts the daemon if none runs, and does so again after a loss. */
export class Client implements Calls, Disposable {
  readonly home: string;
  readonly folder: string;
  protected readonly runtime: Runtime = bunRuntime;
  private readonly env: Env;
  private readonly launcher: string;
  private link: Link | undefined;
  private linking: Promise<Link> | undefined;
  private lastId = 0;

  constructor({ folder = process.cwd(), env = process.env as Env, root }: ClientOptions = {}) {
    this.home = homeOf(env);
    this.folder = resolve(folder);
    this.env = env;
    this.launcher = join(root ?? packageRoot(), "bin/coppice");
  }

  /** If the daemon is lost during a call, it throws `daemon_lost`, and the call may or may not have taken effect. */
  async call<Name extends CallName>(name: Name, input: InputOf<Name>, signal?: AbortSignal): Promise<AnswerOf<Name>> {
    const link = await this.connect();
    return (await link.ask({ id: ++this.lastId, operation: name, input }, signal)) as AnswerOf<Name>;
  }

  async *stream<Name extends StreamName>(
    name: Name,
    input: InputOf<Name>,
    signal?: AbortSignal,
  ): AsyncGenerator<EventOf<Name>> {
    const link = await this.connect();
    yield* link.exchange({ id: ++this.lastId, operation: name, input }, signal) as AsyncGenerator<EventOf<Name>>;
  }

  /** Whether a daemon is running. Does not start one. */
  async isRunning(): Promise<boolean> {
    const link = await Link.open(this.runtime, socketOf(this.home));
    link?.close();
    return link !== undefined;
  }

  /** Agents go on without it. */
  close(): void {
    this.link?.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }

  /** Calls do this themselves. Doing it early lets a daemon start while the caller prepares. */
  async open(): Promise<void> {
    await this.connect();
  }

  private async connect(): Promise<Link> {
    if (this.link?.isOpen) return this.link;
    this.linking ??= this.reach().finally(() => {
      this.linking = undefined;
    });
    this.link = await this.linking;
    return this.link;
  }

  /** Undefined while another daemon has the lock and does not listen. */
  private async openOrLaunch(): Promise<Link | undefined> {
    const open = () => Link.open(this.runtime, socketOf(this.home));
    const link = await open();
    if (link) return link;
    const isListening = await launchDaemon(this.runtime, this.launcher, this.home, this.env);
    return isListening ? open() : undefined;
  }

  private async reach(): Promise<Link> {
    const deadline = Date.now() + CONNECT_MS_MAX;
    let losses = 0;
    for (let delayMs = 5; Date.now() < deadline; delayMs = Math.min(delayMs * 2, 250)) {
      let link: Link | undefined;
      try {
        link = await this.openOrLaunch();
        await link?.ask({ id: 0, hello: { build: BUILD, folder: this.folder, env: this.env } });
        if (link) return link;
      } catch (error) {
        link?.close();
        const mayPass = hasCode(error, "daemon_leaving", "daemon_lost", "daemon_died");
        if (!mayPass || ++losses > LOSSES_MAX) throw error;
      }
      await sleep(systemClock, delayMs);
    }
    throw new Refusal(
      "daemon_stuck",
      `A daemon holds ${this.home}/daemon.lock but does not answer. End that process, then try again.`,
    );
  }
}

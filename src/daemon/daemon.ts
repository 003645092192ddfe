import { chmodSync, rmSync } from "node:fs";
import { z } from "zod";
import { BUILD } from "../base/build.ts";
import type { Env } from "../base/env.ts";
import { socketOf } from "../base/home.ts";
import { type Reader, socketHandlers, type Wire } from "../base/socket.ts";
import type { Hello } from "../base/wire.ts";
import type { Coppice } from "../operations/coppice.ts";
import { operations } from "../operations/index.ts";
import { operation } from "../operations/operation.ts";
import { catchUpSearch } from "../operations/search.ts";
import { type Host, serveConnection } from "./connection.ts";
import { Http } from "./http/index.ts";

/** Long enough that commands typed one after another share a daemon. */
const IDLE_MS = 30_000;
const INDEX_AFTER_MS = 1000;

/** Serves one home on its socket, until it is told to leave or has nothing to do. */
export class Daemon implements Host {
  readonly services;
  readonly api;
  /** Resolves when it has left. */
  readonly left = Promise.withResolvers<void>();
  private readonly http: Http;
  private readonly sockets = new Set<Wire>();
  private server: { stop(): void } | undefined;
  private readonly leaving = new AbortController();
  private started: Promise<void> | undefined;
  private cancelIdle: (() => void)[] = [];

  constructor(
    private readonly coppice: Coppice,
    private readonly idleMs = IDLE_MS,
  ) {
    this.services = coppice.services;
    this.http = new Http(
      this.services,
      (): Host["api"] => this.api,
      () => this.considerLeaving(),
    );
    this.api = { ...operations, ...this.http.operations, ...this.ownOperations() };
  }

  listen(): void {
    const path = socketOf(this.services.home);
    // Whoever made it is dead, since we hold the lock.
    rmSync(path, { force: true });
    this.server = Bun.listen({ unix: path, socket: socketHandlers((wire) => this.accept(wire)) });
    chmodSync(path, 0o600);
    this.considerLeaving();
    this.services.feed
      .until(this.leaving.signal, undefined, () => this.considerLeaving())
      .catch((error) => this.leaving.signal.aborted || this.services.logFault("watching for idleness", error));
  }

  /** Recovery waits for the first client, so that the work that it continues has that client's secrets. */
  async greet({ env }: Pick<Hello, "env">): Promise<void> {
    this.started ??= this.start(env);
    await this.started;
    this.services.environments.offer(env);
  }

  leave = (): void => {
    if (this.leaving.signal.aborted) return;
    this.leaving.abort();
    this.suspend().then(this.left.resolve, this.left.reject);
  };

  private async start(env: Env): Promise<void> {
    try {
      await this.coppice.supervisor.start(env);
      this.http.restore();
    } catch (error) {
      // For instance a full disk. The next client tries again.
      this.started = undefined;
      throw error;
    }
  }

  private async suspend(): Promise<void> {
    this.server?.stop();
    for (const socket of this.sockets) socket.end();
    try {
      await Promise.all([this.http.close(), this.coppice.supervisor.suspend()]);
    } finally {
      this.services.store.close();
    }
  }

  private accept(wire: Wire): Reader {
    const { onText, onClose } = serveConnection(this, wire);
    this.sockets.add(wire);
    this.considerLeaving();
    return {
      onText,
      onClose: () => {
        onClose();
        this.sockets.delete(wire);
        this.considerLeaving();
      },
    };
  }

  private considerLeaving(): undefined {
    const { clock, store, logFault } = this.services;
    const isIdle = () =>
      this.sockets.size === 0 && this.http.isIdle && this.coppice.supervisor.isIdle && !this.leaving.signal.aborted;
    if (!isIdle()) {
      for (const cancel of this.cancelIdle.splice(0)) cancel();
    } else if (this.cancelIdle.length === 0) {
      const index = () => catchUpSearch(store, isIdle).catch((error) => logFault("indexing for search", error));
      this.cancelIdle = [clock.after(INDEX_AFTER_MS, index), clock.after(this.idleMs, this.leave)];
    }
  }

  private ownOperations() {
    const startedAt = this.services.clock.now();
    return {
      status: operation({
        summary: "Describe the daemon.",
        input: z.strictObject({}),
        query: true,
        run: ({ home, store }) => ({
          pid: process.pid,
          version: BUILD.version,
          home,
          startedAt,
          busy: store.read.agents.unfinished().length,
        }),
      }),
      shutdown: operation({
        summary: "Make the daemon leave. Runs are suspended, and the next daemon continues them.",
        input: z.strictObject({}),
        run: () => {
          setImmediate(this.leave);
          return { pid: process.pid };
        },
      }),
    };
  }
}

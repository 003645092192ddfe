import { chmodSync, rmSync } from "node:fs";
import { z } from "zod";
import { BUILD } from "../base/build.ts";
import type { Env } from "../base/env.ts";
import { socketOf } from "../base/home.ts";
import { lazy } from "../base/lazy.ts";
import { type Reader, socketHandlers, type Wire } from "../base/socket.ts";
import type { Hello } from "../base/wire.ts";
import { operation } from "../core/operations/operation.ts";
import { start } from "../core/operations/start.ts";
import { watch } from "../core/operations/streams.ts";
import { type ConnectionOwner, serveConnection } from "./connection.ts";
import type { Coppice } from "./coppice.ts";
import type { Api } from "./dispatch.ts";
import { Http } from "./http/index.ts";

/** Long enough that commands typed one after another share a daemon. */
const IDLE_MS = 30_000;
const INDEX_AFTER_MS = 1000;
const TIDY_AFTER_MS = 5000;
/** What stands between a cold start and the first model request. */
const FIRST = { start, watch };

/** Serves one home on its socket, until it is told to leave or has nothing to do. */
export class Daemon implements ConnectionOwner {
  readonly services;
  /** All that a user can do. Building every schema takes milliseconds, so it is put off until one is needed. */
  readonly api = lazy(() => {
    const { operations }: typeof import("./operations.ts") = require("./operations.ts");
    return { ...operations, ...this.http.operations, ...this.ownOperations() };
  });
  /** Resolves when it has left. */
  readonly left = Promise.withResolvers<void>();
  private readonly http: Http;
  private readonly startedAt: number;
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
      (): Api => this.api(),
      () => this.considerLeaving(),
    );
    this.startedAt = this.services.clock.now();
  }

  apiFor(name: string): Api {
    return name in FIRST ? FIRST : this.api();
  }

  listen(path = socketOf(this.services.home)): void {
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
    const { clock, store, upkeep, logFault } = this.services;
    const isIdle = () =>
      this.sockets.size === 0 && this.http.isIdle && this.coppice.supervisor.isIdle && !this.leaving.signal.aborted;
    if (!isIdle()) {
      for (const cancel of this.cancelIdle.splice(0)) cancel();
    } else if (this.cancelIdle.length === 0) {
      const index = () =>
        import("../search/search.ts")
          .then(({ catchUpSearch }) => catchUpSearch(store, isIdle))
          .catch((error) => logFault("indexing for search", error));
      const tidy = () => upkeep.tidyIfDue().catch((error) => this.leaving.signal.aborted || logFault("tidying", error));
      const leave = async () => {
        await upkeep.tidying;
        if (!isIdle()) return;
        this.http.retireAddress();
        this.leave();
      };
      this.cancelIdle = [
        clock.after(INDEX_AFTER_MS, index),
        clock.after(TIDY_AFTER_MS, tidy),
        clock.after(this.idleMs, leave),
      ];
    }
  }

  private ownOperations() {
    return {
      status: operation({
        summary: "Describe the daemon.",
        input: z.strictObject({}),
        query: true,
        needs: ["home"],
        run: ({ home, read }) => ({
          pid: process.pid,
          version: BUILD.version,
          home,
          startedAt: this.startedAt,
          busy: read.agents.unfinished().length,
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

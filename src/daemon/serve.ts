import { chmodSync, realpathSync, statSync, truncateSync } from "node:fs";
import { systemClock } from "../base/clock.ts";
import type { Env } from "../base/env.ts";
import { homeOf, logOf, socketOf } from "../base/home.ts";
import type { Greeting } from "../base/wire.ts";
import { openCoppice } from "./coppice.ts";
import { Daemon } from "./daemon.ts";
import { wireErrorOf } from "./dispatch.ts";
import { takeLock } from "./lock.ts";

const LOG_BYTES_MAX = 5e6;

function logFault(doing: string, error: unknown): void {
  console.error(`${new Date().toISOString()} ${doing}:`, error instanceof Error ? error.stack : error);
}

/** Serves the home that `env` names, until the daemon leaves. Gives the exit code. */
export async function serve(env: Env): Promise<number> {
  const home = homeOf(env);
  const greet = (greeting: Greeting) => console.log(JSON.stringify(greeting));
  try {
    chmodSync(home, 0o700);
    const lock = takeLock(home);
    if (!lock) {
      greet({ listening: false });
      return 0;
    }
    if (statSync(logOf(home)).size > LOG_BYTES_MAX) truncateSync(logOf(home));
    // Rules and the sandbox compare real paths. Resolved once, so that a link that changes later moves nothing.
    const daemon = new Daemon(
      openCoppice(realpathSync(home), systemClock, logFault),
      Number(env.COPPICE_IDLE_MS) || undefined,
    );
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, daemon.leave);
    // One forgotten promise must not take every tree down with it.
    process.on("unhandledRejection", (error) => logFault("in the background", error));
    // By the name that clients use, since a socket's path is short and the real one may not fit.
    daemon.listen(socketOf(home));
    greet({ listening: true });
    await daemon.left.promise;
    lock.release();
    return 0;
  } catch (error) {
    greet({ error: wireErrorOf({ home, logFault }, "running the daemon", error) });
    return 1;
  }
}

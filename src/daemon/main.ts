// The daemon's process. Clients start it, and read one line from it: the `Greeting`.
import { chmodSync, mkdirSync } from "node:fs";
import { systemClock } from "../base/clock.ts";
import type { Env } from "../base/env.ts";
import { homeOf } from "../base/home.ts";
import type { Greeting } from "../base/wire.ts";
import { openCoppice } from "../operations/coppice.ts";
import { Daemon } from "./daemon.ts";
import { wireErrorOf } from "./dispatch.ts";
import { takeLock } from "./lock.ts";

function logFault(doing: string, error: unknown): void {
  console.error(`${new Date().toISOString()} ${doing}:`, error instanceof Error ? error.stack : error);
}

async function main(env: Env): Promise<number> {
  const home = homeOf(env);
  const greet = (greeting: Greeting) => console.log(JSON.stringify(greeting));
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    chmodSync(home, 0o700);
    const lock = takeLock(home);
    if (!lock) {
      greet({ listening: false });
      return 0;
    }
    const daemon = new Daemon(openCoppice(home, systemClock, logFault), Number(env.COPPICE_IDLE_MS) || undefined);
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, daemon.leave);
    // One forgotten promise must not take every tree down with it.
    process.on("unhandledRejection", (error) => logFault("in the background", error));
    await daemon.listen();
    greet({ listening: true });
    await daemon.left.promise;
    lock.release();
    return 0;
  } catch (error) {
    greet({ error: wireErrorOf({ home, logFault }, "running the daemon", error) });
    return 1;
  }
}

main(process.env as Env).then(process.exit);

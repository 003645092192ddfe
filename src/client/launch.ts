import { spawn } from "node:child_process";
import { closeSync, mkdirSync, openSync, statSync } from "node:fs";
import type { Env } from "../base/env.ts";
import { logOf } from "../base/home.ts";
import { messageOf, Refusal } from "../base/refusal.ts";
import { type Greeting, lineSplitter } from "../base/wire.ts";

const LOG_BYTES_MAX = 5e6;

/** The daemon outlives its client and serves others, so it gets only what it needs to find programs and reach the network. */
const INHERITED =
  /^(PATH|HOME|TMPDIR|LANG|LC_ALL|TZ|(HTTPS?|NO|ALL)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|COPPICE_\w+)$/i;

/** Starts a daemon. Resolves with true once it listens, and with false if another has the lock. */
export function launchDaemon(launcher: string, home: string, env: Env): Promise<boolean> {
  const log = openLog(home);
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => INHERITED.test(name)));
  const child = spawn(launcher, ["--daemon"], {
    cwd: "/",
    env: { ...inherited, COPPICE_HOME: home },
    detached: true,
    stdio: ["ignore", "pipe", log],
  });
  closeSync(log);
  child.unref();
  return new Promise((resolve, reject) => {
    const onGreeting = (line: string) => {
      const greeting: Greeting = JSON.parse(line);
      if (greeting.error) reject(new Refusal(greeting.error.code, greeting.error.message));
      else resolve(greeting.listening);
      child.stdout?.destroy();
    };
    child.on("error", (error) =>
      reject(new Refusal("daemon_failed", `The daemon could not be started: ${error.message}`)),
    );
    child.stdout?.setEncoding("utf8").on("data", lineSplitter(onGreeting));
    child.stdout?.on("end", () =>
      reject(new Refusal("daemon_lost", `The daemon ended as it started. See ${logOf(home)}.`)),
    );
  });
}

function openLog(home: string): number {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    const size = statSync(logOf(home), { throwIfNoEntry: false })?.size ?? 0;
    return openSync(logOf(home), size > LOG_BYTES_MAX ? "w" : "a", 0o600);
  } catch (error) {
    throw new Refusal(
      "bad_home",
      `Coppice cannot keep its data in ${home} (${messageOf(error)}). Mend that, or set COPPICE_HOME.`,
    );
  }
}

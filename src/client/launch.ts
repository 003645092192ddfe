import type { Env } from "../base/env.ts";
import { Refusal } from "../base/refusal.ts";
import type { Greeting } from "../base/wire.ts";
import type { Runtime } from "./runtime.ts";

/** The daemon outlives its client and serves others, so it gets only what it needs to find programs and the network. */
const INHERITED =
  /^(PATH|HOME|TMPDIR|LANG|LC_ALL|TZ|(HTTPS?|NO|ALL)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|COPPICE_(IDLE_MS|OWNER))$/i;

/** Starts a daemon. Resolves with true once it listens, and with false if another has the lock. */
export async function launchDaemon(runtime: Runtime, launcher: string, home: string, env: Env): Promise<boolean> {
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => INHERITED.test(name)));
  const decoder = new TextDecoder();
  let line = "";
  for await (const bytes of runtime.detach(launcher, ["--daemon"], { ...inherited, COPPICE_HOME: home })) {
    line += decoder.decode(bytes, { stream: true });
    if (!line.endsWith("\n")) continue;
    const greeting: Greeting = JSON.parse(line);
    if (greeting.error) throw new Refusal(greeting.error.code, greeting.error.message);
    return greeting.listening;
  }
  throw new Refusal(
    "daemon_died",
    `The daemon ended as it started. Check that you can write ${home}, and see daemon.log there.`,
  );
}

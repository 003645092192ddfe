// Tries a host from end to end, as its first agent would, and gives the machine back.

import { z } from "zod";
import { unlessAborted } from "../../base/abort.ts";
import { Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import { Multiplexer } from "./channels.ts";
import type { Connection, Connector } from "./connector.ts";

/** Enough to pull a large image. */
const TRIAL_MS_MAX = 300_000;
/** A trial does not queue for a node or for quota. */
const STUCK_MS_MAX = 10_000;

const Status = z.object({ sandbox: z.object({ available: z.boolean(), advice: z.string() }) });

export interface Trial extends Pick<Connection, "isSandbox" | "hasNetwork">, z.infer<typeof Status> {
  roundTripMs: number;
}

export async function tryHost(connector: Connector, signal: AbortSignal): Promise<Trial> {
  const key = connector.keyOf(`doctor-${crypto.randomUUID().slice(0, 8)}`);
  const impatience = new AbortController();
  let reason = "It did not answer.";
  const giveUpAfter = (ms: number) => setTimeout(() => impatience.abort(new Refusal("host_unreachable", reason)), ms);
  const timers: { whole: NodeJS.Timeout; stuck?: NodeJS.Timeout } = { whole: giveUpAfter(TRIAL_MS_MAX) };
  const onWaiting = (why: string, isStuck = false) => {
    reason = isStuck ? why : `It took too long, and was still at this step: ${why}`;
    if (isStuck) timers.stuck ??= giveUpAfter(STUCK_MS_MAX);
    else timers.stuck = void clearTimeout(timers.stuck);
  };
  const either = AbortSignal.any([signal, impatience.signal]);
  try {
    const connection = await connector.connect(key, onWaiting, either);
    return await unlessAborted(examine(connection), either).finally(() => {
      connection.close();
      return connector.release(key);
    });
  } finally {
    for (const timer of Object.values(timers)) clearTimeout(timer);
  }
}

async function examine({ input, output, closed, isSandbox, hasNetwork }: Connection): Promise<Trial> {
  const channels = new Multiplexer(output, input);
  void closed.then((reason) => channels.end(reason));
  const ask = async () => {
    using channel = channels.open({ kind: "status" });
    const { data } = Status.safeParse((await channel.receive()).message);
    if (!data) throw new Refusal("host_unusable", "What answers there is not Coppice's host program.");
    return { available: data.sandbox.available, advice: oneLine(data.sandbox.advice, 500) };
  };
  // The first answer waits for the program to start.
  const sandbox = await ask();
  const askedAt = performance.now();
  await ask();
  return { isSandbox, hasNetwork, sandbox, roundTripMs: performance.now() - askedAt };
}

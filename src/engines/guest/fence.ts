import { z } from "zod";
import { hasCode, Refusal } from "../../base/refusal.ts";
import { loadSettings } from "../../config/settings.ts";
import { errorOutput } from "../../core/calls/run-call.ts";
import type { Output } from "../../core/calls/tool.ts";
import * as field from "../../core/operations/fields.ts";
import type { Context } from "../../core/operations/operation.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Actor } from "../../core/supervisor/call-context.ts";
import { withdrawRequest } from "../../core/tree/requests.ts";

export const toolCall = z.strictObject({ name: field.word, input: z.unknown() });

/**
 * Makes one call for an agent whose model runs outside the daemon. The call is cut off if its caller leaves, or if
 * the agent is stopped or its run ends. What it throws becomes an error for the model, and no request outlives it.
 */
export async function fenced(
  context: Context,
  agent: Agent,
  callId: string,
  work: (actor: Actor) => Promise<Output>,
): Promise<Output> {
  const { store, feed, environments, logFault } = context;
  const over = new AbortController();
  const signal = AbortSignal.any([context.signal, over.signal]);
  const check = (): undefined => {
    const { attempt, latch } = store.read.agents.get(agent.id);
    if (attempt !== agent.attempt || (latch !== null && latch !== agent.latch))
      over.abort(new Refusal("run_revoked", "You were stopped during this call. End your turn."));
  };
  feed.until(signal, agent.id, check).catch((error) => signal.aborted || logFault("fencing a call", error));
  try {
    return await work({
      agentId: agent.id,
      signal,
      settings: loadSettings(environments.lookupOf(agent.rootId)),
      transact: (change) =>
        store.transact((tx) => {
          check();
          signal.throwIfAborted();
          return change(tx, tx.agents.get(agent.id));
        }),
    });
  } catch (error) {
    // Either way the caller may come back for the answer, so it is not given one.
    if (context.signal.aborted || hasCode(error, "daemon_leaving")) throw error;
    return errorOutput(error);
  } finally {
    over.abort();
    if (store.read.requests.of(agent.id).some((request) => request.callId === callId))
      await store.transact((tx) => withdrawRequest(tx, agent.id, callId));
  }
}

import { z } from "zod";
import type { Call } from "../../base/message.ts";
import { hasCode } from "../../base/refusal.ts";
import type { CallLedger } from "../../core/calls/run-call.ts";
import { errorOutput, parseCall, runCall } from "../../core/calls/run-call.ts";
import type { CallContext, Output } from "../../core/calls/tool.ts";
import { findTool } from "../../core/calls/toolbox.ts";
import * as field from "../../core/operations/fields.ts";
import type { Context, User } from "../../core/operations/operation.ts";
import type { Agent } from "../../core/store/agents.ts";
import { withdrawRequest } from "../../core/tree/requests.ts";
import { translateCall } from "../../tools/habits/translate.ts";
import { sharedTools } from "./offer.ts";

export const toolCall = z.strictObject({ name: field.word, input: z.unknown() });

export const TO_CALL_TOOLS = ["leases", "callContext", "tools"] as const;

/**
 * Makes one call for an agent whose model runs outside the daemon. The call is cut off if its caller leaves, or if
 * the agent is stopped or its run ends, and no request outlives it.
 */
export async function runExternalCall(
  context: Context<User, (typeof TO_CALL_TOOLS)[number]>,
  actor: Pick<Agent, "id" | "attempt">,
  call: Call,
  ledgerFor: (call: Call, context: CallContext) => CallLedger<Output>,
): Promise<Output> {
  const { read, leases, tools } = context;
  const agent = read.agents.get(actor.id);
  const offered = sharedTools(tools(), agent, read.profiles.get(agent.profile));
  using lease = leases.take(actor, context.signal);
  try {
    const parsed = parseCall(translateCall(call, offered), (name) => findTool(offered, name));
    const callContext = context.callContext(lease, call.id);
    return await runCall(parsed, callContext, ledgerFor(parsed.call, callContext));
  } catch (error) {
    // Either way the caller may come back for the answer, so it is not given one.
    if (context.signal.aborted || hasCode(error, "daemon_leaving")) throw error;
    return errorOutput(error);
  } finally {
    const hasAsked = read.requests.of(agent.id).some(({ callId }) => callId === call.id);
    if (hasAsked) await context.transact((tx) => withdrawRequest(tx, agent.id, call.id));
  }
}

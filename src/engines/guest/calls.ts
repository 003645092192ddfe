// The agent tools of a guest.

import { z } from "zod";
import type { Call } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import { GENERAL } from "../../config/built-in-types.ts";
import { settingsIfValid } from "../../config/settings.ts";
import { TO_MAKE_AGENTS } from "../../core/agents/prepare.ts";
import { inheritedFrom, profileOf } from "../../core/agents/profile.ts";
import type { CallContext, Output } from "../../core/calls/tool.ts";
import * as field from "../../core/operations/fields.ts";
import { lookupOf, operation } from "../../core/operations/operation.ts";
import type { SpeakContext } from "../../core/operations/turn.ts";
import type { Entry } from "../../core/store/transcripts.ts";
import { addressOf, entryText } from "../../core/tree/history.ts";
import { runExternalCall, TO_CALL_TOOLS, toolCall } from "../shared/external-call.ts";
import { offerOf, sharedTools } from "../shared/offer.ts";
import { shorten } from "../shared/shorten.ts";
import { TEXT_CHARS_SENT } from "./mail.ts";
import { goAheadNeeded, recordCall } from "./rules.ts";
import { beginGuestTurn, harnessSession, syncSession } from "./sessions.ts";
import { guestCallsIn } from "./tables.ts";

/** Not a query, so that a worker whose own settings name Coppice is refused here, and does not become a guest. */
export const guestTools = operation({
  summary: "List the tools that an outside conversation in the client's folder gets.",
  input: z.strictObject({}),
  needs: ["tools", "environments"],
  run(context) {
    const lookup = lookupOf(context);
    const settings = settingsIfValid(lookup);
    const profile = settings && profileOf(GENERAL, inheritedFrom(settings));
    return offerOf(sharedTools(context.tools(), { depth: 0 }, profile), lookup);
  },
});

export const guestCall = operation({
  summary: "Call an agent tool as an outside conversation. The same call id gives the same result, and no new effect.",
  input: z.strictObject({ visit: harnessSession, call: toolCall.extend({ id: field.word }) }),
  needs: [...TO_MAKE_AGENTS, ...TO_CALL_TOOLS],
  async run(context, input) {
    const { read, transact } = context;
    const root = read.agents.get(await transact(await syncSession(context, input.visit)));
    const given: Call = { kind: "call", ...input.call, input: input.call.input ?? {} };
    const earlier = guestCallsIn(read).find(root.id, given.id);
    const result = earlier?.resultSeq && read.transcripts.at(root.id, earlier.resultSeq);
    if (result) {
      await context.durable();
      return outputOf(result);
    }
    return runExternalCall(context, root, given, (call, callContext) => ({
      wasStarted: earlier !== undefined,
      admit: (tool) => awaitGoAhead(context, callContext, tool),
      markStarted: (tx) => guestCallsIn(tx).put({ agentId: root.id, callId: call.id, resultSeq: null }),
      store: (tx, ended) => outputOf(recordCall(tx, root.id, call, ended.result)),
    }));
  },
});

async function awaitGoAhead(context: SpeakContext, call: CallContext, tool: string): Promise<void> {
  const ask = goAheadNeeded(context.read, call.agentId, tool);
  if (!ask) return;
  const answer = await call.ask(ask);
  if (answer.kind === "no")
    throw new Refusal("denied", `${ask.reason}. ${answer.reason ?? "The user said not to go on."}`);
  await call.transact((tx) => beginGuestTurn(context, tx, call.agentId, {}));
}

function outputOf(entry: Entry): Output {
  const isError = entry.body.kind === "result" && entry.body.isError;
  return { text: shorten(entryText(entry), TEXT_CHARS_SENT, addressOf(entry)), isError };
}

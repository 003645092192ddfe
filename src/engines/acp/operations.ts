// The agent tools of a worker that is another vendor's program. Its token says who it is.

import { z } from "zod";
import type { Call } from "../../base/message.ts";
import type { Output } from "../../core/calls/tool.ts";
import * as field from "../../core/operations/fields.ts";
import { operation } from "../../core/operations/operation.ts";
import { runExternalCall, TO_CALL_TOOLS, toolCall } from "../shared/external-call.ts";
import type { Offer } from "../shared/offer.ts";
import { offerOf, sharedTools } from "../shared/offer.ts";

const workerTools = operation({
  summary: "List the agent tools of the worker that holds a token.",
  input: z.strictObject({ token: field.word }),
  query: true,
  openToPrograms: true,
  needs: ["workerTokens", "tools", "environments"],
  run({ read, workerTokens, tools, environments }, { token }): Offer {
    const agent = read.agents.get(workerTokens.redeem(token).agentId);
    const shared = sharedTools(tools(), agent, read.profiles.get(agent.profile));
    // Its first prompt says how to use them.
    return { ...offerOf(shared, environments.lookupOf(agent.rootId)), instructions: "" };
  },
});

const workerCall = operation({
  summary: "Call an agent tool as the worker that holds a token.",
  input: z.strictObject({ token: field.word, call: toolCall }),
  openToPrograms: true,
  needs: [...TO_CALL_TOOLS, "workerTokens"],
  run(context, { token, call: { name, input } }): Promise<Output> {
    const { agentId, attempt, subjects } = context.workerTokens.redeem(token);
    const call: Call = { kind: "call", id: crypto.randomUUID(), name, input };
    return runExternalCall(context, { id: agentId, attempt }, call, () => ({
      // Its engine writes the transcript, from what the program says that it called.
      store(_, { result: { text, isError, agentId: subject } }) {
        if (subject) subjects.add(subject);
        return { text, isError, agentId: subject };
      },
    }));
  },
});

export const workerOperations = { workerTools, workerCall };

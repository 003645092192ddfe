// The agent tools of a worker that is another vendor's program. Its token says who it is.
import { z } from "zod";
import { parseInput } from "../../base/input.ts";
import { Refusal } from "../../base/refusal.ts";
import { invoke } from "../../core/calls/run-call.ts";
import * as field from "../../core/operations/fields.ts";
import { type Context, operation } from "../../core/operations/operation.ts";
import { callContextOf } from "../../core/supervisor/call-context.ts";
import { isActive } from "../../core/tree/states.ts";
import { agentTools } from "../../daemon/tools.ts";
import { fenced, toolCall } from "../guest/fence.ts";
import { findTool, offerOf, sharedTools } from "../shared/offer.ts";
import { bearerOf } from "./tokens.ts";

function workerOf(context: Context, token: string) {
  const { read } = context.store;
  const agent = read.agents.get(bearerOf(context, token));
  return { agent, tools: sharedTools(agentTools(context), agent, read.profiles.get(agent.profile)) };
}

export const workerTools = operation({
  summary: "List the agent tools of the worker that holds a token.",
  input: z.strictObject({ token: field.word }),
  query: true,
  openToPrograms: true,
  run(context, { token }) {
    const { agent, tools } = workerOf(context, token);
    return offerOf(tools, context.environments.lookupOf(agent.rootId));
  },
});

export const workerCall = operation({
  summary: "Call an agent tool as the worker that holds a token.",
  input: z.strictObject({ token: field.word, call: toolCall }),
  openToPrograms: true,
  run(context, { token, call }) {
    const { agent, tools } = workerOf(context, token);
    if (!isActive(agent.state)) throw new Refusal("run_revoked", "Your run has ended. End your turn.");
    const callId = crypto.randomUUID();
    // Its engine writes the transcript, from what the program says that it called.
    return fenced(context, agent, callId, async (actor) => {
      const tool = findTool(tools, call.name);
      const input = parseInput(tool.name, tool.input, call.input);
      const start = () => actor.transact(() => undefined);
      const { commit } = await invoke(tool, input, callContextOf(context, actor, callId), start);
      return actor.transact(commit);
    });
  },
});

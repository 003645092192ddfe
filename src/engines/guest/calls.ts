// The agent tools of a guest.
import { z } from "zod";
import { parseInput } from "../../base/input.ts";
import type { Call, Result } from "../../base/message.ts";
import type { Profile } from "../../base/profile.ts";
import { hasCode, Refusal } from "../../base/refusal.ts";
import type { ConfigLookup } from "../../config/lookup.ts";
import { loadSettings } from "../../config/settings.ts";
import { errorOutput, invoke } from "../../core/calls/run-call.ts";
import type { Output } from "../../core/calls/tool.ts";
import type { AgentTool } from "../../core/engine.ts";
import * as field from "../../core/operations/fields.ts";
import { type Context, lookupOf, operation } from "../../core/operations/operation.ts";
import type { Commit } from "../../core/store/store.ts";
import type { Entry } from "../../core/store/transcripts.ts";
import { type Actor, callContextOf } from "../../core/supervisor/call-context.ts";
import { OUTCOME_UNKNOWN } from "../../core/tree/calls.ts";
import { addressOf, entryText } from "../../core/tree/history.ts";
import { agentTools } from "../../daemon/tools.ts";
import { findTool, offerOf, sharedTools } from "../shared/offer.ts";
import { shorten } from "../shared/shorten.ts";
import { fenced, toolCall } from "./fence.ts";
import { TEXT_CHARS_SENT } from "./mail.ts";
import { recordCall } from "./rules.ts";
import { beginGuestTurn, guestProfile, receive, visit } from "./sessions.ts";

const STARTS_AGENTS = ["agent", "workflow"];
const WAKES_AGENTS = [...STARTS_AGENTS, "agent_send", "agent_resume"];

/** Not a query, so that a worker whose own settings name Coppice is refused here, and does not become a guest. */
export const guestTools = operation({
  summary: "List the tools that an outside conversation in the client's folder gets.",
  input: z.strictObject({}),
  run(context) {
    const lookup = lookupOf(context);
    return offerOf(sharedTools(agentTools(context), { depth: 0 }, profileAt(lookup)), lookup);
  },
});

/** A host says little of a plugin or server that fails to start. So broken settings are left for each call to name. */
function profileAt(lookup: ConfigLookup): Profile | undefined {
  try {
    return guestProfile(loadSettings(lookup));
  } catch (error) {
    if (hasCode(error, "bad_settings")) return undefined;
    throw error;
  }
}

export const guestCall = operation({
  summary: "Call an agent tool as an outside conversation. The same call id gives the same result, and no new effect.",
  input: z.strictObject({ visit, call: toolCall.extend({ id: field.word }) }),
  async run(context, input) {
    const { store } = context;
    const root = store.read.agents.get(await store.transact(await receive(context, input.visit)));
    const call: Call = { kind: "call", ...input.call, input: input.call.input ?? {} };
    const resultSeq = store.read.guestCalls.find(root.id, call.id)?.resultSeq;
    const earlier = resultSeq && store.read.transcripts.at(root.id, resultSeq);
    if (earlier) return outputOf(earlier);
    return fenced(context, root, call.id, async (actor) => {
      const record = (commit: Commit<Output>): Promise<Entry<Result>> =>
        actor.transact((tx) =>
          recordCall(tx, root.id, call, { kind: "result", callId: call.id, tool: call.name, ...commit(tx) }),
        );
      try {
        return outputOf(await record(await perform(context, actor, call)));
      } catch (error) {
        return outputOf(await record(() => errorOutput(error)));
      }
    });
  },
});

async function perform(context: Context, actor: Actor, { id: callId, name, input }: Call): Promise<Commit<Output>> {
  const { read } = context.store;
  const { agentId } = actor;
  if (read.guestCalls.find(agentId, callId))
    throw new Refusal("cut_off", `Coppice restarted during this call. ${OUTCOME_UNKNOWN}`);
  const root = read.agents.get(agentId);
  const tool = findTool(sharedTools(agentTools(context), root, read.profiles.get(root.profile)), name);
  const parsed = parseInput(tool.name, tool.input, input);
  await awaitGoAhead(context, actor, tool, callId);
  const start = () => actor.transact((tx) => tx.guestCalls.put({ agentId, callId, resultSeq: null }));
  return (await invoke(tool, parsed, callContextOf(context, actor, callId), start)).commit;
}

/**
 * A stop and `limits.agents` both hold until the user next speaks to the tree. MCP does not say when that is, so the
 * user is asked, and a yes counts as speaking.
 */
async function awaitGoAhead(context: Context, actor: Actor, { name }: AgentTool, callId: string): Promise<void> {
  const { read } = context.store;
  const { id, latch, profile } = read.agents.get(actor.agentId);
  const isStopped = latch !== null && WAKES_AGENTS.includes(name);
  const { started } = read.trees.get(id);
  if (read.guests.of(id)?.host !== "mcp") {
    if (isStopped) throw new Refusal("agent_stopped", "The user stopped your agents. End your turn, and say so.");
    return;
  }
  if (!isStopped && !(STARTS_AGENTS.includes(name) && started >= read.profiles.get(profile).limits.agents)) return;
  const reason = isStopped ? "Its tree was stopped" : `It has started ${started} agents (limits.agents)`;
  const detail = "Let it set agents to work again?";
  const ask = { kind: "permission", tool: name, reason, detail, personOnly: true } as const;
  const answer = await callContextOf(context, actor, callId).ask({ ...ask, grants: [] });
  if (answer.kind === "no") throw new Refusal("denied", `${reason}. ${answer.reason ?? "The user said not to go on."}`);
  await actor.transact((tx) => beginGuestTurn(context, tx, id, {}));
}

function outputOf(entry: Entry): Output {
  const isError = entry.body.kind === "result" && entry.body.isError;
  return { text: shorten(entryText(entry), TEXT_CHARS_SENT, addressOf(entry)), isError };
}

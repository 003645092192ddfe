import { callsOf, type Reply, type Result } from "../../base/message.ts";
import { isRecord } from "../../base/record.ts";
import type { Agent } from "../store/agents.ts";
import type { Tx } from "../store/tables.ts";
import type { Entry } from "../store/transcripts.ts";
import { withdrawRequest } from "./requests.ts";
import { withCommand, withEdits } from "./tally.ts";

export const OUTCOME_UNKNOWN = "It had started, and what it did is unknown. Check before you repeat it.";

/** Stores a reply and plans its calls, each of which must then get exactly one result. */
export function recordReply(tx: Tx, id: string, reply: Reply): Entry<Reply> {
  for (const call of callsOf(reply)) tx.calls.add({ agentId: id, callId: call.id, tool: call.name, state: "planned" });
  tx.agents.update(id, { launches: 0, updatedAt: tx.now() });
  return tx.transcripts.append(id, tx.now(), reply);
}

interface Done {
  /** The input that the call ran with. */
  input?: unknown;
  /** The files that it changed. */
  edits?: string[];
}

export function finishCall(tx: Tx, agent: Agent, result: Result, { input, edits = [] }: Done = {}): Entry<Result> {
  if (!tx.calls.remove(agent.id, result.callId)) throw new Error(`Call ${result.callId} of ${agent.id} is not open.`);
  // After a restart, changed rules can let a call end while its request still waits.
  if (agent.state === "needs_input") withdrawRequest(tx, agent.id, result.callId);
  else tx.requests.removeFor(agent.id, result.callId);
  const { exitCode, tool } = result;
  // A report is not work, and "0 tool calls" beside one is what a parent most needs to see.
  let tally = withEdits({ ...agent.tally, calls: agent.tally.calls + Number(tool !== "agent_report") }, edits);
  if (exitCode !== undefined) {
    const command = isRecord(input) && typeof input.command === "string" ? input.command : tool;
    tally = withCommand(tally, { command, exitCode, endedAt: tx.now() });
  }
  tx.agents.update(agent.id, { tally, launches: 0 });
  return tx.transcripts.append(agent.id, tx.now(), result);
}

/**
 * Takes the run away from its engine: open calls get their result, a half-written reply is kept for its reader, requests
 * are withdrawn, and later writes are refused.
 */
export function revoke(tx: Tx, id: string, why: string): void {
  for (const { callId, tool, state, held } of tx.calls.of(id)) {
    const text = `${why} ${state === "started" ? OUTCOME_UNKNOWN : "This call did not run."}`;
    const output = held?.isCommitted ? held.output : { text, isError: true };
    finishCall(tx, tx.agents.get(id), { kind: "result", callId, tool, ...output });
  }
  const draft = tx.takeDraft(id);
  if (draft?.text.trim() || draft?.reasoning.trim()) tx.transcripts.append(id, tx.now(), { kind: "partial", ...draft });
  tx.requests.removeAll(id);
  tx.agents.update(id, {
    attempt: tx.agents.get(id).attempt + 1,
    launches: 0,
    report: null,
    endedSeq: tx.transcripts.lastSeq(id),
  });
}

// The ledger of an agent whose conversation is kept by another program. Mail moves to the transcript before it is
// sent, and counts as heard only on evidence, so a crash between the two can neither lose nor silently repeat it.

import { NO_USAGE, type Usage } from "../../base/message.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Tables, Tx } from "../../core/store/tables.ts";
import { spend } from "../../core/tree/budget.ts";
import { finishCall, OUTCOME_UNKNOWN } from "../../core/tree/calls.ts";
import { notify } from "../../core/tree/mail.ts";
import { withdrawRequest } from "../../core/tree/requests.ts";
import { beginStep } from "../../core/tree/runs.ts";
import { halt } from "../../core/tree/stop.ts";
import type { AcpSession } from "./tables.ts";
import { acpSessionsIn } from "./tables.ts";

/** For a turn whose worker can no longer say what it spent. */
export const UNKNOWN_COST: Usage = { ...NO_USAGE, usd: null };

/** Takes up a new session. Mail that the old one was not known to have heard is still to be sent. */
export function adoptSession(tx: Tx, agent: Agent, sessionId: string): void {
  const heardSeq = acpSessionsIn(tx).find(agent.id)?.heardSeq ?? 0;
  const unused = { sentSeq: heardSeq, fresh: true, attempt: null, ending: null };
  acpSessionsIn(tx).put({ agentId: agent.id, sessionId, heardSeq, usdBefore: agent.usage.usd ?? 0, ...unused });
}

/** Admits one turn and reads all waiting mail. Returns the session as it was, or undefined if a limit ended the run. */
export function beginPrompt(tx: Tx, agent: Agent): AcpSession | undefined {
  if (!beginStep(tx, agent)) return undefined;
  const before = acpSessionsIn(tx).get(agent.id);
  acpSessionsIn(tx).update(agent.id, {
    sentSeq: tx.transcripts.lastSeq(agent.id),
    attempt: agent.attempt,
    ending: null,
  });
  return before;
}

/** Records the evidence on whether the latest prompt arrived. */
export function settlePrompt(tx: Tx, id: string, arrived: boolean): void {
  const { heardSeq, sentSeq } = acpSessionsIn(tx).get(id);
  acpSessionsIn(tx).update(id, arrived ? { heardSeq: sentSeq, fresh: false } : { sentSeq: heardSeq });
}

/** The session, if the agent's present run has prompted it before. */
export function promptedInRun(tables: Tables, agent: Agent): AcpSession | undefined {
  const session = acpSessionsIn(tables).find(agent.id);
  return session?.attempt === agent.attempt ? session : undefined;
}

/** Gives a result to each call that a turn left open, and takes back what it asked. */
export function closeCalls(tx: Tx, id: string, why: string): void {
  for (const { callId } of tx.requests.of(id)) withdrawRequest(tx, id, callId);
  for (const { callId, tool } of tx.calls.of(id)) {
    const text = `${why} ${OUTCOME_UNKNOWN}`;
    finishCall(tx, tx.agents.get(id), { kind: "result", callId, tool, text, isError: true });
  }
}

/** Records that a session is back in a new process. `earlier` is how it stood before. */
export function restoreSession(tx: Tx, agent: Agent, earlier: AcpSession, { countsPerProcess = false }): void {
  if (countsPerProcess) acpSessionsIn(tx).update(agent.id, { usdBefore: agent.usage.usd ?? 0 });
  const wasAtWork = earlier.attempt === agent.attempt && acpSessionsIn(tx).get(agent.id).heardSeq === earlier.sentSeq;
  if (!wasAtWork) return;
  if (countsPerProcess) spend(tx, agent.id, UNKNOWN_COST);
  const text = "Your process was restarted in the middle of your turn. Check what your last calls did, then go on.";
  notify(tx, agent.id, text);
}

/** For work that was cut off, when the worker no longer has the conversation. */
export function markInterrupted(tx: Tx, agent: Agent, why: string): void {
  const cause = `Interrupted: its process ended mid-turn, and ${why}. Its files are kept. Resume it to go on in a new session, from its transcript.`;
  spend(tx, agent.id, UNKNOWN_COST);
  halt(tx, agent, { state: "interrupted", ending: { status: "stopped", cause }, hearing: "waking" });
}

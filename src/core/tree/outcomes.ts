import { callsOf, textOf } from "../../base/message.ts";
import { oneLine } from "../../base/text.ts";
import type { Agent } from "../store/agents.ts";
import { summaryOfService } from "../store/jobs.ts";
import type { Unread } from "../store/mail.ts";
import { type Facts, NO_TALLY, type Outcome } from "../store/outcome.ts";
import type { Tables, Tx } from "../store/tables.ts";
import { describeOutcome, describeReport, label } from "./envelope.ts";
import { addressOf } from "./history.ts";
import { deliver, notify, senderOf } from "./mail.ts";
import { runningServicesOf } from "./services.ts";
import { busyMsOf, isOwed, refresh } from "./states.ts";

/** How a run ended, before Coppice adds what it saw. */
export type Ending = Pick<Outcome, "status" | "cause" | "report"> & { text?: string };

/** What was found in the workspace when the run ended. */
export type WorkspaceFacts = Partial<Pick<Facts, "files" | "lastCommands" | "check" | "notes">>;

/** How a parent hears: mail that wakes it, mail that does not, or the result of its own call. */
export type Hearing = "waking" | "quiet" | "result";

function outcomeFrom(tables: Tables, agent: Agent, ending: Ending, workspaceFacts: WorkspaceFacts): Outcome {
  const lastReply = ending.text === undefined ? tables.transcripts.lastReply(agent.id) : undefined;
  const said = ending.text ?? (lastReply ? textOf(lastReply.body) : "");
  const isRepeat = said === agent.undelivered || (lastReply && agent.undelivered?.includes(said));
  const text = [agent.undelivered, isRepeat ? "" : said].filter(Boolean).join("\n\n");
  const priced = agent.total.usd === null && { pricedUsd: agent.pricedUsd };
  const services = runningServicesOf(tables, agent.id).map(summaryOfService);
  const facts = {
    ...agent.tally,
    usage: agent.total,
    ...priced,
    busyMs: busyMsOf(agent, tables.now()),
    ...(services.length > 0 && { services }),
    ...workspaceFacts,
  };
  const verdict = workspaceFacts.check?.passed === false ? "FAIL" : ending.report?.verdict;
  return { ...ending, text, ...(verdict && { verdict }), facts };
}

/** A child's outcome or a job's end is still to come, or has come and is unread. */
export function hasUnheard(tables: Tables, id: string): boolean {
  const isOwedMail = ({ mail, wakes }: Unread) => mail.kind === "outcome" || (mail.kind === "job" && wakes);
  return isOwed(tables, id) || tables.mailbox.of(id).some(isOwedMail);
}

/**
 * Keeps the answer of a run that has given one and will not settle with it, because mail, an interrupt, a stop or a
 * failure came first. With nothing owed it was meant for the parent, so it joins the next outcome.
 */
export function keepAnswer(tx: Tx, id: string, ending?: Ending): void {
  const agent = tx.agents.get(id);
  if (agent.parentId === null) return;
  const { text, report } = ending ?? storedAnswer(tx, agent);
  // A report was accepted with nothing owed, whatever the calls after it have started.
  if (!report && hasUnheard(tx, id)) return;
  const answers = [agent.undelivered, text, report && describeReport(report)];
  tx.agents.update(id, { undelivered: answers.filter(Boolean).join("\n\n") || null });
}

function storedAnswer(tables: Tables, { id, endedSeq, report }: Agent): Pick<Ending, "text" | "report"> {
  const reply = tables.transcripts.lastReply(id);
  const isFinal = reply && reply.seq > endedSeq && (report || callsOf(reply.body).length === 0);
  return { text: isFinal ? textOf(reply.body) : undefined, report: report ?? undefined };
}

/** Writes how a run ended to the agent's own transcript. */
export function recordEnd(tx: Tx, id: string, ending: Ending, workspaceFacts: WorkspaceFacts = {}): Outcome {
  const outcome = outcomeFrom(tx, tx.agents.get(id), ending, workspaceFacts);
  const { seq } = tx.transcripts.append(id, tx.now(), { kind: "end", outcome });
  tx.agents.update(id, { ended: { status: outcome.status, verdict: outcome.verdict, seq }, endedSeq: seq });
  return outcome;
}

/** Ends the agent's work. Its open delegation, if any, gets its one outcome; otherwise its parent gets a notice. */
export function settle(
  tx: Tx,
  id: string,
  ending: Ending,
  hearing: Hearing,
  workspaceFacts: WorkspaceFacts = {},
): Outcome {
  const agent = tx.agents.get(id);
  const outcome = recordEnd(tx, id, ending, workspaceFacts);
  for (const job of tx.jobs.of(id)) if (job.kind === "job") tx.jobs.remove(job);
  for (const service of tx.jobs.servicesOf(id)) if (service.isLost) tx.jobs.remove(service);
  tx.agents.update(id, { owes: false, undelivered: null, tally: NO_TALLY });
  if (agent.parentId === null) return outcome;
  if (hearing === "result") {
    refresh(tx, agent.parentId);
  } else if (agent.owes) {
    deliver(tx, tx.agents.get(agent.parentId), { kind: "outcome", from: senderOf(agent), outcome }, hearing);
  } else {
    const address = addressOf({ agentId: id, seq: tx.transcripts.lastSeq(id) });
    const gist = oneLine(describeOutcome(outcome), 300);
    notify(
      tx,
      agent.parentId,
      `Your child ${label(agent)} ran on someone else's message and ${outcome.status} (${address}): ${gist}`,
    );
  }
  return outcome;
}

/** The outcome of the agent's last run; null while it works. */
export function lastOutcome(tables: Tables, agent: Agent): Outcome | null {
  const body = agent.ended && tables.transcripts.at(agent.id, agent.ended.seq)?.body;
  return body?.kind === "end" ? body.outcome : null;
}

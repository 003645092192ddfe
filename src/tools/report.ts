import { z } from "zod";
import { summarizeCall } from "../base/calls.ts";
import { callsOf } from "../base/message.ts";
import { Refusal } from "../base/refusal.ts";
import type { AgentTool } from "../core/calls/tool.ts";
import { type Report, VERDICTS } from "../core/store/outcome.ts";
import type { Tables } from "../core/store/tables.ts";
import { quote } from "../core/tree/envelope.ts";
import { hasUnheard } from "../core/tree/outcomes.ts";

const TEXT_CHARS_MAX = 1_000_000;

/** Refuses a report while there is anything that the agent would be reporting on without having seen it. */
function requireSettled(tables: Tables, agentId: string): void {
  if (!hasUnheard(tables, agentId)) return;
  throw new Refusal(
    "unsettled",
    "Not yet: a child or a job of yours has an outcome that you have not read. End your turn to wait for it, or stop it.",
  );
}

/** A report that was written together with a call cannot have taken its failure into account. */
function requireStepSucceeded({ transcripts }: Tables, agentId: string): void {
  const reply = transcripts.lastReply(agentId);
  const calls = reply ? callsOf(reply.body) : [];
  if (!reply || !calls.some(({ name }) => name === report.name)) return;
  const failures = transcripts
    .after(agentId, reply.seq)
    .flatMap(({ body }) => (body.kind === "result" && body.isError ? body.callId : []));
  const failed = calls.find(({ id, name }) => name !== report.name && failures.includes(id));
  if (!failed) return;
  throw new Refusal(
    "step_failed",
    `Not reported: ${quote(summarizeCall(failed))} failed earlier in this step. Read its result, then mend it or report what happened.`,
  );
}

export const report: AgentTool<Report> = {
  name: "agent_report",
  description: "Give your parent your result. This ends your turn.",
  input: z.strictObject({
    verdict: z.enum(VERDICTS),
    summary: z.string().min(1).max(TEXT_CHARS_MAX).describe("What you did or found, in full"),
    evidence: z.string().max(TEXT_CHARS_MAX).describe("Commands that you ran and what they showed"),
    result: z.unknown().optional().describe("JSON, if the brief asks for it"),
  }),
  repeatable: true,
  writes: () => true,
  access: () => [],
  run:
    (claim, { agentId }) =>
    (tx) => {
      requireSettled(tx, agentId);
      requireStepSucceeded(tx, agentId);
      tx.agents.update(agentId, { report: claim });
      return { text: "Reported." };
    },
};

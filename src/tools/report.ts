import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import type { AgentTool } from "../core/calls/tool.ts";
import { type Report, VERDICTS } from "../core/store/outcome.ts";
import type { Tables } from "../core/store/tables.ts";
import { hasUnheard } from "../core/tree/outcomes.ts";

const TEXT_CHARS_MAX = 1_000_000;

/** Refuses a report while there is anything that the agent would be reporting on without having seen it. */
function assertSettled(tables: Tables, agentId: string): void {
  if (!hasUnheard(tables, agentId)) return;
  throw new Refusal(
    "unsettled",
    "Not yet: a child or a job of yours has an outcome that you have not read. End your turn to wait for it, or stop it.",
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
      assertSettled(tx, agentId);
      tx.agents.update(agentId, { report: claim });
      return { text: "Reported." };
    },
};

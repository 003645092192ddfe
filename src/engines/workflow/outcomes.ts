// Turning the outcomes in a workflow's mailbox into the values of its steps.

import { hasCode, messageOf } from "../../base/refusal.ts";
import type { Mail } from "../../core/store/mail.ts";
import type { Outcome } from "../../core/store/outcome.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { remaining } from "../../core/tree/budget.ts";
import { readMail } from "../../core/tree/mail.ts";
import { jsonIn } from "../shared/answer-schema.ts";
import { type Settlement, sendBack, settleStep } from "./journal.ts";
import type { Interpreter } from "./script/interpreter.ts";
import type { WorkflowStep } from "./tables.ts";
import { stepsIn } from "./tables.ts";

/** The agent finished, but its result will not do. */
interface Miss {
  status: "missed";
  why: string;
}

/** What follows a step's prompt in its agent's brief. */
export function termsOf(schema: object | undefined): string {
  const form = schema
    ? `Give agent_report a \`result\` that matches this JSON Schema:\n${JSON.stringify(schema)}`
    : "It gets the summary of your report, or else your last reply, word for word.";
  return `A script takes your result, and can answer no question. ${form}`;
}

const senderIds = (mail: Mail) => (mail.kind === "outcome" ? [mail.from.id] : []);

/** Reads all waiting mail, and journals what it says in the same transaction. */
export async function collectOutcomes(run: Run, interpreter: Interpreter): Promise<void> {
  const unread = run.read.mailbox.of(run.agentId);
  const last = unread.at(-1);
  if (!last) return;
  // An agent that was stopped and resumed has several outcomes. Only its last counts.
  const results = new Map<string, Settlement | Miss>();
  for (const { mail } of unread) {
    const step = mail.kind === "outcome" && stepsIn(run.read).awaiting(mail.from.id);
    if (step) results.set(mail.from.id, await resultOf(step, mail.outcome, interpreter));
  }
  await run.transact((tx) => {
    readMail(tx, run.agentId, last.id);
    const overtaken = new Set(tx.mailbox.of(run.agentId).flatMap(({ mail }) => senderIds(mail)));
    for (const [agentId, result] of results) {
      const agent = tx.agents.get(agentId);
      const step = stepsIn(tx).awaiting(agentId);
      if (!step || agent.owes || overtaken.has(agentId)) continue;
      const timedOut = result.status === "failed" && remaining(agent, "minutes", tx.now()) === 0;
      if (result.status === "missed") sendBack(tx, step, agent, result.why);
      else settleStep(tx, step, timedOut ? { ...result, cause: "It ran past its timeoutMs." } : result);
    }
  });
}

async function resultOf(
  { schema }: WorkflowStep,
  outcome: Outcome,
  interpreter: Interpreter,
): Promise<Settlement | Miss> {
  const { status, cause, text, report, facts } = outcome;
  if (status !== "completed") return { status, value: null, cause };
  if (facts.check?.passed === false) {
    return { status: "missed", why: `The check failed: ${facts.check.command}\n${facts.check.output}` };
  }
  const said = report?.summary ?? text;
  if (!schema) return { status: "done", value: said };
  const given = report?.result ?? said;
  const value = typeof given === "string" && schema.type !== "string" ? jsonIn(given) : given;
  try {
    const problems = await interpreter.ask("validate", { schema, value });
    if (problems.length === 0) return { status: "done", value };
    return { status: "missed", why: `The result does not match the schema.\n${problems.join("\n")}` };
  } catch (error) {
    if (!hasCode(error, "script_failed")) throw error;
    return { status: "failed", cause: `Its schema cannot be used: ${messageOf(error)}` };
  }
}

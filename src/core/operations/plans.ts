// What becomes of the answer that a root gives in plan mode.
import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../store/agents.ts";
import type { Tables, Tx } from "../store/tables.ts";
import { resolveAddress } from "../tree/addresses.ts";
import { label } from "../tree/envelope.ts";
import { send } from "../tree/mail.ts";
import { lastOutcome } from "../tree/outcomes.ts";
import { PLAN_ON, setPlanning } from "../tree/planning.ts";
import * as field from "./fields.ts";
import { operation } from "./operation.ts";
import { goOn, TO_SPEAK } from "./turn.ts";

function planOf(tables: Tables, agent: Agent): string | null {
  if (agent.parentId !== null || agent.state !== "idle" || !tables.profiles.get(agent.profile).planning) return null;
  // An answer from before it heard of plan mode is no plan.
  if (tables.mailbox.of(agent.id).some(({ mail }) => mail.kind === "notice" && mail.text === PLAN_ON)) return null;
  const outcome = lastOutcome(tables, agent);
  return outcome?.status === "completed" && outcome.text ? outcome.text : null;
}

export const plan = operation({
  summary: "Give the plan that a root has finished in plan mode, or null if none waits.",
  input: z.strictObject({ target: field.address }),
  query: true,
  run: ({ read, caller }, { target }) => ({ plan: planOf(read, resolveAddress(read, caller, target)) }),
});

export const carryOutPlan = operation({
  summary: "Turn plan mode off, and tell a root to carry out the plan that it has finished.",
  input: z.strictObject({
    target: field.address,
    edited: field.text.optional().describe("The user's version, to carry out in its place"),
    ...field.approvalMode,
  }),
  needs: TO_SPEAK,
  run: (context, input) => (tx: Tx) => {
    const root = resolveAddress(tx, context.caller, input.target);
    if (!planOf(tx, root))
      throw new Refusal("usage", `${label(root)} has no finished plan. Turn plan mode on, and ask it for one.`);
    goOn(context, tx, root.id, input, input.edited);
    setPlanning(tx, root.id, false);
    const text = input.edited
      ? `I have edited the plan. Carry out this version:\n\n${input.edited}`
      : "Carry out the plan.";
    send(tx, context.caller, tx.agents.get(root.id), text);
    return { id: root.id };
  },
});

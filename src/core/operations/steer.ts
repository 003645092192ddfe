// Writing to an agent, and changing how it runs.
import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import { loadSettings } from "../../config/settings.ts";
import { chooseModel } from "../agents/profile.ts";
import type { Tx } from "../store/tables.ts";
import { resolveAddress, resolveOwn, resolveRecipient } from "../tree/addresses.ts";
import { isUnderUsdBudget, unknownPrice } from "../tree/budget.ts";
import { label } from "../tree/envelope.ts";
import { once } from "../tree/keys.ts";
import { notify, send as sendMail } from "../tree/mail.ts";
import { revise } from "../tree/profiles.ts";
import { isActive } from "../tree/states.ts";
import { interrupt as interruptRun } from "../tree/stop.ts";
import * as field from "./fields.ts";
import { operation, sharedOperation } from "./operation.ts";
import { speakTo } from "./turn.ts";
import { viewOf } from "./views.ts";

export const send = sharedOperation({
  summary: "Send an agent a message. It wakes if idle. A child that you write to owes you a new outcome.",
  input: z.strictObject({
    to: field.address.describe("An id, a name or parent"),
    text: field.text,
    key: field.word.optional(),
    interrupt: field.flag.describe("Cut its current step short"),
    images: field.images.optional(),
    ...field.manner,
  }),
  run: (context, input) => (tx: Tx) =>
    once(tx, context.caller, input, () => {
      const { caller } = context;
      const to = resolveRecipient(tx, caller, input.to);
      if (caller.kind === "agent" && to.id === caller.id) {
        throw new Refusal("self_addressed", "That is your own address. Send to another agent.");
      }
      speakTo(context, tx, to.rootId, input);
      const wakes = sendMail(tx, caller, to, input.text, input.images);
      if (input.interrupt && isActive(to.state)) interruptRun(tx, to);
      return { id: to.id, root: to.rootId, wakes };
    }),
  tool: {
    name: "agent_send",
    omit: ["images", "auto", "unattended"],
    tell: ({ id, wakes }) => ({
      text: wakes
        ? `Sent to ${id}.`
        : `Stored, but ${id} is stopped. It will read this only if its parent or the user wakes it.`,
      agentId: id,
    }),
  },
});

export const interrupt = operation({
  summary: "Cut one agent's current step short. Its children go on.",
  input: z.strictObject({ target: field.address }),
  run:
    (context, { target }) =>
    (tx: Tx) => {
      const agent = resolveAddress(tx, context.caller, target);
      interruptRun(tx, agent);
      return viewOf(context, tx.agents.get(agent.id));
    },
});

export const hide = sharedOperation({
  summary: "Take a child off the lists. Stops nothing.",
  input: z.strictObject({ target: field.address, hidden: z.boolean().optional().describe("False brings it back") }),
  run:
    ({ caller }, { target, hidden = true }) =>
    (tx: Tx) => {
      const { id } = resolveOwn(tx, caller, target);
      tx.agents.update(id, { hidden });
      return { id, hidden };
    },
  tool: { name: "agent_hide", omit: ["hidden"], tell: ({ id }) => ({ text: `Hid ${id}.`, agentId: id }) },
});

const PLAN_ON = "The user has turned plan mode on. Nothing can be edited: study the task and propose a plan.";
const PLAN_OFF = "The user has turned plan mode off. You may edit again.";

export const configure = operation({
  summary: "Change an agent's model or effort, ask for a compaction before its next step, or set its tree's plan mode.",
  input: z.strictObject({
    target: field.address,
    model: field.word.optional(),
    effort: field.effort.optional(),
    compact: field.flag,
    planning: field.flag,
  }),
  async run(context, { target, model, effort, compact, planning }) {
    const agent = resolveAddress(context.store.read, context.caller, target);
    if (agent.engine !== "native" && (model || effort || compact)) {
      throw new Refusal(
        "not_native",
        `${label(agent)} runs on the ${agent.engine} engine, which keeps its own model and history.`,
      );
    }
    const lookup = context.environments.lookupOf(agent.rootId);
    const withKeys = { ...lookup, env: { ...context.caller.env, ...lookup.env } };
    const chosen =
      model && (await chooseModel(withKeys, loadSettings(lookup), { asked: model, fallback: agent.model })).model;
    return (tx: Tx) => {
      if (chosen && !chosen.priced && isUnderUsdBudget(tx, agent)) throw unknownPrice(chosen.name);
      if (chosen) tx.agents.update(agent.id, { model: chosen.name });
      if (effort) tx.agents.update(agent.id, { effort });
      if (compact) tx.agents.update(agent.id, { compactNext: true });
      if (planning !== undefined) setPlanning(tx, agent.rootId, planning);
      return viewOf(context, tx.agents.get(agent.id));
    };
  },
});

export function setPlanning(tx: Tx, rootId: string, planning: boolean): void {
  if (tx.profiles.get(tx.agents.get(rootId).profile).planning === planning) return;
  revise(tx, rootId, (profile) => ({ ...profile, planning }));
  for (const agent of tx.agents.inTree(rootId)) {
    if (agent.id === rootId || isActive(agent.state)) notify(tx, agent.id, planning ? PLAN_ON : PLAN_OFF);
  }
}

import { formatUsd } from "../../base/format.ts";
import { addUsage, tokensOf, type Usage } from "../../base/message.ts";
import type { Budget } from "../../base/profile.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../store/agents.ts";
import type { Tables, Tx } from "../store/tables.ts";
import { label } from "./envelope.ts";
import { busyMsOf } from "./states.ts";
import { fail } from "./stop.ts";

const MEASURES = ["usd", "tokens", "minutes"] as const;
type Measure = (typeof MEASURES)[number];

function used(agent: Agent, measure: Measure, now: number): number {
  if (measure === "minutes") return busyMsOf(agent, now) / 60_000;
  // Spend of unknown price could be anything, so it uses up a budget in dollars.
  return measure === "usd" ? (agent.total.usd ?? Infinity) : tokensOf(agent.total);
}

export function remaining(agent: Agent, measure: Measure, now: number): number {
  const ceiling = agent.budget?.[measure];
  return ceiling === undefined ? Infinity : Math.max(0, ceiling - used(agent, measure, now));
}

function amount(measure: Measure, value: number): string {
  return measure === "usd" ? formatUsd(value) : `${Number(value.toFixed(measure === "tokens" ? 0 : 2))} ${measure}`;
}

/** Adds to the agent's usage, and to the totals of it and all above it. It counts even after a stop. */
export function spend(tx: Tx, id: string, usage: Usage): void {
  for (const agent of tx.agents.lineage(tx.agents.get(id))) {
    const total = addUsage(agent.total, usage);
    tx.agents.update(agent.id, agent.id === id ? { total, usage: addUsage(agent.usage, usage) } : { total });
  }
}

/** Lets the agent's subtree spend `allowance` from now on, within what is left above. Its other measures stay. */
export function allow(tx: Tx, agent: Agent, allowance: Budget): void {
  const budget: Budget = { ...agent.budget };
  for (const measure of MEASURES) {
    const wanted = allowance[measure];
    if (wanted === undefined) continue;
    for (const above of tx.agents.lineage(agent).slice(1)) {
      const left = remaining(above, measure, tx.now());
      if (wanted <= left) continue;
      throw new Refusal(
        "budget_too_large",
        `${label(above)} has only ${amount(measure, left)} of its budget left. Ask for no more than that.`,
      );
    }
    budget[measure] = used(agent, measure, tx.now()) + wanted;
    if (!Number.isFinite(budget[measure])) throw unknownPrice(agent.model);
  }
  tx.agents.update(agent.id, { budget });
}

export function unknownPrice(model: string): Refusal {
  const advice = "Budget in tokens or minutes instead, or give the model a price in the settings.";
  return new Refusal("price_unknown", `A budget in dollars cannot cover ${model}, whose price is unknown. ${advice}`);
}

export function isUnderUsdBudget(tables: Tables, agent: Agent): boolean {
  return tables.agents.lineage(agent).some((above) => above.budget?.usd !== undefined);
}

/** Fails the highest agent at or above this one whose budget is spent, stopping all below it. Returns whether it did. */
export function enforceBudgets(tx: Tx, agent: Agent): boolean {
  for (const holder of tx.agents.lineage(agent).reverse()) {
    const measure = MEASURES.find((each) => remaining(holder, each, tx.now()) === 0);
    if (!measure) continue;
    const ceiling = amount(measure, holder.budget?.[measure] ?? 0);
    fail(
      tx,
      holder,
      `Its budget of ${ceiling} is spent. Its work so far is kept; resume it with a new budget to go on.`,
    );
    return true;
  }
  return false;
}

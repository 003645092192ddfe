import { formatUsd } from "../../base/format.ts";
import { addUsage, tokensOf, type Usage } from "../../base/message.ts";
import { type Budget, NEEDS_NEW_BUDGET } from "../../base/profile.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../store/agents.ts";
import type { Tables, Tx } from "../store/tables.ts";
import type { Caller } from "./caller.ts";
import { label } from "./envelope.ts";
import { busyMsOf } from "./states.ts";
import { fail } from "./stop.ts";

const MEASURES = ["usd", "tokens", "minutes"] as const;
type Measure = (typeof MEASURES)[number];

function used(agent: Agent, measure: Measure, now: number): number {
  if (measure === "minutes") return busyMsOf(agent, now) / 60_000;
  return measure === "usd" ? agent.pricedUsd : tokensOf(agent.total);
}

/** Spend of unknown price could be anything, so it uses up a budget in dollars until a new budget accepts it. */
function isSpentByUnpriced({ spentUnpriced, budget }: Agent): boolean {
  return spentUnpriced && !budget?.acceptsUnpriced;
}

export function remaining(agent: Agent, measure: Measure, now: number): number {
  const ceiling = agent.budget?.[measure];
  if (ceiling === undefined) return Infinity;
  if (measure === "usd" && isSpentByUnpriced(agent)) return 0;
  return Math.max(0, ceiling - used(agent, measure, now));
}

function amount(measure: Measure, value: number): string {
  return measure === "usd" ? formatUsd(value) : `${Number(value.toFixed(measure === "tokens" ? 0 : 2))} ${measure}`;
}

/** Adds to the agent's usage, and to the totals of it and all above it. It counts even after a stop. */
export function spend(tx: Tx, id: string, usage: Usage): void {
  for (const agent of tx.agents.lineage(tx.agents.get(id))) {
    tx.agents.update(agent.id, {
      ...(agent.id === id && { usage: addUsage(agent.usage, usage) }),
      total: addUsage(agent.total, usage),
      pricedUsd: agent.pricedUsd + (usage.usd ?? 0),
      spentUnpriced: agent.spentUnpriced || usage.usd === null,
    });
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
  }
  tx.agents.update(agent.id, { budget });
}

/**
 * A new budget for an agent that has run. Whoever gives it accepts the spend of unknown price that they answer for. If
 * they answer such spend with tokens or minutes, those bound it from now on, or each further turn would end the work.
 */
export function renewBudget(tx: Tx, caller: Caller, agent: Agent, allowance: Budget): void {
  const above = caller.kind === "user" ? tx.agents.lineage(agent) : [];
  for (const { id } of [...above, ...tx.agents.subtree(agent.id)]) tx.agents.update(id, { spentUnpriced: false });
  const { budget, spentUnpriced } = agent;
  if (budget?.usd !== undefined) {
    const isBoundedOtherwise = allowance.tokens !== undefined || allowance.minutes !== undefined;
    const acceptsUnpriced = isBoundedOtherwise && (spentUnpriced || budget.acceptsUnpriced);
    tx.agents.update(agent.id, { budget: { ...budget, acceptsUnpriced } });
  }
  allow(tx, tx.agents.get(agent.id), allowance);
}

/** Refuses a model of unknown price under a budget in dollars: `own`, or that of `agent` or any above it. */
export function requirePrice(
  tables: Tables,
  model: { name: string; priced: boolean },
  agent?: Agent,
  own?: Budget,
): void {
  const budgets = [own, ...(agent ? tables.agents.lineage(agent).map(({ budget }) => budget) : [])];
  if (model.priced || budgets.every((budget) => budget?.usd === undefined)) return;
  const advice = "Budget in tokens or minutes instead, or give the model a price in the settings.";
  throw new Refusal(
    "price_unknown",
    `A budget in dollars cannot cover ${model.name}, whose price is unknown. ${advice}`,
  );
}

/** Fails the highest agent at or above this one whose budget is spent, stopping all below it. Returns whether it did. */
export function enforceBudgets(tx: Tx, agent: Agent): boolean {
  for (const holder of tx.agents.lineage(agent).reverse()) {
    const measure = MEASURES.find((each) => remaining(holder, each, tx.now()) === 0);
    if (!measure) continue;
    const ceiling = amount(measure, holder.budget?.[measure] ?? 0);
    const cause =
      measure === "usd" && isSpentByUnpriced(holder)
        ? `Its budget of ${ceiling} counts as spent, since work at or below it had no known price.`
        : `Its budget of ${ceiling} is spent.`;
    fail(tx, holder, `${cause} ${NEEDS_NEW_BUDGET}`);
    return true;
  }
  return false;
}

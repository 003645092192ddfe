import type { Cost } from "@agentclientprotocol/sdk";
import { z } from "zod";
import { NO_USAGE } from "../../base/message.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { acpSessionsIn } from "./tables.ts";

const count = z.int().nonnegative().catch(0);

/** Not yet in stable ACP, though every shipped worker sends it. */
const counted = z.object({
  usage: z.object({ inputTokens: count, outputTokens: count, cachedReadTokens: count, cachedWriteTokens: count }),
});

/** Records what a worker says that one turn has cost. */
export class Meter {
  private isPriced = false;

  constructor(private readonly run: Run) {}

  /** `cost` is the session's running total. OpenCode gives zero for a model that it has no price for. */
  async price(cost: Cost): Promise<void> {
    const { run } = this;
    if (cost.currency.toUpperCase() !== "USD" || cost.amount <= 0) return;
    this.isPriced = true;
    const recorded = (run.agent().usage.usd ?? 0) - acpSessionsIn(run.read).get(run.agentId).usdBefore;
    if (cost.amount > recorded) await run.spend({ ...NO_USAGE, usd: cost.amount - recorded });
  }

  /** At the end of a turn that did work. If no price came, its cost is unknown. */
  close(response: unknown): Promise<void> {
    const usage = counted.safeParse(response).data?.usage;
    return this.run.spend({
      input: usage?.inputTokens ?? 0,
      output: usage?.outputTokens ?? 0,
      cacheRead: usage?.cachedReadTokens ?? 0,
      cacheWrite: usage?.cachedWriteTokens ?? 0,
      usd: this.isPriced ? 0 : null,
    });
  }
}

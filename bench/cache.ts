// What a waiting parent costs, in dollars: `bin/bun bench/cache.ts`. The clock is scripted, so load changes nothing.
import { waitingParent } from "../test/models/billing.ts";
import { rounded } from "./figures.ts";

const MODELS = ["anthropic/claude-opus-5-6", "anthropic/claude-sonnet-5-6", "anthropic/claude-sonnet-4-6"];

/** A parent of 150,000 tokens, with 8 outcomes 10 minutes apart. `billed` in billing.ts explains the three cases. */
export async function benchCache() {
  const rows = [];
  for (const model of MODELS) {
    const usd = async (hour) => rounded((await waitingParent({ model, hour })).usd);
    rows.push({
      model,
      fiveMinutesUsd: await usd("never"),
      usd: await usd("whole"),
      ifLayeredUsd: await usd("layered"),
    });
  }
  return rows;
}

if (import.meta.main) console.table(await benchCache());

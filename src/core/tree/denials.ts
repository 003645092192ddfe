import { summarizeCall } from "../../base/calls.ts";
import type { Call } from "../../base/message.ts";
import { hasCode, messageOf } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import type { Tx } from "../store/tables.ts";

const DENIALS_TALLIED_MAX = 100;

/** If `error` denied the call, puts it in the next outcome of its agent and of all above, since none may mention it. */
export function tallyDenial(tx: Tx, agentId: string, call: Call, error: unknown): void {
  if (!hasCode(error, "denied")) return;
  const denial = { agentId, call: summarizeCall(call, 200), reason: oneLine(messageOf(error), 400) };
  for (const { id, tally } of tx.agents.lineage(tx.agents.get(agentId))) {
    const { denied = [] } = tally;
    const isNew = !denied.some((each) => Bun.deepEquals(each, denial));
    if (isNew && denied.length < DENIALS_TALLIED_MAX)
      tx.agents.update(id, { tally: { ...tally, denied: [...denied, denial] } });
  }
}

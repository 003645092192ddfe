import { Refusal } from "../../base/refusal.ts";
import type { Agent } from "../store/agents.ts";
import type { Tx } from "../store/tables.ts";
import { label } from "./envelope.ts";
import { notify } from "./mail.ts";

/** Holds the answer that a root now owes the user to a JSON Schema. */
export function wantAnswer(tx: Tx, root: Agent, schema: Record<string, unknown>): void {
  if (!tx.traitsOf(root).converses)
    throw new Refusal("usage", `${label(root)} has no model that could follow a schema. Start a new tree.`);
  tx.trees.update(root.id, { wantedAnswer: { schema, misses: 0 } });
  const terms = "A program reads your answer to this message. When the work is done, reply with only JSON that matches";
  notify(tx, root.id, `${terms} this JSON Schema:\n${JSON.stringify(schema)}`);
}

import { Refusal } from "../../base/refusal.ts";
import { digestOf } from "../store/blobs.ts";
import type { Commit } from "../store/store.ts";
import type { Tables, Tx } from "../store/tables.ts";
import type { Caller } from "./caller.ts";
import { quote } from "./envelope.ts";

function identify(caller: Caller, input: object) {
  return { caller: caller.kind === "agent" ? caller.id : "user", inputDigest: digestOf(JSON.stringify(input)) };
}

/** What the same call answered before. The same key with other input is refused. */
export function earlierAnswer<Answer>(tables: Tables, caller: Caller, input: { key?: string }): Answer | undefined {
  if (input.key === undefined) return undefined;
  const identity = identify(caller, input);
  const earlier = tables.keys.find(identity.caller, input.key);
  if (earlier && earlier.inputDigest !== identity.inputDigest) {
    throw new Refusal(
      "key_reused",
      `The key ${quote(input.key)} was used with other input. Use a new key for a new call.`,
    );
  }
  return earlier?.answer as Answer | undefined;
}

/** Applies a change at most once for each key. */
export function once<Answer>(tx: Tx, caller: Caller, input: { key?: string }, apply: () => Answer): Answer {
  const earlier = earlierAnswer<Answer>(tx, caller, input);
  if (earlier !== undefined) return earlier;
  const answer = apply();
  if (input.key !== undefined) tx.keys.add({ ...identify(caller, input), key: input.key, answer });
  return answer;
}

/** As `once`, for a change that has to be prepared. A retry prepares nothing, so it cannot fail or leave a copy behind. */
export async function prepareOnce<Answer>(
  tables: Tables,
  caller: Caller,
  input: { key?: string },
  prepare: () => Promise<Commit<Answer>>,
): Promise<Commit<Answer>> {
  const earlier = earlierAnswer<Answer>(tables, caller, input);
  if (earlier !== undefined) return () => earlier;
  const commit = await prepare();
  return (tx) => once(tx, caller, input, () => commit(tx));
}

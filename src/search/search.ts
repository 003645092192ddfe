import { z } from "zod";
import { operation } from "../core/operations/operation.ts";
import type { Store } from "../core/store/store.ts";
import { addressOf } from "../core/tree/history.ts";
import { searchIndexIn } from "./table.ts";
import { searchedText } from "./text.ts";
import { excerptOf } from "./words.ts";

/** Brings the word index up to date, a batch to a commit so that running agents are not held up. */
export async function catchUpSearch(store: Pick<Store, "read" | "transact">, shouldGoOn: () => boolean): Promise<void> {
  while (shouldGoOn() && searchIndexIn(store.read).isBehind())
    await store.transact((tx) => searchIndexIn(tx).addBatch((entry) => searchedText(tx, entry)));
}

export const search = operation({
  summary: "Search all transcripts for the latest entries that hold every word.",
  input: z.strictObject({ query: z.string().trim().min(1).max(1000), limit: z.int().positive().max(1000).default(20) }),
  query: true,
  async run({ read, transact, signal }, { query, limit }) {
    await catchUpSearch({ read, transact }, () => !signal.aborted);
    const terms = query.split(/\s+/);
    return searchIndexIn(read)
      .find(terms, limit)
      .map((entry) => {
        const { id, title, rootId } = read.agents.get(entry.agentId);
        return {
          address: addressOf(entry),
          agent: id,
          seq: entry.seq,
          title,
          folder: read.trees.get(rootId).folder,
          at: entry.at,
          ...excerptOf(searchedText(read, entry), terms),
        };
      });
  },
});

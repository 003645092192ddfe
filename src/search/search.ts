import { z } from "zod";
import { oneLine } from "../base/text.ts";
import { operation } from "../core/operations/operation.ts";
import type { Store } from "../core/store/store.ts";
import { addressOf, entryText } from "../core/tree/history.ts";
import { searchIndexIn } from "./table.ts";

/** Brings the word index up to date, a batch to a commit so that running agents are not held up. */
export async function catchUpSearch(store: Pick<Store, "read" | "transact">, shouldGoOn: () => boolean): Promise<void> {
  while (shouldGoOn() && searchIndexIn(store.read).isBehind())
    await store.transact((tx) => searchIndexIn(tx).addBatch(entryText));
}

export const search = operation({
  summary: "Search all transcripts for the latest entries that hold every word.",
  input: z.strictObject({ query: z.string().trim().min(1).max(1000), limit: z.int().positive().max(1000).default(20) }),
  query: true,
  async run({ read, transact, signal }, { query, limit }) {
    await catchUpSearch({ read, transact }, () => !signal.aborted);
    const words = query.split(/\s+/);
    const anyWord = new RegExp(words.map(RegExp.escape).join("|"), "iu");
    return searchIndexIn(read)
      .find(words, limit)
      .map((entry) => {
        const { id, title, rootId } = read.agents.get(entry.agentId);
        const text = entryText(entry).replace(/<\/?coppice:[^>]*>/g, "");
        const excerpt = oneLine(text.slice(Math.max(0, text.search(anyWord) - 60)).toWellFormed(), 200);
        return {
          address: addressOf(entry),
          agent: id,
          seq: entry.seq,
          title,
          folder: read.trees.get(rootId).folder,
          at: entry.at,
          excerpt,
        };
      });
  },
});

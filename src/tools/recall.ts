import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import * as field from "../core/operations/fields.ts";
import { agentOperation } from "../core/operations/operation.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Tables } from "../core/store/tables.ts";
import type { Entry } from "../core/store/transcripts.ts";
import { resolveAddress } from "../core/tree/addresses.ts";
import { label } from "../core/tree/envelope.ts";
import { addressOf, entryText, forkOf, historyBetween } from "../core/tree/history.ts";

/** Small enough that a page is not itself shortened in a window of 32k tokens. */
const PAGE_CHARS = 16_000;
const LISTED_CHARS = 1500;
const BATCH_ENTRIES = 200;
const MATCHES_MAX = 30;

export const recall = agentOperation({
  summary: "Open what was shortened or compacted, read a child's transcript, or search either history.",
  input: z.strictObject({
    address: field.word.optional().describe("ID#12, ID#1-40, or an agent; default: you"),
    offset: z.int().nonnegative().optional().describe("Character to go on from"),
    query: z.string().min(1).max(1000).optional().describe("Text to find"),
  }),
  query: true,
  run({ read, caller }, { address = "", offset = 0, query }) {
    const [, who = "", from, through] = /^(.*?)(?:#(\d+)(?:-(\d+))?)?$/s.exec(address) ?? [];
    const self = read.agents.get(caller.id);
    const owner = who ? resolveAddress(read, caller, who) : self;
    const first = Number(from ?? 1);
    const last = Math.min(Number(through ?? from ?? Infinity), readableThrough(read, self, owner));
    if (first > last)
      throw new Refusal("unknown_entry", `There is nothing for you at ${address}. ${owner.id} ends at #${last}.`);
    const entries = entriesOf(read, owner.id, first, last);
    if (query) return matches(entries, query);
    return from && !through ? page([...entries].map(entryText).join(""), offset) : listing(entries, owner.id, last);
  },
  tool: { name: "recall", concurrent: true, tell: (text) => ({ text }) },
});

/** An agent may read itself and all below it, and as much of those above it as it inherited by a fork. */
function readableThrough(tables: Tables, self: Agent, owner: Agent): number {
  if (tables.agents.lineage(owner).some(({ id }) => id === self.id)) return tables.transcripts.lastSeq(owner.id);
  for (let fork = forkOf(tables, self.id); fork; fork = forkOf(tables, fork.agentId)) {
    if (fork.agentId === owner.id) return fork.throughSeq;
  }
  throw new Refusal(
    "not_your_child",
    `${label(owner)} is not below you, so its transcript is not yours to read. Ask it with agent_send.`,
  );
}

function* entriesOf(tables: Tables, agentId: string, first: number, last: number): Generator<Entry> {
  for (let seq = first; seq <= last; seq += BATCH_ENTRIES) {
    yield* historyBetween(tables, agentId, seq, Math.min(last, seq + BATCH_ENTRIES - 1));
  }
}

/** A text that fits in one page comes back exactly, with nothing added. */
function page(text: string, offset: number): string {
  if (offset > 0 && offset >= text.length) throw new Refusal("bad_offset", `It has only ${text.length} characters.`);
  // Never between the halves of a surrogate pair.
  const end = offset + PAGE_CHARS - Number(/[\ud800-\udbff]/.test(text.charAt(offset + PAGE_CHARS - 1)));
  return end >= text.length
    ? text.slice(offset)
    : `${text.slice(offset, end)}\n[${text.length - end} more characters: go on with offset ${end}]`;
}

function heading(entry: Entry): string {
  return `${addressOf(entry)} ${entry.body.kind === "result" ? `result of ${entry.body.tool}` : entry.body.kind}`;
}

function listing(entries: Iterable<Entry>, agentId: string, lastSeq: number): string {
  let listed = "";
  for (const entry of entries) {
    if (listed.length > PAGE_CHARS - 2 * LISTED_CHARS)
      return `${listed}[Go on with address ${agentId}#${entry.seq}-${lastSeq}]`;
    const text = entryText(entry);
    const shown =
      text.length > LISTED_CHARS ? `${text.slice(0, LISTED_CHARS).toWellFormed()}… [its address opens the rest]` : text;
    listed += `[${heading(entry)}]\n${shown}\n`;
  }
  return listed;
}

function matches(entries: Iterable<Entry>, query: string): string {
  const pattern = new RegExp(RegExp.escape(query), "iu");
  const found: string[] = [];
  for (const entry of entries) {
    const text = entryText(entry);
    const at = text.search(pattern);
    if (at < 0) continue;
    if (found.length === MATCHES_MAX)
      return [...found, `[More follow. Give a range from #${entry.seq} as the address.]`].join("\n");
    found.push(
      `${heading(entry)}, offset ${at}: ${oneLine(text.slice(Math.max(0, at - 80), at + 200).toWellFormed(), 280)}`,
    );
  }
  return found.join("\n") || "Nothing matches.";
}

// The tool with which a model tends its own context. It only records a wish; `Revisions` decides what is replayed.
import { z } from "zod";
import type { Output } from "../../base/message.ts";
import { textOf } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import * as field from "../../core/operations/fields.ts";
import { agentOperation } from "../../core/operations/operation.ts";
import type { Tables, Tx } from "../../core/store/tables.ts";
import type { Entry } from "../../core/store/transcripts.ts";
import { quote } from "../../core/tree/envelope.ts";
import { addressOf, entryText } from "../../core/tree/history.ts";
import { replayedHistory } from "./window.ts";

const input = z.strictObject({
  action: z.enum(["compact", "narrow", "correct"]),
  reason: z.string().trim().min(1).max(1000),
  from: z
    .string()
    .max(10_000)
    .optional()
    .describe("A quote. narrow: from the first line to keep. correct: from your reply"),
  to: z.string().max(10_000).optional().describe("narrow: a quote from the last line to keep"),
  text: z.string().trim().max(10_000).optional().describe("correct: what is true instead"),
  address: field.word.optional().describe("ID#12. Default: the latest entry with the quote"),
});
type Input = z.infer<typeof input>;

const TOOL = "context";
/** A model that still sees the whole result would take the call to have failed. */
const DELAY =
  "You may go on seeing the other lines for a while, because dropping them early would spoil the prompt cache. Do not repeat this call.";

export const contextTool = agentOperation({
  summary:
    "compact: summarize your older steps. narrow: keep only some lines of an earlier tool result. correct: fix something that you said.",
  input,
  run:
    ({ caller }, given) =>
    (tx: Tx): Output => {
      if (given.action === "narrow") return narrow(tx, caller.id, given);
      if (given.action === "correct") return correct(tx, caller.id, given);
      tx.agents.update(caller.id, { compactNext: true });
      return { text: "Your older steps will be summarized before your next one." };
    },
  tool: { name: TOOL, tell: (output) => output },
});

function narrow(tables: Tables, agentId: string, given: Input): Output {
  const { from = "", to, reason } = given;
  const isResult = ({ body }: Entry) => body.kind === "result" && body.tool !== TOOL;
  const entry = find(tables, agentId, given, "tool result", (each) => (isResult(each) ? entryText(each) : ""));
  const text = entryText(entry);
  const first = text.indexOf(from);
  const last = to ? text.indexOf(to, first) : first;
  if (last < 0)
    throw new Refusal("not_found", `${addressOf(entry)} does not have \`to\` after \`from\`. Quote it exactly.`);
  const start = text.lastIndexOf("\n", first) + 1;
  const lineEnd = text.indexOf("\n", Math.max(first + from.length, last + (to?.length ?? 0)) - 1);
  const end = lineEnd < 0 ? text.length : lineEnd;
  const kept = `Done: ${addressOf(entry)} will keep ${end - start} of its ${text.length} characters, and recall opens all of it.`;
  const others = text.includes(from, end) ? " `from` is also in a later line; to keep that too, narrow again." : "";
  return {
    text: `${kept}${others} ${DELAY}`,
    revision: { kind: "narrow", seq: entry.seq, start, end, reason },
  };
}

function correct(tables: Tables, agentId: string, given: Input): Output {
  const { from = "", text, reason } = given;
  if (!text) throw new Refusal("bad_input", "Give the correction as `text`.");
  const entry = find(tables, agentId, given, "reply of yours", ({ body }) =>
    body.kind === "reply" ? textOf(body) : "",
  );
  return {
    text: `The correction is attached to ${addressOf(entry)}.`,
    revision: { kind: "correct", seq: entry.seq, quote: from, text, reason },
  };
}

/**
 * The latest entry that is still replayed and whose text holds `from`. This step is left out: the model has not seen its
 * results, and its reply may well repeat the words that it corrects.
 */
function find(
  tables: Tables,
  agentId: string,
  { from = "", address }: Input,
  what: string,
  textIn: (entry: Entry) => string,
): Entry {
  if (from.trim() === "")
    throw new Refusal("bad_input", `That selects nothing. Give \`from\`: exact words of the ${what}.`);
  const isMeant = (entry: Entry) => !address || [addressOf(entry), `#${entry.seq}`].includes(address);
  const stepSeq = tables.transcripts.lastReply(agentId)?.seq ?? Infinity;
  const found = replayedHistory(tables, agentId).entries.findLast(
    (entry) => entry.seq < stepSeq && isMeant(entry) && textIn(entry).includes(from),
  );
  if (found) return found;
  const aboutNumbers = /^\d+$/.test(from.trim()) ? " `from` and `to` are quotes, not line numbers." : "";
  throw new Refusal(
    "not_found",
    `No ${what}${address ? ` at ${quote(address)}` : ""} in the earlier steps of your context has those words, so nothing was changed. Quote them exactly.${aboutNumbers}`,
  );
}

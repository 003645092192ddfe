import type { Message } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Tables } from "../../core/store/tables.ts";
import type { EntryBody } from "../../core/store/transcripts.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { envelope, renderMail } from "../../core/tree/envelope.ts";
import { addressOf } from "../../core/tree/history.ts";
import { introduction, roster } from "../../core/tree/roster.ts";
import type { Completion } from "../../models/models.ts";
import { batchChars } from "../shared/projection.ts";
import { NOT_A_SUMMARY, SUMMARIZE } from "../shared/prompts.ts";
import { shorten } from "../shared/shorten.ts";
import { summaryIn } from "./summary.ts";
import type { Step, Window } from "./window.ts";

const TAIL_TOKENS_MAX = 32_000;
const ASKS_MAX = 3;

/** How many steps to summarize so that the rest, the tail, fits its share. The last step is always in the tail. */
function headLength(steps: Step[], tailTokens: number): number {
  let length = steps.length - 1;
  let tokens = steps[length]?.tokens ?? 0;
  while (length > 0 && tokens + (steps[length - 1]?.tokens ?? 0) <= tailTokens) tokens += steps[--length]?.tokens ?? 0;
  return length;
}

/**
 * Summarizes the older steps of a window. Returns the entry to store, or undefined if there is nothing older. If the
 * steps are too many for one request, it takes the oldest that fit, and the next compaction takes more.
 */
export async function summarize(
  run: Run,
  window: Window,
  complete: (messages: Message[]) => Promise<Completion>,
): Promise<Extract<EntryBody, { kind: "compaction" }> | undefined> {
  // Half the history is the least of these only when the user asks for a compaction early.
  const half = window.steps.reduce((sum, step) => sum + step.tokens, 0) / 2;
  const wanted = headLength(window.steps, Math.min(TAIL_TOKENS_MAX, window.tokensMax / 4, half));
  for (let length = wanted; length > 0; length = Math.floor(length / 2)) {
    const summary = await askForSummary(window.messages(window.steps.slice(0, length)), complete);
    if (summary === undefined) continue;
    const tailSeq = window.steps[length]?.entries[0]?.seq ?? 1;
    return { kind: "compaction", summary, kept: survivors(run.read, run.agentId, tailSeq, window.tokensMax), tailSeq };
  }
  return undefined;
}

/** Undefined if the history is too long for one request. */
async function askForSummary(
  history: Message[],
  complete: (messages: Message[]) => Promise<Completion>,
): Promise<string | undefined> {
  for (let asked = 0; asked < ASKS_MAX; asked++) {
    const text = envelope("notice", {}, asked > 0 ? `${SUMMARIZE}\n${NOT_A_SUMMARY}` : SUMMARIZE);
    const completion = await complete([...history, { kind: "prompt", text }]);
    if (completion.kind === "overflow") return undefined;
    if (completion.kind !== "reply") throw failure("error" in completion ? completion.error : "it was cut off.");
    const summary = summaryIn(completion.reply, asked > 0);
    if (summary) return summary;
  }
  throw failure(`asked ${ASKS_MAX} times, the model wrote no summary.`);
}

function failure(cause: string): Refusal {
  return new Refusal("compaction_failed", `Its history could not be compacted: ${cause} Resume it to try again.`);
}

/** What must not depend on a summary: the brief, where the agent stands, and who its relatives are. */
function survivors(tables: Tables, agentId: string, tailSeq: number, windowTokens: number): string {
  const agent = tables.agents.get(agentId);
  const charsMax = batchChars(windowTokens) / 2;
  const brief = tables.transcripts
    .after(agentId, 0, 8)
    .find(({ body }) => body.kind === "mail" && ["brief", "user"].includes(body.mail.kind));
  const kept: string[] = [];
  if (brief?.body.kind === "mail" && brief.seq < tailSeq) {
    const text = renderMail(brief.body.mail, (body) => shorten(body, charsMax, addressOf(brief)));
    kept.push(brief.body.mail.kind === "user" ? `The user's first message was:\n${text}` : text);
  }
  const relatives = roster(tables, agent, { all: true, charsMax });
  return [...kept, envelope("notice", {}, `${introduction(tables, agent)}\n${relatives}`)].join("\n");
}

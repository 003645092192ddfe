import { type Message, textOf } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Tables } from "../../core/store/tables.ts";
import type { EntryBody } from "../../core/store/transcripts.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { envelope, renderMail } from "../../core/tree/envelope.ts";
import { addressOf } from "../../core/tree/history.ts";
import { introduction, roster } from "../../core/tree/roster.ts";
import type { Completion } from "../../models/models.ts";
import { batchChars } from "../shared/projection.ts";
import { SUMMARIZE } from "../shared/prompts.ts";
import { shorten } from "../shared/shorten.ts";
import type { Step, Window } from "./window.ts";

const TAIL_TOKENS_MAX = 32_000;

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
): Promise<EntryBody | undefined> {
  // Half the history is the least of these only when the user asks for a compaction early.
  const half = window.steps.reduce((sum, step) => sum + step.tokens, 0) / 2;
  const wanted = headLength(window.steps, Math.min(TAIL_TOKENS_MAX, window.tokensMax / 4, half));
  for (let length = wanted; length > 0; length = Math.floor(length / 2)) {
    const ask: Message = { kind: "prompt", text: envelope("notice", {}, SUMMARIZE) };
    const completion = await complete([...window.messages(window.steps.slice(0, length)), ask]);
    if (completion.kind === "overflow") continue;
    const summary = completion.kind === "reply" ? textOf(completion.reply).trim() : "";
    if (!summary) {
      const cause = "error" in completion ? completion.error : "the model wrote no summary.";
      throw new Refusal("compaction_failed", `Its history could not be compacted: ${cause} Resume it to try again.`);
    }
    const tailSeq = window.steps[length]?.entries[0]?.seq ?? 1;
    return { kind: "compaction", summary, kept: survivors(run.read, run.agentId, tailSeq, window.tokensMax), tailSeq };
  }
  return undefined;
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

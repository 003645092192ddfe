import { type Message, type Reply, tokensOf } from "../../base/message.ts";
import type { Tables } from "../../core/store/tables.ts";
import type { Entry } from "../../core/store/transcripts.ts";
import { historyBetween, lastCompaction } from "../../core/tree/history.ts";
import { estimateTokens, projectCompaction, projectStep } from "../shared/projection.ts";
import { Revisions } from "./revisions.ts";

/** The share of a window at which history is compacted. The rest is room for the reply. */
export const FULL = 0.8;

/** A reply and all that came before the next. The first of a history has no reply. */
export interface Step {
  entries: Entry[];
  messages: Message[];
  tokens: number;
}

/** The last compaction, and the entries that it does not stand in for. */
export function replayedHistory(tables: Tables, agentId: string): { compaction?: Entry; entries: Entry[] } {
  const lastSeq = tables.transcripts.lastSeq(agentId);
  const compaction = lastCompaction(tables, agentId, lastSeq);
  const firstSeq = compaction?.body.kind === "compaction" ? compaction.body.tailSeq : 1;
  return { compaction, entries: historyBetween(tables, agentId, firstSeq, lastSeq) };
}

/** The part of an agent's history that its model is sent: the last summary, and every step since. */
export class Window {
  readonly summary: Message[];
  readonly steps: Step[] = [];
  private readonly compactedSeq: number;
  private readonly revisions: Revisions;

  constructor(
    tables: Tables,
    agentId: string,
    readonly tokensMax: number,
  ) {
    const { compaction, entries } = replayedHistory(tables, agentId);
    this.summary = compaction ? projectCompaction(compaction) : [];
    this.compactedSeq = compaction?.seq ?? 0;
    this.revisions = new Revisions(this.compactedSeq);
    this.add(entries);
  }

  add(entries: Entry[]): void {
    const changed = new Set<Step>();
    for (const entry of entries) {
      let step = this.steps.at(-1);
      if (!step || entry.body.kind === "reply") {
        step = { entries: [], messages: [], tokens: 0 };
        this.steps.push(step);
      }
      step.entries.push(entry);
      changed.add(step);
      for (const seq of this.revisions.observe(entry)) {
        const revised = this.steps.findLast(({ entries: [first] }) => first && first.seq <= seq);
        if (revised) changed.add(revised);
      }
    }
    for (const step of changed) {
      const revised = step.entries.map((entry) => this.revisions.revise(entry));
      const messages = projectStep(revised, this.tokensMax);
      const answered = messages.findLastIndex(({ kind }) => kind !== "prompt") + 1;
      step.messages = messages.toSpliced(answered, 0, ...this.revisions.correctionsTo(step.entries));
      step.tokens = step.messages.reduce((sum, message) => sum + estimateTokens(message), 0);
    }
  }

  lastReply(): Entry<Reply> | undefined {
    const first = this.steps.at(-1)?.entries[0];
    return first?.body.kind === "reply" ? (first as Entry<Reply>) : undefined;
  }

  messages(steps = this.steps): Message[] {
    const messages = [...this.summary];
    // This runs over the whole history at every step, and `flatMap` is several times slower.
    for (const step of steps) messages.push(...step.messages);
    return messages;
  }

  /** The size of the next request: what the provider last counted, where that still holds, and an estimate of the rest. */
  tokens(prefixTokens: number): number {
    const reply = this.lastReply();
    const counted =
      reply && reply.seq > Math.max(this.compactedSeq, this.revisions.changedSeq) ? tokensOf(reply.body.usage) : 0;
    if (reply && counted > 0) return counted + (this.steps.at(-1)?.tokens ?? 0) - estimateTokens(reply.body);
    const summary = this.summary.reduce((sum, message) => sum + estimateTokens(message), prefixTokens);
    return this.steps.reduce((sum, step) => sum + step.tokens, summary);
  }
}

// Which of an agent's narrowings and corrections are in force. That follows from its entries alone, one by one, so a
// request is the same after a restart.
import type { Prompt, Revision } from "../../base/message.ts";
import { oneLine } from "../../base/text.ts";
import type { Entry } from "../../core/store/transcripts.ts";
import { envelope, quote } from "../../core/tree/envelope.ts";
import { addressOf, entryText } from "../../core/tree/history.ts";
import { TEXT_CHARS_MAX } from "../shared/projection.ts";

/** What a prompt token costs beside an uncached one, as Anthropic bills it. Other providers come close. */
const PRICE = { cached: 0.1, written: 1.25 };
/** No provider keeps a cache longer. */
const CACHE_MS_MAX = 60 * 60_000;
/** An agent is taken to go on for as many steps as it has made, and at least this many. */
const STEPS_LEFT_MIN = 10;

type Narrowing = Revision & { kind: "narrow" };

export class Revisions {
  /** The entry at which the replayed history last changed. */
  changedSeq = 0;
  private readonly inForce = new Map<number, Revision[]>();
  private pending: Narrowing[] = [];
  /** The length of each entry as it is replayed. */
  private readonly lengths = new Map<number, number>();
  private steps = 0;
  private repliedAt: number | undefined;

  /** A compaction has cost the cache anyway, so all that was asked before `compactedSeq` is in force. */
  constructor(private readonly compactedSeq: number) {}

  /** Takes the next entry. Returns the earlier ones that are replayed differently from now on. */
  observe(entry: Entry): number[] {
    const { seq, at, body } = entry;
    if (body.kind !== "reply" && body.kind !== "result" && body.kind !== "mail") return [];
    const isCold = seq < this.compactedSeq || (body.kind !== "reply" && at - (this.repliedAt ?? at) > CACHE_MS_MAX);
    if (body.kind === "reply") {
      this.steps++;
      this.repliedAt = at;
    }
    this.lengths.set(seq, Math.min(TEXT_CHARS_MAX, entryText(entry).length));

    const asked =
      body.kind === "result" && body.revision && this.lengths.has(body.revision.seq) ? body.revision : undefined;
    if (asked?.kind === "narrow") this.pending.push(asked);
    // A correction does not wait, and what follows it is sent afresh anyway.
    const corrections = asked?.kind === "correct" ? [asked] : [];
    const from = isCold ? 0 : Math.min(this.worthwhileFrom(), ...corrections.map((each) => each.seq));
    const due = [...corrections, ...this.pending.filter((each) => each.seq >= from)];
    this.pending = this.pending.filter((each) => each.seq < from);
    for (const revision of due) this.enforce(revision, seq);
    return due.map((revision) => revision.seq);
  }

  /** An entry as it is replayed. */
  revise(entry: Entry): Entry {
    const kept = this.narrowingsOf(entry.seq).sort((a, b) => a.start - b.start);
    if (entry.body.kind !== "result" || kept.length === 0) return entry;
    const { images: _, text, ...rest } = entry.body;
    let shown = 0;
    const parts = kept.flatMap(({ start, end }) => {
      const part = text.slice(Math.max(start, shown), end);
      shown = Math.max(shown, end);
      return part || [];
    });
    const note = `[You narrowed this: ${oneLine(kept[0]?.reason ?? "", 200)}. The whole is at recall address ${addressOf(entry)}.]`;
    return { ...entry, body: { ...rest, text: `${note}\n${parts.join("\n[…]\n")}` } };
  }

  /** They follow their step as notes, since a provider may have signed the reply itself. */
  correctionsTo(entries: Entry[]): Prompt[] {
    return entries.flatMap((entry) =>
      (this.inForce.get(entry.seq) ?? []).flatMap((revision): Prompt[] => {
        if (revision.kind !== "correct") return [];
        const body = `You later corrected ${quote(revision.quote)}: ${revision.text}`;
        return [{ kind: "prompt", text: envelope("correction", { of: addressOf(entry) }, body) }];
      }),
    );
  }

  private narrowingsOf(seq: number): Narrowing[] {
    return (this.inForce.get(seq) ?? []).filter((revision) => revision.kind === "narrow");
  }

  private enforce(revision: Revision, atSeq: number): void {
    this.inForce.getOrInsert(revision.seq, []).push(revision);
    if (revision.kind === "narrow") this.lengths.set(revision.seq, keptChars(this.narrowingsOf(revision.seq)));
    this.changedSeq = atSeq;
  }

  /** The earliest entry from which narrowing saves more, over the steps to come, than caching the rest again costs. */
  private worthwhileFrom(): number {
    if (this.pending.length === 0) return Infinity;
    // More of a result that is narrowed already is wanted now, whatever that costs.
    const widened = this.pending.filter(({ seq }) => this.narrowingsOf(seq).length > 0).map(({ seq }) => seq);
    const bySeq = Map.groupBy(this.pending, ({ seq }) => seq);
    const stepsLeft = Math.max(STEPS_LEFT_MIN, this.steps);
    let [earliest, dropped, resent] = [Infinity, 0, 0];
    for (const [seq, length] of [...this.lengths].reverse()) {
      const narrowings = bySeq.get(seq);
      const kept = narrowings ? Math.min(length, keptChars(narrowings)) : length;
      dropped += length - kept;
      resent += kept;
      if (narrowings && dropped * PRICE.cached * stepsLeft > resent * (PRICE.written - PRICE.cached)) earliest = seq;
    }
    return Math.min(earliest, ...widened);
  }
}

function keptChars(narrowings: Narrowing[]): number {
  return narrowings.reduce((sum, { start, end }) => sum + end - start, 0);
}

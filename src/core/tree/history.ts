// An agent's history is its transcript, after that of the agent that it was forked from, if any.
import type { Part } from "../../base/message.ts";
import type { Tables } from "../store/tables.ts";
import type { Entry } from "../store/transcripts.ts";
import { describeOutcome, renderMail } from "./envelope.ts";

export function forkOf(tables: Tables, agentId: string) {
  const first = tables.transcripts.after(agentId, 0, 1)[0]?.body;
  return first?.kind === "fork" ? first : undefined;
}

export function historyBetween(tables: Tables, agentId: string, fromSeq: number, throughSeq: number): Entry[] {
  const own = tables.transcripts.between(agentId, fromSeq, throughSeq);
  const fork = own[0]?.seq === fromSeq ? undefined : forkOf(tables, agentId);
  if (!fork) return own;
  return [...historyBetween(tables, fork.agentId, fromSeq, Math.min(throughSeq, fork.throughSeq)), ...own];
}

export function lastCompaction(tables: Tables, agentId: string, throughSeq: number): Entry | undefined {
  const own = tables.transcripts.lastCompaction(agentId, throughSeq);
  const fork = own ? undefined : forkOf(tables, agentId);
  return fork ? lastCompaction(tables, fork.agentId, Math.min(throughSeq, fork.throughSeq)) : own;
}

export function addressOf({ agentId, seq }: Pick<Entry, "agentId" | "seq">): string {
  return `${agentId}#${seq}`;
}

/** The whole of an entry as text. For a tool's result, exactly what the tool gave. */
export function entryText({ body }: Entry): string {
  switch (body.kind) {
    case "result":
    case "log":
    case "partial":
      return body.text;
    case "reply":
      return body.parts.flatMap(partText).join("\n");
    case "mail":
      return renderMail(body.mail);
    case "end":
      return describeOutcome(body.outcome);
    case "compaction":
      return body.summary;
    case "fork":
      return `Forked from ${addressOf({ agentId: body.agentId, seq: body.throughSeq })}.`;
  }
}

function partText(part: Part): string[] {
  if (part.kind === "reasoning") return [];
  return [part.kind === "text" ? part.text : `${part.name} ${JSON.stringify(part.input)}`];
}

import { agentStartedBy } from "../base/calls.ts";
import type { Part } from "../base/message.ts";
import type { Tables } from "../core/store/tables.ts";
import type { Entry } from "../core/store/transcripts.ts";

/** The strings in a call's input. As JSON, an escaped line break would join the next word. */
function valuesIn(input: unknown): string[] {
  return typeof input === "object" && input !== null ? Object.values(input).flatMap(valuesIn) : [String(input)];
}

function textsOf(part: Part): string[] {
  if (part.kind === "call") return [part.name, ...valuesIn(part.input)];
  return part.kind === "text" ? [part.text] : [];
}

/** What can be found in an entry: what a person is shown of it, less what repeats another entry. */
export function searchedText(tables: Tables, { agentId, body }: Entry): string {
  switch (body.kind) {
    case "reply":
      return body.parts.flatMap(textsOf).join("\n");
    case "result":
      // In place of the receipt for a new child, a person sees the child.
      return agentStartedBy(body) ? "" : Bun.stripANSI(body.text);
    case "log":
    case "partial":
      return body.text;
    case "mail": {
      const { mail } = body;
      // An outcome is found in the transcript of the agent that gave it.
      return mail.kind === "outcome" || (mail.kind === "notice" && mail.introduction) ? "" : mail.text;
    }
    case "end": {
      const { cause, text, facts } = body.outcome;
      // A model's answer and its report are in its replies. A script's value is only here.
      const { converses } = tables.traitsOf(tables.agents.get(agentId));
      return [cause, !converses && text, ...(facts.notes ?? [])].filter(Boolean).join("\n");
    }
    case "compaction":
      return body.summary;
    case "fork":
      return "";
  }
}

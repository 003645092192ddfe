// A tree as one document.

import { formatDuration, formatUsage } from "../../base/format.ts";
import { fenced, plural, printable } from "../../base/text.ts";
import type { AgentView, Calls, EntryView, Outcome } from "../../client/api.ts";
import { badgeOf, nameOf } from "./labels.ts";
import { type Row, Rows } from "./transcript.ts";

export interface ExportedAgent {
  agent: AgentView;
  outcome: Outcome | null;
  entries: EntryView[];
}

/** The agent and all below it, parents first. */
export async function exportAgents(calls: Calls, target: string): Promise<ExportedAgent[]> {
  const agents: ExportedAgent[] = [];
  for await (const event of calls.stream("export", { target })) {
    if ("agent" in event) agents.push({ ...event, entries: [] });
    else agents.at(-1)?.entries.push(event.entry);
  }
  return agents;
}

/** Safe to print. Each message is quoted or fenced, so that none can pass for a heading or swallow what follows it. */
export function toMarkdown(agents: ExportedAgent[]): string {
  const blocks = agents.flatMap(({ agent, entries }, index) => {
    const { id, parent, type, model, busyMs, usage } = agent;
    const rows = new Rows();
    rows.add(entries);
    const facts = [id, parent && `child of ${parent}`, type, model, badgeOf(agent).label, formatDuration(busyMs)];
    return [
      `${index === 0 ? "#" : "##"} ${escaped(nameOf(agent))}`,
      escaped([...facts, formatUsage(usage)].filter(Boolean).join(" · ")),
      ...rows.rows.flatMap(blocksOf),
    ];
  });
  return printable(`${blocks.filter(Boolean).join("\n\n")}\n`);
}

function blocksOf(row: Row): string[] {
  switch (row.kind) {
    case "user":
      return [heading(row.images ? `User, with ${plural(row.images.length, "image")}` : "User"), quoted(row.text)];
    case "text":
      return [heading("Agent"), quoted(row.text)];
    case "reasoning":
      return [heading("Reasoning"), quoted(row.text)];
    case "delegation":
      return [heading(`Started ${row.agentId}`)];
    case "call": {
      const { summary, call, result } = row;
      const input = codeBlock(JSON.stringify(call.input ?? {}, null, 2), "json");
      if (!result) return [heading(`${summary} (no result yet)`), input];
      const output = result.diff ? codeBlock(result.diff, "diff") : codeBlock(result.text);
      return [heading(result.isError ? `${summary} (failed)` : summary), input, output];
    }
    case "status": {
      const facts = row.facts?.map((fact) => `- ${escaped(fact)}`) ?? [];
      return [
        heading(row.heading),
        quoted(row.cause ?? ""),
        (row.literal ? codeBlock : quoted)(row.text),
        facts.join("\n"),
      ];
    }
  }
}

function escaped(text: string): string {
  return text.replace(/\s+/g, " ").replace(/[\\`*_[\]<&]/g, "\\$&");
}

function heading(text: string): string {
  return `**${escaped(text.trim())}**`;
}

function quoted(text: string): string {
  return text.trim() && text.trimEnd().replace(/^/gm, "> ");
}

function codeBlock(text: string, language = ""): string {
  return text.trim() && fenced(text.trimEnd(), language);
}

// A transcript as rows for a person. Text in a row is raw: each front makes it safe for its own medium.
import { agentStartedBy, summarizeCall } from "../../base/calls.ts";
import { describeCallCounts, describeCommandsRun, describeNoFiles } from "../../base/commands-run.ts";
import { formatDuration, formatUsage } from "../../base/format.ts";
import type { Call, Image, Result } from "../../base/message.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { EntryView, Facts, Mail, Outcome, UnreadView } from "../../client/api.ts";
import { nameOf, type Tone } from "./labels.ts";

/** Mail, an outcome or a notice: all that is neither the user's words nor the agent's own. */
export interface Status {
  kind: "status";
  heading: string;
  tone: Tone;
  /** Markdown. In an outcome, the agent's claim. */
  text: string;
  /** The text is a program's and not Markdown, so its lines and spaces must be kept. */
  literal?: true;
  /** Why it failed or stopped, in Coppice's words. */
  cause?: string;
  /** What Coppice saw, to stand beside the claim. */
  facts?: string[];
  /** The agent that it comes from. */
  agentId?: string;
  /** The output of a command that the user ran. */
  byUser?: true;
  /** Housekeeping, which a front may fold to its heading. */
  minor?: true;
}

export type RowBody =
  | { kind: "user"; text: string; images?: Image[] }
  /** If `cutOff`, the reply was never finished, and the agent's model does not remember it. */
  | { kind: "text" | "reasoning"; text: string; cutOff?: boolean }
  /** `result` is missing while the call is open. If it is `clipped`, the `entry` operation has the whole at `resultSeq`. */
  | { kind: "call"; call: Call; summary: string; result?: Result; resultSeq?: number; clipped?: true }
  /** A call that started an agent. Its state is that agent's own, never the call's. */
  | { kind: "delegation"; call: Call; agentId: string; resultSeq: number }
  | Status;

export type Row = RowBody & { key: string; seq: number; at: number };

export const CUT_OFF = "Cut off here.";

/** Whether escapes in a tool's result are colours. In a file they are its content, and must be seen. */
export function isTerminalOutput(tool: string): boolean {
  return !/^(read|grep|recall)$/i.test(tool);
}

export type UnreadRow = RowBody & { key: string };

export function unreadRows(unread: UnreadView[]): UnreadRow[] {
  return unread.map(({ id, mail }) => ({ ...rowOfMail(mail), key: `unread ${id}` }));
}

/** Indents a workflow's value. Any other text, and JSON that parsing would alter, is left as it is. */
export function indentJson(text: string): string {
  try {
    const value: unknown = JSON.parse(text);
    return JSON.stringify(value) === text ? JSON.stringify(value, null, 2) : text;
  } catch {
    // A script that returns a string gives it bare.
    return text;
  }
}

/** Rows that grow with the entries added. A row that changes is replaced, so a front can cache by identity. */
export class Rows {
  readonly rows: Row[] = [];
  private readonly open = new Map<string, number>();
  private hasReplied = false;

  /** Returns the rows that are new or have changed. */
  add(entries: EntryView[]): Row[] {
    return entries.flatMap((entry) =>
      entry.body.kind === "result" ? this.finish(entry, entry.body) : this.append(entry),
    );
  }

  private append({ body, seq, at }: EntryView): Row[] {
    this.hasReplied ||= body.kind === "reply";
    const bodies = body.kind === "end" ? bodiesOfEnd(body.outcome, this.hasReplied) : bodiesOf(body);
    return bodies.map((each, index) => {
      const row = { ...each, key: `${seq}.${index}`, seq, at };
      if (row.kind === "call") this.open.set(row.call.id, this.rows.length);
      this.rows.push(row);
      return row;
    });
  }

  /** A result whose call is on a page that is not loaded has no row. */
  private finish({ seq: resultSeq, clipped }: EntryView, result: Result): Row[] {
    const index = this.open.get(result.callId) ?? -1;
    const row = this.rows[index];
    if (row?.kind !== "call") return [];
    this.open.delete(result.callId);
    const { key, seq, at, call } = row;
    const starts = agentStartedBy(result);
    const finished: Row = starts
      ? { kind: "delegation", key, seq, at, call, agentId: starts, resultSeq }
      : { ...row, result, resultSeq, clipped };
    this.rows[index] = finished;
    return [finished];
  }
}

/** A model's plain answer is in the row above already. A script gives no replies, so its value is shown here. */
function bodiesOfEnd(outcome: Outcome, hasReplied: boolean): RowBody[] {
  const { status, report, facts, text } = outcome;
  const isValue = !hasReplied && status === "completed" && text !== "";
  const value: RowBody[] = isValue
    ? [{ kind: "status", heading: "Result", tone: "good", text: indentJson(text), literal: true }]
    : [];
  if (status === "completed" && !report && !facts.check && !facts.notes?.length) return value;
  return [...value, statusOfOutcome("", { ...outcome, text: "" })];
}

function rowOfLog(text: string, tone: Status["tone"]): Status {
  const [first = "", ...rest] = text.trimEnd().split(/\r?\n/);
  const isHeading = first.trim() !== "" && oneLine(first, 200) === first;
  const [heading, body] = isHeading ? [first, rest.join("\n")] : ["Log", text.trimEnd()];
  return { kind: "status", heading, tone, text: body, literal: true };
}

function bodiesOf(body: Exclude<EntryView["body"], { kind: "end" }>): RowBody[] {
  switch (body.kind) {
    case "reply":
      return body.parts.flatMap((part): RowBody[] => {
        if (part.kind === "call") return [{ kind: "call", call: part, summary: summarizeCall(part, 160) }];
        return part.text.trim() ? [{ kind: part.kind, text: part.text }] : [];
      });
    case "mail":
      return body.mail.kind === "notice" && body.mail.introduction ? [] : [rowOfMail(body.mail)];
    case "partial":
      return (["reasoning", "text"] as const).flatMap((kind) =>
        body[kind].trim() ? { kind, text: body[kind], cutOff: true } : [],
      );
    case "compaction":
      return [
        {
          kind: "status",
          heading: `Compacted entries 1 to ${body.tailSeq - 1}`,
          tone: "plain",
          text: body.summary,
          minor: true,
        },
      ];
    case "fork":
      return [
        { kind: "status", heading: `Forked from ${body.agentId}`, tone: "plain", text: "", agentId: body.agentId },
      ];
    case "log":
      return [rowOfLog(body.text, body.isWarning ? "attention" : "plain")];
    case "result":
      return [];
  }
}

function rowOfMail(mail: Mail): RowBody {
  const status = { kind: "status", tone: "plain" } as const;
  switch (mail.kind) {
    case "user":
      return mail;
    case "brief":
      return { ...status, heading: `Brief from ${nameOf(mail.from)}`, text: mail.text, agentId: mail.from.id };
    case "message":
      return { ...status, heading: `Message from ${nameOf(mail.from)}`, text: mail.text, agentId: mail.from.id };
    case "outcome":
      return { ...statusOfOutcome(`${nameOf(mail.from)}: `, mail.outcome), agentId: mail.from.id };
    case "command": {
      const { command, exitCode, text } = mail;
      const ending = exitCode === null ? " (ended early)" : ` (exit code ${exitCode})`;
      const heading = `You ran ${oneLine(command, 200)}${exitCode === 0 ? "" : ending}`;
      return {
        ...status,
        heading,
        tone: exitCode === 0 ? "good" : "bad",
        text: text || "(no output)",
        literal: true,
        byUser: true,
      };
    }
    case "job":
      return { ...status, heading: `Background command ${mail.jobId} ended`, text: mail.text, literal: true };
    case "notice":
      return {
        ...status,
        heading: mail.instructions
          ? `Instructions from ${oneLine(mail.instructions)}`
          : `Notice: ${oneLine(mail.text, 100)}`,
        text: mail.text,
        minor: true,
      };
  }
}

function statusOfOutcome(prefix: string, { status, verdict, report, cause, text, facts }: Outcome): Status {
  const overruled = report && verdict !== report.verdict ? ` (it claimed ${report.verdict})` : "";
  const label = status === "completed" ? `${verdict ?? "finished, no report"}${overruled}` : status;
  const good = verdict?.startsWith("PASS") ? "good" : verdict === "INCONCLUSIVE" ? "attention" : "plain";
  const result = report?.result === undefined ? "" : `Result: ${JSON.stringify(report.result)}`;
  return {
    kind: "status",
    heading: prefix + label,
    tone: status === "failed" || verdict === "FAIL" ? "bad" : good,
    cause,
    text: [text, report?.summary, report?.evidence && `Evidence: ${report.evidence}`, result]
      .filter(Boolean)
      .join("\n\n"),
    facts: linesOfFacts(status, facts),
  };
}

function linesOfFacts(status: Outcome["status"], facts: Facts): string[] {
  const { lastCommands = [], files, usage, pricedUsd, busyMs, check, denied = [], notes = [] } = facts;
  const noFiles = describeNoFiles({ status, facts }).replace("no", "No");
  return [
    [...describeCallCounts(facts), formatDuration(busyMs), formatUsage(usage, pricedUsd)].join(" · "),
    files.length > 0 ? `Changed ${plural(files.length, "file")}: ${oneLine(files.join(", "), 400)}` : noFiles,
    ...describeCommandsRun(lastCommands, (command) => `"${command}"`),
    ...(check ? [`Check ${check.passed ? "passed" : "failed"}: ${oneLine(check.command, 200)}`] : []),
    ...denied.map(({ call }) => `Denied: ${call}`),
    ...notes,
  ];
}

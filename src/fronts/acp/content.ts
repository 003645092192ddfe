// Calls, diffs and plans in the protocol's shapes.

import { resolve } from "node:path";
import type { PlanEntry, ToolCall, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import { z } from "zod";
import type { Call, Result } from "../../base/message.ts";
import { hunksOf, type PatchLine, parsePatch } from "../../base/patch.ts";
import { isRecord } from "../../base/record.ts";
import { fenced, printable } from "../../base/text.ts";
import { isTerminalOutput, type Status } from "../view/transcript.ts";

const KINDS = new Map<string, ToolKind>([
  ["read", "read"],
  ["recall", "read"],
  ["skill", "read"],
  ["write", "edit"],
  ["edit", "edit"],
  ["apply_patch", "edit"],
  ["agent_merge", "edit"],
  ["glob", "search"],
  ["grep", "search"],
  ["bash", "execute"],
  ["webfetch", "fetch"],
  ["todo", "think"],
]);

export function kindOf(tool: string): ToolKind {
  return KINDS.get(tool) ?? "other";
}

export function markdown(text: string): ToolCallContent[] {
  return text.trim() ? [{ type: "content", content: { type: "text", text: printable(text) } }] : [];
}

/** Editors draw text as Markdown. */
export function literal(text: string): ToolCallContent[] {
  return text.trim() ? markdown(fenced(text)) : [];
}

/** One diff for each hunk, since the protocol takes two texts and the record keeps only the lines near a change. */
export function diffsOf(patch: string, folder: string): ToolCallContent[] {
  return parsePatch(patch).flatMap((file) =>
    hunksOf(file).map((hunk) => {
      const without = (kind: PatchLine["kind"]) =>
        hunk.flatMap((line) => (line.kind === kind ? [] : `${line.text}\n`)).join("");
      return {
        type: "diff",
        path: resolve(folder, file.path),
        oldText: without("added") || null,
        newText: without("removed"),
      };
    }),
  );
}

export function contentOfResult({ tool, text, diff, isError }: Result, folder: string): ToolCallContent[] {
  const diffs = diffsOf(diff ?? "", folder);
  if (kindOf(tool) === "edit" && diffs.length > 0 && !isError && tool !== "agent_merge") return diffs;
  return [...literal(isTerminalOutput(tool) ? Bun.stripANSI(text) : text), ...diffs];
}

export function contentOfStatus(status: Status): ToolCallContent[] {
  const text = status.literal ? literal(status.text) : markdown(status.text);
  return [...literal(status.cause ?? ""), ...text, ...literal(status.facts?.join("\n") ?? "")];
}

/** The file that an editor opens to follow a call. */
export function locationsOf({ name, input }: Call, folder: string): ToolCall["locations"] {
  const isAboutFile = ["read", "edit"].includes(kindOf(name));
  return isAboutFile && isRecord(input) && typeof input.path === "string"
    ? [{ path: resolve(folder, input.path) }]
    : [];
}

const checklist = z.object({
  items: z.array(z.object({ text: z.string(), status: z.enum(["pending", "in_progress", "completed"]) })),
});

export function planOf({ name, input }: Call): PlanEntry[] | undefined {
  const items = name === "todo" ? checklist.safeParse(input).data?.items : undefined;
  return items?.map(({ text, status }) => ({ content: printable(text), status, priority: "medium" }));
}

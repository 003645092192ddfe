// Our calls and results under the names, and in the shapes, that hooks were written for.

import { relative, resolve } from "node:path";
import { z } from "zod";
import type { Hook } from "../base/hook.ts";
import type { Call } from "../base/message.ts";
import { isRecord } from "../base/record.ts";
import { asClaudeCode } from "../base/tool-habits.ts";
import { expandHome } from "../config/lookup.ts";
import type { Output, ToolContext } from "../core/calls/tool.ts";
import { directoryAsSeen, inOwnFiles } from "../permissions/paths.ts";
import { type FilePatch, parsePatch } from "../tools/patch/parse.ts";
import { pathAsSeen } from "./location.ts";

type Fields = Record<string, unknown>;

/** A call, or one thing that it does, as a hook is shown it. */
export interface ToolUse {
  name: string;
  /** Other names that a matcher may have for it. */
  aliases: string[];
  input: Fields;
  /** It stands for the whole call, so a new input for it is a new input for the call. */
  isWhole: boolean;
}

const CLAUDE_TYPES = new Map(Object.entries({ general: "general-purpose", explore: "Explore", plan: "Plan" }));

export function claudeTypeName(type: string): string {
  return CLAUDE_TYPES.get(type) ?? type;
}

export function usesOf(call: Call, hook: Hook, { scope, env }: Pick<ToolContext, "scope" | "env">): ToolUse[] {
  const { dialect } = hook;
  const input = isRecord(call.input) ? call.input : {};
  const absolute = (path: string, folder = "") =>
    pathAsSeen(inOwnFiles(resolve(directoryAsSeen(scope), folder, expandHome(path, env)), scope), hook, scope);
  if (call.name === "apply_patch") {
    const patch = String(input.input);
    if (dialect === "codex") return [codexPatch(patch)];
    return parsePatch(patch).flatMap((file) => editsOf(file, (path) => absolute(path, String(input.workdir ?? ""))));
  }
  const path = typeof input.path === "string" ? absolute(input.path) : undefined;
  if (dialect === "codex" && path && (call.name === "write" || call.name === "edit")) {
    return [codexPatch(patchOf(relative(absolute("."), path), call.name, input))];
  }
  if (call.name === "edit" && input.more !== undefined) {
    // Each is shown as an Edit, or a hook that reads only `new_string` would miss the rest.
    return replacementsOf(input).map(({ old, new: text, all }) =>
      part("Edit", { file_path: path, old_string: old, new_string: text, replace_all: all }, ["MultiEdit"]),
    );
  }
  const theirs = asClaudeCode(call.name, path ? { ...input, path } : input);
  const use = { name: theirs.name, aliases: [], input: isRecord(theirs.input) ? theirs.input : {}, isWhole: true };
  if (call.name !== "agent") return [use];
  const spawn = { ...use.input, subagent_type: claudeTypeName(String(input.type ?? "general")) };
  // A child's check is a command that its parent has run.
  const checks = typeof input.check === "string" ? [part("Bash", { command: input.check })] : [];
  return [{ ...use, aliases: ["Task", "spawn_agent"], input: spawn }, ...checks];
}

function part(name: string, input: Fields, aliases: string[] = []): ToolUse {
  return { name, aliases, input, isWhole: false };
}

function replacementsOf({ more, ...first }: Fields): Fields[] {
  return [first, ...(Array.isArray(more) ? more.filter(isRecord) : [])];
}

/** Codex changes every file through this one tool. */
function codexPatch(command: string): ToolUse {
  return part("apply_patch", { command }, ["Edit", "Write"]);
}

function patchOf(path: string, tool: "write" | "edit", input: Fields): string {
  const marked = (mark: string, text: unknown) =>
    String(text ?? "")
      .replace(/\n$/, "")
      .split("\n")
      .map((line) => mark + line);
  const hunkOf = (each: Fields) => ["@@", ...marked("-", each.old), ...marked("+", each.new)];
  const body =
    tool === "write"
      ? [`*** Add File: ${path}`, ...marked("+", input.content)]
      : [`*** Update File: ${path}`, ...replacementsOf(input).flatMap(hunkOf)];
  return ["*** Begin Patch", ...body, "*** End Patch"].join("\n");
}

/** Claude Code has no patches, so its hooks see one call for each file that a patch touches. */
function editsOf(file: FilePatch, absolute: (path: string) => string): ToolUse[] {
  if (file.kind === "add") return [part("Write", { file_path: absolute(file.path), content: file.content })];
  const lines = file.kind === "update" ? file.hunks.flatMap((hunk) => hunk.lines) : [];
  const without = (left: string) => lines.flatMap(({ mark, text }) => (mark === left ? [] : text)).join("\n");
  const paths = file.kind === "update" && file.moveTo ? [file.path, file.moveTo] : [file.path];
  return paths.map((path) =>
    part("Edit", { file_path: absolute(path), old_string: without("+"), new_string: without("-") }),
  );
}

export function responseOf({ name, input }: ToolUse, dialect: Hook["dialect"], { text }: Output): unknown {
  if (dialect === "codex") return text;
  const { file_path: filePath } = input;
  if (name === "Bash") return { stdout: text, stderr: "", interrupted: false };
  if (name === "Read") return { type: "text", file: { filePath, content: text } };
  if (name === "Write") return { filePath, content: input.content };
  if (name === "Edit") return { filePath, oldString: input.old_string, newString: input.new_string };
  const content = [{ type: "text", text }];
  return name.startsWith("mcp__") ? content : { content };
}

const blocks = z.array(z.object({ text: z.string() })).transform((all) => all.map(({ text }) => text).join("\n"));
const responseText = z.union([
  z.string(),
  blocks,
  z.object({ content: blocks }).transform(({ content }) => content),
  z.object({ file: z.object({ content: z.string() }) }).transform(({ file }) => file.content),
  z
    .object({ stdout: z.string(), stderr: z.string().optional() })
    .transform(({ stdout, stderr }) => [stdout, stderr].filter(Boolean).join("\n")),
]);

/** The way back from `responseOf`. */
export function textOfResponse(response: unknown): string {
  return responseText.safeParse(response).data ?? JSON.stringify(response);
}

// A worker's tool call in Coppice's terms. ACP fixes only its kind, paths and content; the rest is each maker's own.

import { relative, resolve } from "node:path";
import type { ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import { z } from "zod";
import { diffOf } from "../../base/diff.ts";
import type { Call, Result } from "../../base/message.ts";
import { isRecord } from "../../base/record.ts";
import { oneLine } from "../../base/text.ts";
import type { Fields } from "../../config/json.ts";
import type { Workspace } from "../../core/store/workspace.ts";
import { SERVER_NAME } from "./vendors.ts";

const NAMES: Partial<Record<ToolKind, string>> = {
  read: "read",
  search: "grep",
  edit: "edit",
  delete: "edit",
  move: "edit",
  execute: "bash",
  fetch: "webfetch",
};

const PRINTED_CHARS_MAX = 1_000_000;
const PATH_KEYS = ["path", "filePath", "file_path", "notebook_path"];
const OUR_TOOL = new RegExp(`^(?:mcp__${SERVER_NAME}__|${SERVER_NAME}_)(agent(?:_[a-z]+)?|question|recall|workflow)$`);

const maybeText = z.string().optional().catch(undefined);
const maybeNumber = z.number().optional().catch(undefined);
const mcpCall = z.object({ server: maybeText, server_name: maybeText, tool: maybeText, tool_name: maybeText });
const geminiMeta = z.object({ "gemini-cli": z.object({ mcp: mcpCall }) });
const exitStatus = z.object({
  exit_code: maybeNumber,
  metadata: z.object({ exit: maybeNumber }).optional().catch(undefined),
});
const mcpOutput = z.object({ result: z.object({ content: z.array(z.object({ text: maybeText }).catch({})) }) });

/** All that a worker has said of one call so far. */
export class WorkerCall {
  kind: ToolKind = "other";
  status: ToolCallUpdate["status"] = "pending";
  /** The first title is the tool's name more often than a later one. */
  private label = "";
  /** Its maker has marked it as a call to an MCP server, whatever its kind. */
  private isMcp = false;
  private title = "";
  private input: Fields = {};
  private output: unknown;
  private printed = "";
  private exitCode: number | undefined;
  private locations: string[] = [];
  private content: NonNullable<ToolCallUpdate["content"]> = [];
  private diffs: { path: string; oldText?: string | null; newText: string }[] = [];

  constructor(
    readonly id: string,
    private readonly workspace: Workspace,
  ) {}

  /** Input and paths add up, so that a later, thinner account cannot hide part of a call from the rules. */
  absorb({ kind, status, name, title, rawInput, rawOutput, locations, content, _meta }: ToolCallUpdate): void {
    this.kind = kind ?? this.kind;
    this.status = status ?? this.status;
    this.label ||= name ?? title ?? "";
    this.title = title ?? this.title;
    if (isRecord(rawInput)) this.input = { ...this.input, ...rawInput };
    this.output = rawOutput ?? this.output;
    const mcp = _meta?.is_mcp_tool_call
      ? mcpCall.catch({}).parse(rawInput)
      : geminiMeta.safeParse(_meta).data?.["gemini-cli"].mcp;
    if (mcp) this.label = `mcp__${mcp.server ?? mcp.server_name}__${mcp.tool ?? mcp.tool_name}`;
    this.isMcp ||= Boolean(mcp);
    // Codex sends a command's output and exit code here.
    const { terminal_output_delta: delta, terminal_exit: exit } = _meta ?? {};
    if (isRecord(delta)) this.printed = (this.printed + (stringField(delta, "data") ?? "")).slice(-PRINTED_CHARS_MAX);
    const ended = exitStatus.safeParse(exit ?? rawOutput).data;
    this.exitCode = ended?.exit_code ?? ended?.metadata?.exit ?? this.exitCode;
    this.locations = [...new Set([...this.locations, ...(locations ?? []).map(({ path }) => path)])];
    this.content = content ?? this.content;
    const diffs = this.content.filter((part) => part.type === "diff");
    if (diffs.length > 0 && this.diffs.length === 0) this.diffs = diffs;
  }

  /** The tool of Coppice's that it calls. That is judged when it arrives over MCP. */
  get ourTool(): string | undefined {
    return this.counterpart ? undefined : OUR_TOOL.exec(this.label)?.[1];
  }

  /** The native tool that does the same, if one does. */
  get counterpart(): string | undefined {
    return this.isMcp ? undefined : NAMES[this.kind];
  }

  get name(): string {
    return this.ourTool ?? this.counterpart ?? (oneLine(this.label, 120) || this.kind);
  }

  get paths(): string[] {
    const named = PATH_KEYS.flatMap((key) => stringField(this.input, key) ?? []);
    const all = [...this.locations, ...this.diffs.map(({ path }) => path), ...named];
    return [...new Set(all.map((path) => resolve(this.workspace.directory, path)))];
  }

  /** With a `cd` in front if it runs elsewhere. Where a maker gives no command, its title is the nearest thing. */
  get command(): string {
    const { command } = this.input;
    const words = Array.isArray(command) ? command.map((each) => Bun.$.escape(String(each))).join(" ") : undefined;
    const line = words ?? stringField(this.input, "command") ?? this.title;
    const { directory } = this.workspace;
    const at = resolve(directory, stringField(this.input, "workdir") ?? stringField(this.input, "cwd") ?? ".");
    return at === directory ? line : `cd ${Bun.$.escape(at)} && ${line}`;
  }

  /** The skill that it loads, if it is OpenCode's call for that. */
  get skill(): string | undefined {
    return this.name === "skill" ? (stringField(this.input, "name") ?? stringField(this.input, "id")) : undefined;
  }

  get url(): string {
    return stringField(this.input, "url") ?? "*";
  }

  /** What it changed, relative to the workspace. */
  get edits(): string[] {
    if (this.counterpart !== "edit" || this.status !== "completed") return [];
    return this.paths.map((path) => relative(this.workspace.root, path));
  }

  toCall(): Call {
    const [path] = this.counterpart === "bash" ? [] : this.paths;
    const subject = path ? { path: relative(this.workspace.directory, path) || "." } : {};
    const given = this.isMcp && isRecord(this.input.arguments) ? this.input.arguments : this.input;
    const input = this.counterpart === "bash" ? { command: this.command } : { ...given, ...subject };
    return { kind: "call", id: this.id, name: this.name, input };
  }

  async toResult(): Promise<Result> {
    const texts = this.content.flatMap((part) =>
      part.type === "content" && part.content.type === "text" ? part.content.text : [],
    );
    const text = texts.length > 0 ? texts.join("\n") : this.printed || rawText(this.output);
    const isError = this.status === "failed";
    const result: Result = { kind: "result", callId: this.id, tool: this.name, text };
    if (isError) result.isError = true;
    else if (this.diffs.length > 0) result.diff = await this.diff();
    if (this.counterpart === "bash") result.exitCode = this.exitCode ?? Number(isError);
    return result;
  }

  /** For a person who is asked. */
  async preview(): Promise<string> {
    if (this.counterpart === "bash") return this.command;
    return (await this.diff()) || `${this.title}\n${JSON.stringify(this.input, null, 2)}`;
  }

  private async diff(): Promise<string> {
    const { directory } = this.workspace;
    const diffs = this.diffs.map(({ path, oldText, newText }) =>
      diffOf(relative(directory, resolve(directory, path)), oldText ?? "", newText),
    );
    return (await Promise.all(diffs)).join("");
  }
}

/** An MCP tool's text, if that is what it holds. */
function rawText(output: unknown): string {
  const content = mcpOutput.safeParse(output).data?.result.content;
  if (content) return content.map(({ text = "" }) => text).join("\n");
  return typeof output === "string" ? output : (JSON.stringify(output) ?? "");
}

function stringField(fields: Fields, key: string): string | undefined {
  const value = fields[key];
  return typeof value === "string" && value ? value : undefined;
}

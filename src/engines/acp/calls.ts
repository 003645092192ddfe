// A worker's tool call in Coppice's terms. ACP fixes only its kind, paths and content; the rest is each maker's own.
import { relative, resolve } from "node:path";
import type { ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk";
import type { Call, Result } from "../../base/message.ts";
import { oneLine } from "../../base/text.ts";
import { type Fields, isFields } from "../../config/json.ts";
import type { Workspace } from "../../store/workspaces.ts";
import { diffOf } from "../../tools/change.ts";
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

const PATH_KEYS = ["path", "filePath", "filepath", "file_path", "notebook_path", "movePath"];
const OUR_TOOL = "(agent(?:_[a-z]+)?|recall|workflow)";
const OUR_TITLES = [
  new RegExp(`^(?:mcp__|mcp\\.)?${SERVER_NAME}(?:__|[_./])${OUR_TOOL}$`),
  new RegExp(`^${OUR_TOOL} \\(${SERVER_NAME} MCP Server\\)$`),
];

/** All that a worker has said of one call so far. */
export class WorkerCall {
  kind: ToolKind = "other";
  status: ToolCallUpdate["status"] = "pending";
  /** The first title is the tool's name more often than a later one. */
  private label = "";
  private title = "";
  private input: Fields = {};
  private output: unknown;
  private locations: string[] = [];
  private content: NonNullable<ToolCallUpdate["content"]> = [];
  private diffs: { path: string; oldText?: string | null; newText: string }[] = [];

  constructor(
    readonly id: string,
    private readonly workspace: Workspace,
  ) {}

  /** Input and paths add up, so that a later, thinner account cannot hide part of a call from the rules. */
  absorb({ kind, status, name, title, rawInput, rawOutput, locations, content }: ToolCallUpdate): void {
    this.kind = kind ?? this.kind;
    this.status = status ?? this.status;
    this.label ||= name ?? title ?? "";
    this.title = title ?? this.title;
    if (isFields(rawInput)) this.input = { ...this.input, ...rawInput };
    this.output = rawOutput ?? this.output;
    this.locations = [...new Set([...this.locations, ...(locations ?? []).map(({ path }) => path)])];
    this.content = content ?? this.content;
    const diffs = this.content.filter((part) => part.type === "diff");
    if (diffs.length > 0 && this.diffs.length === 0) this.diffs = diffs;
  }

  /** The tool of Coppice's that it calls. That is judged when it arrives over MCP. */
  get ourTool(): string | undefined {
    // The title of a command is the model's own text.
    const isMcp = this.kind === "other" || this.input.server === SERVER_NAME;
    if (!isMcp || "command" in this.input) return undefined;
    return OUR_TITLES.map((pattern) => pattern.exec(this.label)?.[1]).find(Boolean);
  }

  /** The native tool that does the same, if one does. */
  get counterpart(): string | undefined {
    return "server" in this.input && !("command" in this.input) ? undefined : NAMES[this.kind];
  }

  get name(): string {
    return this.ourTool ?? this.counterpart ?? (oneLine(this.label, 60) || this.kind);
  }

  get paths(): string[] {
    const files = Array.isArray(this.input.files) ? this.input.files.filter(isFields) : [];
    const named = [this.input, ...files].flatMap((fields) => PATH_KEYS.flatMap((key) => textAt(fields, key) ?? []));
    const all = [...this.locations, ...this.diffs.map(({ path }) => path), ...named];
    return [...new Set(all.map((path) => resolve(this.workspace.directory, path)))];
  }

  /** With a `cd` in front if it runs elsewhere. Where a maker gives no command, its title is the nearest thing. */
  get command(): string {
    const { command } = this.input;
    const words = Array.isArray(command) ? command.map((word) => Bun.$.escape(String(word))).join(" ") : undefined;
    const line = words ?? textAt(this.input, "command") ?? this.title;
    const { directory } = this.workspace;
    const at = resolve(directory, textAt(this.input, "workdir") ?? textAt(this.input, "cwd") ?? ".");
    return at === directory ? line : `cd ${Bun.$.escape(at)} && ${line}`;
  }

  get url(): string {
    return textAt(this.input, "url") ?? "*";
  }

  /** What it changed, relative to the workspace. */
  get edits(): string[] {
    if (this.counterpart !== "edit" || this.status !== "completed") return [];
    return this.paths.map((path) => relative(this.workspace.root, path));
  }

  toCall(): Call {
    const [path] = this.counterpart === "bash" ? [] : this.paths;
    const subject = path ? { path: relative(this.workspace.directory, path) || "." } : {};
    const given = isFields(this.input.arguments) ? this.input.arguments : this.input;
    const input = this.counterpart === "bash" ? { command: this.command } : { ...given, ...subject };
    return { kind: "call", id: this.id, name: this.name, input };
  }

  async toResult(): Promise<Result> {
    const texts = this.content.flatMap((part) =>
      part.type === "content" && part.content.type === "text" ? part.content.text : [],
    );
    const raw = typeof this.output === "string" ? this.output : JSON.stringify(this.output);
    const text = texts.length > 0 ? texts.join("\n") : (raw ?? "");
    const isError = this.status === "failed";
    const result: Result = { kind: "result", callId: this.id, tool: this.name, text };
    if (isError) result.isError = true;
    else if (this.diffs.length > 0) result.diff = await this.diff();
    if (this.counterpart === "bash") {
      const output: Fields = Object(this.output);
      const code = output.exit_code ?? Object(output.metadata).exit;
      result.exitCode = typeof code === "number" ? code : Number(isError);
    }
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

function textAt(fields: Fields, key: string): string | undefined {
  const value = fields[key];
  return typeof value === "string" && value ? value : undefined;
}

// Coppice's table in Codex's config.toml. The text is edited, to keep its comments, and each edit is checked by parsing.
import { z } from "zod";
import { Refusal } from "../../../base/refusal.ts";
import { missingUrlVariables } from "../../../models/keys.ts";

const HEADER = "[mcp_servers.coppice]";
/** Our table or one below it: the blank line before it, and its lines up to the last that is not blank or a comment. */
const TABLE =
  /(?:(?<=\n)\r?\n)?(?<=^|\n|\ufeff)[ \t]*\[\s*mcp_servers\s*\.\s*["']?coppice["']?\s*[\].].*(?:(?:\r?\n[ \t]*(?:#.*)?)*\r?\n[ \t]*[^\s#[].*)*(?:\r?\n)?/g;
const COMMAND = /^([ \t]*command[ \t]*=[ \t]*)(?:"(?:[^"\\]|\\.)*"|'[^']*')/m;
const VARIABLES = /^[ \t]*env_vars[ \t]*=[ \t]*\[/m;

const serverSchema = z.looseObject({
  command: z.string().optional(),
  args: z.array(z.string()).optional(),
  env_vars: z.array(z.unknown()).optional(),
});
const fileSchema = z.looseObject({ mcp_servers: z.looseObject({ coppice: serverSchema.optional() }).optional() });

type Server = z.infer<typeof serverSchema>;

function parse(text: string): { ours: Server | undefined; others: object } {
  try {
    const { mcp_servers: all = {}, ...rest } = fileSchema.parse(Bun.TOML.parse(text));
    const { coppice: ours, ...servers } = all;
    return { ours, others: { ...rest, servers } };
  } catch {
    // The parser's message may quote a key.
    throw new Refusal("bad_settings", "it is not valid TOML; `codex mcp list` says where");
  }
}

/** Of an entry that is there already, only the command and its keys' URLs are set. The rest may be the user's. */
export function addServer(text: string, entry: Server): string {
  const { ours } = parse(text);
  if (ours?.args?.[0] === "mcp") {
    const urls = missingUrlVariables((ours.env_vars ?? []).map(String));
    if (ours.command === entry.command && urls.length === 0) return text;
    const updated = (table: string) =>
      table
        .replace(COMMAND, (_, key) => key + JSON.stringify(entry.command))
        .replace(VARIABLES, (start) => start + urls.map((name) => `"${name}", `).join(""));
    return checked(text, text.replace(TABLE, updated), entry.command);
  }
  const rest = removeServer(text);
  const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
  const values = Object.entries(entry).map(([key, value]) => {
    const items = [value].flat().map((item) => JSON.stringify(item));
    return `${key} = ${Array.isArray(value) ? `[${items.join(", ")}]` : items}`;
  });
  const blankLine = rest.endsWith("\n") ? [""] : ["", ""];
  const gap = rest === "" ? [] : blankLine;
  return checked(text, rest + [...gap, HEADER, ...values, ""].join(lineEnd), entry.command);
}

export function removeServer(text: string): string {
  return parse(text).ours ? checked(text, text.replace(TABLE, ""), undefined) : text;
}

function checked(before: string, after: string, command: string | undefined): string {
  const unusual = new Refusal("bad_settings", `give each MCP server a table of its own, such as ${HEADER}`);
  try {
    const { ours, others } = parse(after);
    if (ours?.command === command && Bun.deepEquals(others, parse(before).others)) return after;
  } catch (cause) {
    unusual.cause = cause;
  }
  throw unusual;
}

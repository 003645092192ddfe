import { z } from "zod";
import { plural } from "../base/text.ts";
import { unlisted } from "../core/calls/spec.ts";
import { type ToolContext, tool } from "../core/calls/tool.ts";
import { type FileRequest, PAGE_CHARS_MAX, type Query, shownPath } from "../host/files.ts";
import { readableIn } from "../permissions/judge.ts";
import { argument, locate, prefixOf, UNREADABLE_NOTE } from "./paths.ts";

/** Most folders are searched in one go. In a larger one, a full page ends the search before all files are judged. */
const FIRST_ROUND_FILES = 2000;
const ROUND_GROWTH = 4;
/** A few milliseconds of work, after which the rest of the daemon has its turn. */
const JUDGED_PER_TURN = 500;

/** Room for each line that `offset` skips. */
const SKIPPED_LINE_CHARS = 600;

const lineCount = z.int().min(0).max(100);
const input = z.strictObject({
  pattern: argument,
  path: argument.optional().describe("File or folder"),
  glob: argument.optional().describe("Only these files, such as *.ts"),
  ignoreCase: z.boolean().optional(),
  context: lineCount.optional().describe("Lines around each match"),
  filesOnly: z.boolean().optional(),
  before: unlisted(lineCount),
  after: unlisted(lineCount),
  count: unlisted(z.boolean()),
  literal: unlisted(z.boolean()),
  multiline: unlisted(z.boolean()),
  onlyMatching: unlisted(z.boolean()),
  perFile: unlisted(z.int().min(0)),
  type: unlisted(argument),
  limit: unlisted(z.int().min(0)),
  offset: unlisted(z.int().min(0).max(10_000)),
});

interface Candidates {
  listed: string;
  /** As the agent names them. */
  files: string[];
  mayRead(file: string): boolean;
  unreadable: boolean;
}

export const grep = tool({
  name: "grep",
  description: "Search file contents with a ripgrep regular expression. Gives path:line:text. Honours .gitignore.",
  input,
  repeatable: true,
  writes: () => false,
  access: async ({ path = "." }, context) => [{ kind: "read", path: (await locate(path, context)).path }],
  async run({ path = ".", glob, type, limit, offset = 0, ...query }, context) {
    const candidates = await candidatesOf(await locate(path, context), { glob: glob || "*", type }, context);
    const found = await search(candidates, { query, pageChars: PAGE_CHARS_MAX + offset * SKIPPED_LINE_CHARS }, context);
    const rest = found.text.split("\n").slice(offset);
    const shown = rest.slice(0, limit || undefined);
    const none = `No ${found.text ? "more " : ""}matches in ${plural(candidates.files.length - found.withheld, "file")}.`;
    const lines = [shown.join("\n") || none];
    if (found.cut || shown.length < rest.length)
      lines.push("[More matches follow. Narrow `pattern`, `path` or `glob`, or set `filesOnly`.]");
    if (found.withheld > 0) {
      lines.push(`[Left out ${plural(found.withheld, "file")} needing permission. Give one as \`path\` to ask.]`);
    }
    if (candidates.unreadable || found.unreadable) lines.push(UNREADABLE_NOTE);
    return { text: lines.join("\n") };
  },
});

async function candidatesOf(
  start: FileRequest,
  filter: { glob: string; type?: string },
  context: ToolContext,
): Promise<Candidates> {
  const [listing, isReadable] = await Promise.all([
    context.host.listFiles({ ...start, ...filter, env: context.env }, context.signal),
    readableIn(start.path, context),
  ]);
  const listed = start.path;
  // A file that the call names has just been judged, and perhaps approved by a person.
  if (listing.kind === "file") return { listed, files: [shownPath(start)], mayRead: () => true, unreadable: false };
  const prefix = prefixOf(start);
  return {
    listed,
    files: listing.files.map((file) => prefix + file),
    mayRead: (file) => isReadable(file.slice(prefix.length)),
    unreadable: listing.unreadable,
  };
}

/** Files are judged before they are searched. A count of withheld matches would give their content away bit by bit. */
async function search(
  { listed, files, mayRead }: Candidates,
  { query, pageChars }: { query: Query; pageChars: number },
  { host, scope, env, signal }: ToolContext,
) {
  const found = { text: "", cut: false, withheld: 0, unreadable: false };

  async function allowedIn(round: string[]): Promise<string[]> {
    const allowed: string[] = [];
    for (let start = 0; start < round.length && !found.cut; start += JUDGED_PER_TURN) {
      if (start > 0) await new Promise(setImmediate);
      allowed.push(...round.slice(start, start + JUDGED_PER_TURN).filter(mayRead));
    }
    return allowed;
  }

  async function searchIn(allowed: string[]): Promise<void> {
    const charsMax = pageChars - found.text.length;
    const request = { listed, directory: scope.directory, files: allowed, query, charsMax, env };
    const matches = await host.search(request, signal);
    found.text += matches.text;
    found.unreadable ||= matches.unreadable;
    found.cut = matches.cut;
  }

  let round = files.slice(0, FIRST_ROUND_FILES);
  let allowed = await allowedIn(round);
  for (let end = FIRST_ROUND_FILES; round.length > 0 && !found.cut; end *= ROUND_GROWTH) {
    found.withheld += round.length - allowed.length;
    round = files.slice(end, end * ROUND_GROWTH);
    // The next round is judged while this one is searched.
    [, allowed] = await Promise.all([searchIn(allowed), allowedIn(round)]);
  }
  return { ...found, text: found.text.replaceAll("\r\n", "\n").replace(/\n$/, "") };
}

import { z } from "zod";
import { plural } from "../base/text.ts";
import { type ToolContext, tool } from "../core/calls/tool.ts";
import { readableIn } from "../permissions/judge.ts";
import { PAGE_CHARS_MAX } from "./page.ts";
import { absolute, argument, existing, explaining, shown } from "./paths.ts";
import { listFiles, matcherOf, ripgrep, UNREADABLE_NOTE } from "./ripgrep.ts";

const LINE_CHARS_MAX = 400;
/** Keeps a command line well under every system's limit. */
const BATCH_CHARS_MAX = 60_000;

const input = z.strictObject({
  pattern: argument,
  path: argument.optional().describe("File or folder"),
  glob: argument.optional().describe("Only these files, such as *.ts"),
  ignoreCase: z.boolean().optional(),
  context: z.int().min(0).max(100).optional().describe("Lines around each match"),
  filesOnly: z.boolean().optional(),
});
type Input = z.infer<typeof input>;

export const grep = tool({
  name: "grep",
  description: "Search file contents with a ripgrep regular expression. Gives path:line:text. Honours .gitignore.",
  input,
  repeatable: true,
  writes: () => false,
  access: ({ path = "." }, context) => [{ kind: "read", path: absolute(path, context) }],
  run(call, context) {
    const path = absolute(call.path ?? ".", context);
    return explaining(path, context, async () => {
      const isFolder = (await existing(path, context)).isDirectory();
      const listing = isFolder
        ? await listFiles(path, matcherOf(call.glob || "*"), context)
        : { files: [shown(path, context)], prefix: "", unreadable: false };
      // A file that the call names has just been judged, and perhaps approved by a person.
      const mayRead = readableIn(path, context);
      const isAllowed = (file: string) => !isFolder || mayRead(file.slice(listing.prefix.length));
      const found = await search(listing.files, isAllowed, call, context);
      const lines = [found.text || `No matches in ${plural(listing.files.length - found.withheld, "file")}.`];
      if (found.cut) lines.push("[More matches follow. Narrow `pattern`, `path` or `glob`, or set `filesOnly`.]");
      if (found.withheld > 0) {
        lines.push(`[Left out ${plural(found.withheld, "file")} needing permission. Give one as \`path\` to ask.]`);
      }
      if (listing.unreadable || found.unreadable) lines.push(UNREADABLE_NOTE);
      return { text: lines.join("\n") };
    });
  },
});

/** Files are judged before they are searched. A count of withheld matches would give their content away bit by bit. */
async function search(files: string[], isAllowed: (file: string) => boolean, call: Input, context: ToolContext) {
  const found = { text: "", cut: false, withheld: 0, unreadable: false };
  for (const batch of batchesOf(files)) {
    const allowed = batch.filter(isAllowed);
    found.withheld += batch.length - allowed.length;
    if (allowed.length === 0) continue;
    const paths = allowed.map((file) => (file === "-" ? "./-" : file));
    const bounds = { cwd: context.scope.directory, bytesMax: PAGE_CHARS_MAX - found.text.length };
    const { text, cut, unreadable } = await ripgrep([...flagsOf(call), "--", ...paths], bounds, context);
    found.text += text.slice(0, text.lastIndexOf("\n") + 1);
    found.unreadable ||= unreadable;
    found.cut = cut;
    if (cut) break;
  }
  return { ...found, text: found.text.replaceAll("\r\n", "\n").replace(/\n$/, "") };
}

function flagsOf({ pattern, ignoreCase, context, filesOnly }: Input): string[] {
  return [
    // One thread keeps the files in order.
    ...["--threads=1", "--crlf", "--with-filename", "--line-number"],
    ...[`--max-columns=${LINE_CHARS_MAX}`, "--max-columns-preview"],
    ...(ignoreCase ? ["--ignore-case"] : []),
    filesOnly ? "--files-with-matches" : `--context=${context ?? 0}`,
    `--regexp=${pattern}`,
  ];
}

function* batchesOf(files: string[]): Generator<string[]> {
  let batch: string[] = [];
  let chars = 0;
  for (const file of files) {
    batch.push(file);
    chars += file.length + 1;
    if (chars < BATCH_CHARS_MAX) continue;
    yield batch;
    batch = [];
    chars = 0;
  }
  yield batch;
}

import { join } from "node:path";
import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import { type ToolContext, tool } from "../core/calls/tool.ts";
import { PAGE_CHARS_MAX, shownPath } from "../host/files.ts";
import { argument, locate, prefixOf, UNREADABLE_NOTE } from "./paths.ts";

const FILES_MAX = 500;
/** The plain folders at the start of a pattern that leaves its own: `/src/`, `~/src/`, `../src/`. */
const OUTER_FOLDER = /^(?:~|\.\.)?\/(?:[^*?[{/]*\/)*/;

const input = z.strictObject({ pattern: argument, path: argument.optional().describe("Folder to search") });

export const glob = tool({
  name: "glob",
  description: "Find files by name, such as `*.ts` (at any depth) or `src/**/*.{js,css}`. Honours .gitignore.",
  input,
  repeatable: true,
  writes: () => false,
  access: async (call, context) => [{ kind: "read", path: (await searchOf(call, context)).path }],
  async run(call, context) {
    const search = await searchOf(call, context);
    const listing = await context.host.listFiles({ ...search, env: context.env }, context.signal);
    if (listing.kind === "file") {
      throw new Refusal("not_a_folder", `${shownPath(search)} is a file. Give a folder as \`path\`.`);
    }
    const { files, unreadable } = listing;
    const lines = firstPage(files, prefixOf(search));
    if (files.length === 0) lines.push("No files match. Ignored folders are searched only when given as `path`.");
    else if (lines.length < files.length) {
      lines.push(`[The first ${lines.length} of ${files.length} files. Narrow \`pattern\` or \`path\`.]`);
    }
    if (unreadable) lines.push(UNREADABLE_NOTE);
    return { text: lines.join("\n") };
  },
});

async function searchOf({ pattern, path = "." }: z.infer<typeof input>, context: ToolContext) {
  const folder = await locate(path, context);
  const outer = OUTER_FOLDER.exec(pattern)?.[0];
  if (!outer) return { ...folder, glob: pattern };
  const start = await locate(outer.startsWith("..") ? join(path, outer) : outer, context);
  return { ...start, glob: `./${pattern.slice(outer.length)}` };
}

function firstPage(files: string[], prefix: string): string[] {
  let chars = 0;
  return files
    .slice(0, FILES_MAX)
    .map((file) => prefix + file)
    .filter((file) => {
      chars += file.length + 1;
      return chars <= PAGE_CHARS_MAX;
    });
}

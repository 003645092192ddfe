import { resolve } from "node:path";
import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import { type ToolContext, tool } from "../core/calls/tool.ts";
import { PAGE_CHARS_MAX } from "./page.ts";
import { absolute, argument, existing, explaining, shown } from "./paths.ts";
import { listFiles, matcherOf, UNREADABLE_NOTE } from "./ripgrep.ts";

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
  access: (call, context) => [{ kind: "read", path: searchOf(call, context).folder }],
  run(call, context) {
    const { folder, pattern } = searchOf(call, context);
    return explaining(folder, context, async () => {
      if (!(await existing(folder, context)).isDirectory()) {
        throw new Refusal("not_a_folder", `${shown(folder, context)} is a file. Give a folder as \`path\`.`);
      }
      const { files, unreadable } = await listFiles(folder, matcherOf(pattern), context);
      const lines = firstPage(files);
      if (files.length === 0) lines.push("No files match. Ignored folders are searched only when given as `path`.");
      else if (lines.length < files.length) {
        lines.push(`[The first ${lines.length} of ${files.length} files. Narrow \`pattern\` or \`path\`.]`);
      }
      if (unreadable) lines.push(UNREADABLE_NOTE);
      return { text: lines.join("\n") };
    });
  },
});

function searchOf({ pattern, path = "." }: z.infer<typeof input>, context: ToolContext) {
  const folder = absolute(path, context);
  const outer = OUTER_FOLDER.exec(pattern)?.[0];
  if (!outer) return { folder, pattern };
  return {
    folder: outer.startsWith("~") ? absolute(outer, context) : resolve(folder, outer),
    pattern: `./${pattern.slice(outer.length)}`,
  };
}

function firstPage(files: string[]): string[] {
  let chars = 0;
  return files.slice(0, FILES_MAX).filter((file) => {
    chars += file.length + 1;
    return chars <= PAGE_CHARS_MAX;
  });
}

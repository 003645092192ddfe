import { z } from "zod";
import { plural } from "../base/text.ts";
import { tool } from "../core/calls/tool.ts";
import { applyChange, fileText, type Plan, previewChange } from "./change.ts";
import { absolute, argument } from "./paths.ts";

export const write = tool({
  name: "write",
  description: "Create a file, with its folders, or replace all of it. To change part of a file, use edit.",
  input: z.strictObject({ path: argument, content: fileText }),
  repeatable: false,
  writes: () => true,
  access: ({ path }, context) => [{ kind: "edit", path: absolute(path, context) }],
  preview: ({ path, content }, context) => previewChange(path, context, planOf(content)),
  run: ({ path, content }, context) => applyChange(path, context, planOf(content)),
});

function planOf(content: string): Plan {
  return async (current, name) => ({
    content,
    summary: `${current === "missing" ? "Created" : "Replaced"} ${name} (${plural(Buffer.byteLength(content), "byte")}).`,
  });
}

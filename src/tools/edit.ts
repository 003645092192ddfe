import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import { type ToolContext, tool } from "../core/calls/tool.ts";
import { applyChange, fileText, LOADED_MB_MAX, type Plan, previewChange } from "./change.ts";
import { absolute, argument, notFound } from "./paths.ts";
import { substitute } from "./substitute.ts";

const input = z.strictObject({ path: argument, old: fileText, new: fileText, all: z.boolean().optional() });

export const edit = tool({
  name: "edit",
  description:
    "Replace `old` with `new` in a file. Copy `old` exactly, with its indentation and without read's line numbers. " +
    "It must match once, unless `all` is set.",
  input,
  repeatable: false,
  writes: () => true,
  access({ path }, context) {
    // A miss quotes the file, and even a match tells what is in it.
    return (["edit", "read"] as const).map((kind) => ({ kind, path: absolute(path, context) }));
  },
  preview: (call, context) => previewChange(call.path, context, planOf(call, context)),
  run: (call, context) => applyChange(call.path, context, planOf(call, context)),
});

function planOf(call: z.infer<typeof input>, context: ToolContext): Plan {
  return async (current, name) => {
    if (current === "missing") throw await notFound(absolute(call.path, context), context);
    if (current === "too large") {
      throw new Refusal("file_too_large", `${name} is over ${LOADED_MB_MAX} MB. Change it with bash.`);
    }
    if (!isUtf8(current) || current.includes(0)) {
      throw new Refusal("not_utf8", `${name} is not UTF-8 text, so it was left alone. Change or convert it with bash.`);
    }
    const { content, where } = substitute(current.toString(), call);
    return { content, summary: `Edited ${name}: ${where}.` };
  };
}

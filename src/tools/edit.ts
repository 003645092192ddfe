import { z } from "zod";
import { tool } from "../core/calls/tool.ts";
import { applyChange, fileText, previewChange } from "./change.ts";
import { argument, locate } from "./paths.ts";

const input = z.strictObject({ path: argument, old: fileText, new: fileText, all: z.boolean().optional() });

export const edit = tool({
  name: "edit",
  description:
    "Replace `old` with `new` in a file. Copy `old` exactly, with its indentation and without read's line numbers. " +
    "It must match once, unless `all` is set.",
  input,
  repeatable: false,
  writes: () => true,
  async access(call, context) {
    const { path } = await locate(call.path, context);
    // A miss quotes the file, and even a match tells what is in it.
    return (["edit", "read"] as const).map((kind) => ({ kind, path }));
  },
  preview: ({ path, ...change }, context) => previewChange(path, { kind: "edit", ...change }, context),
  run: ({ path, ...change }, context) => applyChange(path, { kind: "edit", ...change }, context),
});

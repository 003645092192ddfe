import { z } from "zod";
import { unlisted } from "../core/calls/spec.ts";
import { tool } from "../core/calls/tool.ts";
import type { Change } from "../host/files.ts";
import { applyChange, fileText, previewChange } from "./change.ts";
import { argument, locate } from "./paths.ts";

const REPLACEMENTS_MAX = 100;

const replacement = z.strictObject({ old: fileText, new: fileText, all: z.boolean().optional() });
const input = z.strictObject({
  path: argument,
  ...replacement.shape,
  // The rest of a MultiEdit.
  more: unlisted(z.array(replacement).max(REPLACEMENTS_MAX - 1)),
});

function changeOf({ path: _, more = [], ...first }: z.infer<typeof input>): Change {
  return { kind: "edit", replacements: [first, ...more] };
}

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
  preview: (call, context) => previewChange(call.path, changeOf(call), context),
  run: (call, context) => applyChange(call.path, changeOf(call), context),
});

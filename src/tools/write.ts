import { z } from "zod";
import { tool } from "../core/calls/tool.ts";
import { applyChange, fileText, previewChange } from "./change.ts";
import { argument, locate } from "./paths.ts";

export const write = tool({
  name: "write",
  description: "Create a file, with its folders, or replace all of it. To change part of a file, use edit.",
  input: z.strictObject({ path: argument, content: fileText }),
  repeatable: false,
  writes: () => true,
  access: async ({ path }, context) => [{ kind: "edit", path: (await locate(path, context)).path }],
  preview: ({ path, content }, context) => previewChange(path, { kind: "write", content }, context),
  run: ({ path, content }, context) => applyChange(path, { kind: "write", content }, context),
});

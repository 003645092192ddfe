import { z } from "zod";
import { tool } from "../core/calls/tool.ts";
import { argument, locate } from "./paths.ts";

const count = z.number().min(0).refine(Number.isInteger, "must be a whole number").optional();

export const read = tool({
  name: "read",
  description:
    "Read a file as numbered lines, list a folder, or view an image. Long output is paged and says how to go on.",
  input: z.strictObject({
    path: argument,
    offset: count.describe("First line, from 1"),
    limit: count.describe("Number of lines"),
    column: count.describe("Where to go on in a very long line"),
  }),
  repeatable: true,
  writes: () => false,
  access: async ({ path }, context) => [{ kind: "read", path: (await locate(path, context)).path }],
  async run({ path, offset, column, limit }, context) {
    // Models send 0 for "not set".
    const range = { offset: offset || 1, column: column || 1, limit: limit || undefined };
    return context.host.read({ ...(await locate(path, context)), range }, context.signal);
  },
});

import { open, readdir } from "node:fs/promises";
import { z } from "zod";
import { isImage, readImage } from "../base/image.ts";
import { Refusal } from "../base/refusal.ts";
import { type Output, type ToolContext, tool } from "../core/calls/tool.ts";
import { pageOf, type Range } from "./page.ts";
import { absolute, argument, existing, explaining, shown } from "./paths.ts";

const CHUNK_BYTES = 64 * 1024;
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
  access: ({ path }, context) => [{ kind: "read", path: absolute(path, context) }],
  run(input, context) {
    const path = absolute(input.path, context);
    // Models send 0 for "not set".
    const range = { offset: input.offset || 1, column: input.column || 1, limit: input.limit || Infinity };
    return explaining(path, context, async () =>
      (await existing(path, context)).isDirectory() ? readFolder(path, range) : readFile(path, range, context),
    );
  },
});

async function readFolder(path: string, range: Range): Promise<Output> {
  const entries = await readdir(path, { withFileTypes: true });
  const names = entries.map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name));
  return { text: await pageOf([names.sort().join("\n")], range) };
}

async function readFile(path: string, range: Range, context: ToolContext): Promise<Output> {
  await using file = await open(path);
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  const nextBytes = async () => buffer.subarray(0, (await file.read(buffer, 0, CHUNK_BYTES, null)).bytesRead);
  const head = await nextBytes();
  const image = isImage(head) ? await readImage(path) : undefined;
  if (image) return { text: `Image ${shown(path, context)}`, images: [image] };
  if (head.includes(0)) {
    throw new Refusal("binary_file", `${shown(path, context)} is binary or UTF-16. Inspect or convert it with bash.`);
  }
  async function* chunks() {
    const decoder = new TextDecoder();
    for (let bytes = head; bytes.length > 0; bytes = await nextBytes()) {
      context.signal.throwIfAborted();
      yield decoder.decode(bytes, { stream: true });
    }
    yield decoder.decode();
  }
  return { text: await pageOf(chunks(), range) };
}

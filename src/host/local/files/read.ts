import { open, readdir } from "node:fs/promises";
import { isImage, readImage } from "../../../base/image.ts";
import { Refusal } from "../../../base/refusal.ts";
import { type Page, type ReadRequest, shownPath } from "../../files.ts";
import { statFileOrFolder } from "./errors.ts";
import { pageOf } from "./page.ts";

const CHUNK_BYTES = 64 * 1024;

export async function readPage(request: ReadRequest, signal: AbortSignal): Promise<Page> {
  return (await statFileOrFolder(request)).isDirectory() ? readFolder(request) : readFile(request, signal);
}

async function readFolder({ path, range }: ReadRequest): Promise<Page> {
  const entries = await readdir(path, { withFileTypes: true });
  const names = entries.map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name));
  return { text: await pageOf([names.sort().join("\n")], range) };
}

async function readFile(request: ReadRequest, signal: AbortSignal): Promise<Page> {
  const { path, range } = request;
  await using file = await open(path);
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  const nextBytes = async () => buffer.subarray(0, (await file.read(buffer, 0, CHUNK_BYTES, null)).bytesRead);
  const head = await nextBytes();
  const image = isImage(head) ? await readImage(path) : undefined;
  if (image) return { text: `Image ${shownPath(request)}`, images: [image] };
  if (head.includes(0)) {
    throw new Refusal("binary_file", `${shownPath(request)} is binary or UTF-16. Inspect or convert it with bash.`);
  }
  async function* chunks() {
    const decoder = new TextDecoder();
    for (let bytes = head; bytes.length > 0; bytes = await nextBytes()) {
      signal.throwIfAborted();
      yield decoder.decode(bytes, { stream: true });
    }
    yield decoder.decode();
  }
  return { text: await pageOf(chunks(), range) };
}

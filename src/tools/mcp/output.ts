import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { fitImage } from "../../base/image.ts";
import type { Image } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Output } from "../../core/calls/tool.ts";
import { decoded } from "../habits/coerce.ts";

const IMAGES_MAX = 8;

export async function outputOf({ content, structuredContent, isError }: CallToolResult): Promise<Output> {
  const texts: string[] = [];
  const images: Image[] = [];
  for (const block of content) {
    const part = block.type === "image" && images.length < IMAGES_MAX ? await imageOf(block.data) : textOf(block);
    if (typeof part === "string") texts.push(part);
    else images.push(part);
  }
  // Servers should repeat structured content as text. Many give only a remark there, and some wrap it as `result`.
  const forms = (text: string) => [decoded(text), { result: decoded(text) }, { result: text }];
  const isRepeated = () => texts.flatMap(forms).some((form) => Bun.deepEquals(form, structuredContent));
  if (structuredContent !== undefined && !isRepeated()) {
    texts.push(JSON.stringify(structuredContent));
  }
  const text = texts.join("\n") || (images.length > 0 ? "[Image.]" : "[No output.]");
  return { text, ...(images.length > 0 && { images }), ...(isError && { isError }) };
}

/** The call has had its effect, so a bad image must not cost the rest of its result. */
async function imageOf(base64: string): Promise<Image | string> {
  try {
    return await fitImage(Buffer.from(base64, "base64"), "an image from the server");
  } catch (error) {
    if (error instanceof Refusal) return `[${error.message}]`;
    throw error;
  }
}

function textOf(block: ContentBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource":
      return "text" in block.resource ? block.resource.text : `[Binary resource left out: ${block.resource.uri}]`;
    case "resource_link":
      return `[Resource ${block.name}: ${block.uri}]`;
    case "image":
    case "audio":
      return `[Left out: ${block.mimeType}]`;
  }
}

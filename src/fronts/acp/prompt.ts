// An editor's prompt as Coppice takes it.

import { fileURLToPath } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { fitImage } from "../../base/image.ts";
import { Refusal } from "../../base/refusal.ts";
import { fenced } from "../../base/text.ts";
import type { Image } from "../../client/api.ts";

const BLOCKS_MAX = 1000;

export interface Prompt {
  /** What the user typed, with each mention as its address. It may call a command. */
  text: string;
  /** The texts that the editor attached. They are kept apart, so that they never become a command's arguments. */
  attachments: string[];
  images: Image[];
}

export async function promptOf(blocks: ContentBlock[]): Promise<Prompt> {
  if (blocks.length > BLOCKS_MAX) {
    throw new Refusal("bad_input", `A prompt may have ${BLOCKS_MAX} parts. Attach fewer files, or name their folder.`);
  }
  const prompt: Prompt = { text: "", attachments: [], images: [] };
  const addImage = async (base64: string, label: string) =>
    prompt.images.push(await fitImage(Buffer.from(base64, "base64"), label));
  for (const block of blocks) {
    if (block.type === "audio") throw new Refusal("bad_input", "Coppice cannot take audio. Write the prompt as text.");
    if (block.type === "image") await addImage(block.data, "The attached image");
    if (block.type === "text") prompt.text = joined(prompt.text, block.text);
    if (block.type === "resource_link") prompt.text = joined(prompt.text, addressOf(block.uri));
    if (block.type !== "resource") continue;
    const { resource } = block;
    const address = addressOf(resource.uri);
    prompt.text = joined(prompt.text, address);
    if ("text" in resource) prompt.attachments.push(`Attached, from ${address}:\n${fenced(resource.text)}`);
    else if (resource.mimeType?.startsWith("image/")) await addImage(resource.blob, address);
    else prompt.attachments.push(`${address} was attached, but is neither text nor an image, so it is left out.`);
  }
  if (!prompt.text.trim() && prompt.images.length > 0) prompt.text = "See the attached image.";
  return prompt;
}

function joined(before: string, after: string): string {
  return /\S/.test(before.slice(-1)) && /^\S/.test(after) ? `${before} ${after}` : before + after;
}

/** A local file's URL becomes the path that the tools take. Editors put a selection's lines in the fragment. */
function addressOf(uri: string): string {
  const url = URL.parse(uri);
  if (url?.protocol !== "file:" || url.host) return uri;
  try {
    return fileURLToPath(url) + url.hash;
  } catch {
    // No path has that encoding, as when an editor leaves a % in a name as it is. The model can still read the address.
    return uri;
  }
}

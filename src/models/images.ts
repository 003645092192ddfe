// An image counts for few tokens and many bytes, so a history can outgrow a request long before it fills the window.

import type { Image, Message } from "../base/message.ts";

/** Under Gemini's 20 MB and Anthropic's 32 MB for a request, with room for the text. */
export const IMAGE_BYTES_MAX = 16e6;
const LEFT_OUT = "[An image is left out here, because the provider would not take the request with it.]";

function imagesOf(message: Message): Image[] {
  return message.kind === "reply" ? [] : (message.images ?? []);
}

export function imageBytesOf(messages: Message[]): number {
  let bytes = 0;
  // This runs over the whole history at every step, so it builds no list.
  for (const message of messages) {
    if (message.kind !== "reply" && message.images) for (const { base64 } of message.images) bytes += base64.length;
  }
  return bytes;
}

/**
 * Leaves out the oldest images until the rest fit. It goes through the history in order, and frees half of the room
 * each time that it is full, so that most requests still extend the last and find the cache.
 */
export function withImagesWithin(messages: Message[], bytesMax: number): Message[] {
  if (imageBytesOf(messages) <= bytesMax) return messages;
  const kept = new Set<Image>();
  let bytes = 0;
  for (const image of messages.flatMap(imagesOf)) {
    if (image.base64.length > bytesMax) continue;
    kept.add(image);
    bytes += image.base64.length;
    if (bytes <= bytesMax) continue;
    for (const oldest of kept) {
      if (oldest === image || bytes <= bytesMax / 2) break;
      kept.delete(oldest);
      bytes -= oldest.base64.length;
    }
  }
  return messages.map((message) => {
    const images = imagesOf(message).filter((image) => kept.has(image));
    if (message.kind === "reply" || images.length === imagesOf(message).length) return message;
    return { ...message, images, text: `${message.text}\n${LEFT_OUT}` };
  });
}

import { promises as fs } from "node:fs";
import type { Image } from "./message.ts";
import { messageOf, Refusal } from "./refusal.ts";

const SOURCE_MB_MAX = 50;
const SOURCE_PIXELS_MAX = 64_000_000;
/** What every provider takes, also in a request with many images. */
const EDGE_PIXELS_MAX = 2000;
const BYTES_MAX = 2_000_000;
const SIGNATURE = /^(\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP)/s;
const SIGNATURE_BYTES = 12;

/** Whether these bytes begin a PNG, JPEG, GIF or WebP image. */
export function isImage(bytes: Uint8Array): boolean {
  return SIGNATURE.test(String.fromCharCode(...bytes.subarray(0, SIGNATURE_BYTES)));
}

/** The image at `path`, fit for a model, or undefined if the file is something else. Content decides, not the name. */
export async function readImage(path: string): Promise<Image | undefined> {
  const stats = await fs.stat(path);
  const file = Bun.file(path);
  if (!stats.isFile() || !isImage(await file.slice(0, SIGNATURE_BYTES).bytes())) return undefined;
  if (stats.size > SOURCE_MB_MAX * 1e6) {
    throw new Refusal("image_too_large", `${path} is over ${SOURCE_MB_MAX} MB. Scale it down first.`);
  }
  return fitImage(await file.bytes(), path);
}

/** Scales an image down if need be. It is always decoded: a damaged one would fail every later request of its agent. */
export async function fitImage(bytes: Uint8Array, label: string): Promise<Image> {
  const source = () => new Bun.Image(bytes, { maxPixels: SOURCE_PIXELS_MAX });
  const within = (edge: number) => source().resize(edge, edge, { fit: "inside", withoutEnlargement: true });
  try {
    const { width, height, format } = await source().metadata();
    if (isImage(bytes) && bytes.length <= BYTES_MAX && Math.max(width, height) <= EDGE_PIXELS_MAX) {
      await within(16).png().bytes();
      return imageOf(format, bytes);
    }
    const lossless = format === "jpeg" ? undefined : await within(EDGE_PIXELS_MAX).png().bytes();
    if (lossless && lossless.length <= BYTES_MAX) return imageOf("png", lossless);
    return imageOf("jpeg", await within(EDGE_PIXELS_MAX).jpeg({ quality: 75 }).bytes());
  } catch (error) {
    throw new Refusal(
      "image_unreadable",
      `Cannot decode ${label}: ${messageOf(error)}. Use a PNG or JPEG of at most ${SOURCE_PIXELS_MAX / 1e6} megapixels.`,
    );
  }
}

function imageOf(format: string, bytes: Uint8Array): Image {
  return { mediaType: `image/${format}`, base64: bytes.toBase64() };
}

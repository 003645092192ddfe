// Images that are pasted or dropped into the editor. Each is read at once, and stands in the text as a label.

import { existsSync } from "node:fs";
import { getNativeClipboard } from "@earendil-works/pi-tui";
import { fitImage, readImage } from "../../base/image.ts";
import type { Image } from "../../base/message.ts";
import { messageOf, Refusal } from "../../base/refusal.ts";
import { printable } from "../../base/text.ts";
import { resolveTyped } from "./paths.ts";

const PASTED_PATHS_CHARS_MAX = 20_000;
const IMAGE_NAME = /\.(png|jpe?g|gif|webp)$/i;
/** A word as a terminal writes a dropped file. Only a plain space ends it: macOS puts a narrow one in its screenshots' names. */
const WORD = /(?:'[^']*'|"[^"]*"|\\.|[^ \t\r\n'"\\])+/g;
const LABEL = /\[Image #\d+(?:: [^\]]*)?\] ?/g;

function unquoted(word: string): string {
  return word.replace(/'([^']*)'|"([^"]*)"|\\(.)/g, (_, single, double, escaped) => single ?? double ?? escaped);
}

/** The image files that a pasted text names, if it holds nothing else. */
export function imagePathsIn(pasted: string, folder: string): string[] {
  if (pasted.length > PASTED_PATHS_CHARS_MAX) return [];
  const pathOf = (name: string) => {
    const url = name.startsWith("file:///") && !/%(?![\da-f]{2})|%2f/i.test(name) && URL.parse(name);
    return url ? Bun.fileURLToPath(url) : resolveTyped(folder, name);
  };
  const readings = [pasted.trim().split(/[\r\n]+/), pasted.match(WORD)?.map(unquoted) ?? []];
  const areImages = (paths: string[]) => paths.every((path) => IMAGE_NAME.test(path) && existsSync(path));
  return readings.map((names) => names.map(pathOf)).find(areImages) ?? [];
}

export class Attachments {
  /** By label. They are kept after sending, since the editor's history may bring a label back. */
  private readonly images = new Map<string, Promise<Image>>();

  /** Each of these returns the text to put in the editor. A failure to read is told when the message is sent. */
  addFile(path: string): string {
    const image = readImage(path).then((found) => found ?? Promise.reject(new Error("It holds no image.")));
    return this.add(image, `: ${printable(path).replace(/[\]\t\n]/g, " ")}`);
  }

  async addClipboard(): Promise<string> {
    const advice = "Paste the path of an image file, or drop the file here.";
    const bytes = await getNativeClipboard()
      ?.getImage()
      .catch((error) => {
        throw new Refusal("unreadable", `Cannot read the clipboard: ${messageOf(error)}. ${advice}`);
      });
    if (bytes === undefined) throw new Refusal("unreadable", `No clipboard can be reached from here. ${advice}`);
    if (bytes === null) throw new Refusal("unreadable", `The clipboard holds no image. ${advice}`);
    return this.add(Promise.resolve(await fitImage(bytes, "the clipboard's image")));
  }

  /** For a message that was sent before, whose labels may stand for nothing here. */
  addMessage({ text, images }: { text: string; images: Image[] }): string {
    if (images.length === 0) return text;
    return images.map((image) => this.add(Promise.resolve(image))).join("") + text.replace(LABEL, "");
  }

  /** Those whose labels the text still has, in its order. */
  in(text: string): Promise<Image[]> {
    const found = [...this.images].filter(([label]) => text.includes(label));
    const ordered = found.sort(([a], [b]) => text.indexOf(a) - text.indexOf(b));
    return Promise.all(
      ordered.map(([label, image]) =>
        image.catch((error) => {
          throw new Refusal(
            "unreadable",
            `Cannot attach ${label}. ${messageOf(error)} Delete the label to send the rest.`,
          );
        }),
      ),
    );
  }

  private add(image: Promise<Image>, source = ""): string {
    const label = `[Image #${this.images.size + 1}${source}]`;
    this.images.set(label, image);
    // Until `in` asks for it, a failure must not count as unhandled.
    void Promise.allSettled([image]);
    return `${label} `;
  }
}

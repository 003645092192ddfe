// A web page as Markdown.

import { setImmediate as otherWork } from "node:timers/promises";
import { fenced } from "../base/text.ts";

/** Conversion blocks the thread, and takes time by the square of its input. */
const SLICE_CHARS_MAX = 32_000;
const DEPTH_MAX = 100;
/** Pages leave these open, and the next one of their kind closes them. */
const OPTIONAL_END = /^(?:p|li|d[dt]|t[dhr]|option)$/;
const BLOCK_STARTS = [/<(?:h[1-6]|p|pre|table|section)[\s>]/i, /<(?:div|li|tr)[\s>]/i, /[<\n]/];

export async function markdownOf(html: string, base: URL, signal: AbortSignal): Promise<string> {
  const { default: Turndown } = await import("turndown");
  const converter = new Turndown({ headingStyle: "atx", codeBlockStyle: "fenced", bulletListMarker: "-" })
    .addRule("cell", { filter: ["td", "th"], replacement: (text) => ` ${text.trim().replace(/\n+/g, " ")} |` })
    .addRule("row", { filter: "tr", replacement: (cells) => `\n|${cells}\n` })
    .addRule("code", {
      filter: "pre",
      replacement: (_, node) => `\n\n${fenced((node.textContent ?? "").trimEnd())}\n\n`,
    });
  // A model reads this as it is, and backslashes would change the names that it copies.
  converter.escape = (text) => text;
  const parts: string[] = [];
  for (const slice of slicesOf(withoutClutter(html, base))) {
    parts.push(converter.turndown(slice));
    await otherWork(undefined, { signal });
  }
  return parts.join("\n\n").trim();
}

/** Drops what a reader does not see, and makes links whole so that they can be fetched. */
function withoutClutter(html: string, base: URL): string {
  const resolving = (attribute: string): HTMLRewriterTypes.HTMLRewriterElementContentHandlers => ({
    element(element) {
      const url = URL.parse(element.getAttribute(attribute) ?? "", base.href);
      if (url?.protocol.startsWith("http")) element.setAttribute(attribute, url.href);
      else element.removeAttribute(attribute);
    },
  });
  return new HTMLRewriter()
    .on("script, style, noscript, template, svg, iframe", { element: (element) => void element.remove() })
    .on("a[href]", resolving("href"))
    .on("img[src]", resolving("src"))
    .on("*", flattening())
    .onDocument({ comments: (comment) => void comment.remove() })
    .transform(html);
}

/** Conversion also takes time by the square of the depth. Past the limit, tags go and their text stays. */
function flattening(): HTMLRewriterTypes.HTMLRewriterElementContentHandlers {
  let depth = 0;
  return {
    element(element) {
      if (element.removed || !element.canHaveContent || OPTIONAL_END.test(element.tagName)) return;
      if (depth === DEPTH_MAX) return void element.removeAndKeepContent();
      depth++;
      element.onEndTag(() => void depth--);
    },
  };
}

/** Cuts before the largest kind of block that begins in the second half of a slice. */
function* slicesOf(html: string): Generator<string> {
  const half = SLICE_CHARS_MAX / 2;
  let rest = html;
  while (rest.length > SLICE_CHARS_MAX) {
    const tail = rest.slice(half, SLICE_CHARS_MAX);
    const end = half + (BLOCK_STARTS.map((start) => tail.search(start)).find((at) => at !== -1) ?? half);
    const slice = rest.slice(0, end);
    yield slice;
    // Code that is cut must go on as code, or its line breaks would be folded.
    const isInCode =
      slice
        .match(/<\/?pre(?=[\s>])/gi)
        ?.at(-1)?.[1]
        ?.toLowerCase() === "p";
    rest = (isInCode ? "<pre>" : "") + rest.slice(end);
  }
  yield rest;
}

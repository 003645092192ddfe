import { Markdown, type MarkdownTheme } from "@earendil-works/pi-tui";
import { printable } from "../../../base/text.ts";
import { wrap } from "./lines.ts";
import * as style from "./style.ts";

const HIGHLIGHT_CHARS_MAX = 20_000;
/** Parsing takes time by the square of a paragraph's marks, so a text with more is shown as it is. */
const BLOCK_MARKS_MAX = 2000;
/** A growing text is not drawn again until this many times what it last took has passed, which leaves time for keys. */
const REST_RATIO = 5;
/** Marks the lines of code fences, which are dropped. `printable` lets no text hold it. */
const FENCE = "\u2066";

const SCOPES: [RegExp, style.Style][] = [
  [/^(keyword|doctag|template-tag|selector-tag)/, style.magenta],
  [/^(string|regexp|addition)/, style.green],
  [/^(number|literal|symbol|bullet)/, style.yellow],
  [/^(title|section|name|selector)/, style.blue],
  [/^(type|built_in|attr|variable|meta)/, style.cyan],
  [/^(comment|quote)/, style.dim],
  [/^deletion/, style.red],
];
const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

/** The package's own declarations would bring the DOM's types into all the code that runs on Bun. */
interface Highlighter {
  getLanguage(name: string): object | undefined;
  highlight(code: string, options: { language: string; ignoreIllegals: boolean }): { value: string };
}

/** highlight.js writes only nested spans and five entities. */
function highlightCode(code: string, info = ""): string[] {
  const hljs: Highlighter = require("highlight.js/lib/common").default;
  const [language = ""] = info.split(/\s/);
  if (!hljs.getLanguage(language) || code.length > HIGHLIGHT_CHARS_MAX) return code.split("\n");
  const open: style.Style[] = [];
  const { value } = hljs.highlight(code, { language, ignoreIllegals: true });
  const painted = value.replace(/<span class="(?:hljs-)?([^"]*)">|<\/span>|([^<\n]+)/g, (_, scope, text) => {
    if (text) return (open.at(-1) ?? style.plain)(text.replace(/&[^;]+;/g, (name: string) => ENTITIES[name] ?? name));
    if (scope) open.push(SCOPES.find(([pattern]) => pattern.test(scope))?.[1] ?? style.plain);
    else open.pop();
    return "";
  });
  return painted.split("\n");
}

const THEME: MarkdownTheme = {
  heading: style.bold,
  link: (text) => style.underline(style.blue(text)),
  linkUrl: style.dim,
  code: style.cyan,
  codeBlock: style.plain,
  codeBlockBorder: () => FENCE,
  quote: style.italic,
  quoteBorder: style.dim,
  hr: style.dim,
  listBullet: style.dim,
  bold: style.bold,
  italic: style.italic,
  strikethrough: style.strikethrough,
  underline: style.underline,
  highlightCode,
  // A link's words can lie about where it leads.
  showLinkUrls: true,
};

/** Code, which is left alone, or the start of an HTML comment, which pi-tui would hide. */
const CODE_OR_COMMENT = /^ *(```|~~~)[\s\S]*?(?:^ *\1|(?![\s\S]))|`[^`\n]*`|<!--/gm;

function isTooComplex(text: string): boolean {
  return text.split("\n\n").some((block) => block.replace(/[^*_~[]+/g, "").length > BLOCK_MARKS_MAX);
}

/** Draws Markdown. For a text that grows, keep one of these: it draws again only the blocks that changed. */
export class Prose {
  private readonly component = new Markdown("", 0, 0, THEME, undefined, { renderLatex: false });
  private last: { text: string; width: number; lines: string[]; restsUntil: number } | undefined;

  draw(text: string, width: number): string[] {
    const { last } = this;
    const start = performance.now();
    const isResting = last && start < last.restsUntil && text.startsWith(last.text);
    if (last?.width === width && (text === last.text || isResting)) return last.lines;
    const lines = isTooComplex(text) ? wrap(text.trim(), width) : this.render(text, width);
    const end = performance.now();
    this.last = { text, width, lines, restsUntil: end + (end - start) * REST_RATIO };
    return lines;
  }

  private render(text: string, width: number): string[] {
    const source = printable(text).replace(CODE_OR_COMMENT, (found) => (found === "<!--" ? "\\<!--" : found));
    this.component.setText(source.trim());
    return this.component.render(Math.max(1, width)).filter((line) => !line.includes(FENCE));
  }
}

export function markdown(text: string, width: number): string[] {
  return new Prose().draw(text, width);
}

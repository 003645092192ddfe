import { Markdown, type MarkdownTheme } from "@earendil-works/pi-tui";
import { printable } from "../../base/text.ts";
import * as style from "./style.ts";

const HIGHLIGHT_CHARS_MAX = 20_000;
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
  const hljs: Highlighter = require("highlight.js/lib/common");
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

/** Draws Markdown. For a text that grows, keep one of these: it draws again only the blocks that changed. */
export class Prose {
  private readonly component = new Markdown("", 0, 0, THEME, undefined, { renderLatex: false });
  private text = "";

  draw(text: string, width: number): string[] {
    if (text !== this.text) this.component.setText(printable(text).trim());
    this.text = text;
    return this.component.render(Math.max(1, width)).filter((line) => !line.includes(FENCE));
  }
}

export function markdown(text: string, width: number): string[] {
  return new Prose().draw(text, width);
}

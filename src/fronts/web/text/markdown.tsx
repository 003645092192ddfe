// Markdown becomes elements, never HTML, so nothing that a model writes can be taken for markup.
import type { MarkedToken, Token, Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { memo } from "preact/compat";
import { printable } from "../../../base/text.ts";
import { Code } from "./code.tsx";
import { lex } from "./lex.ts";

/** A longer cell keeps a width that can be read, and its table scrolls. */
const PROSE_CHARS_MIN = 30;

const decoder = document.createElement("textarea");

function decoded(text: string): string {
  return text.replace(/&#?\w{1,32};/g, (entity) => {
    decoder.innerHTML = entity;
    return printable(decoder.value);
  });
}

/** An image is a link too, since loading it would tell its host whatever the model put in the address. */
function link(href: string, label: ComponentChildren): ComponentChildren {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return label;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

function classOf({ align, text }: Tokens.TableCell): string {
  return `${align ?? ""} ${text.length > PROSE_CHARS_MIN ? "prose" : ""}`;
}

function table({ header, rows }: Tokens.Table): ComponentChildren {
  const row = (cells: Tokens.TableCell[]) =>
    h("tr", {}, ...cells.map((cell) => h(cell.header ? "th" : "td", { class: classOf(cell) }, nodesOf(cell.tokens))));
  return (
    <div class="scrolls">
      <table>
        <thead>{row(header)}</thead>
        <tbody>{rows.map(row)}</tbody>
      </table>
    </div>
  );
}

function nodeOf(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "br":
    case "hr":
      return h(token.type, {});
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, {}, nodesOf(token.tokens));
    case "paragraph":
      return <p>{nodesOf(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(6, token.depth + 2)}`, {}, nodesOf(token.tokens));
    case "list":
      return token.ordered ? <ol start={token.start || 0}>{nodesOf(token.items)}</ol> : <ul>{nodesOf(token.items)}</ul>;
    case "list_item":
      return <li>{nodesOf(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token);
    case "code":
      return h("pre", {}, <Code text={token.text} language={token.lang?.split(/\s/)[0]} />);
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return link(decoded(token.href), nodesOf(token.tokens));
    case "image":
      return link(decoded(token.href), printable(`[image: ${token.text || token.href}]`));
    case "text":
      return token.tokens ? nodesOf(token.tokens) : decoded(token.raw);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="plain">{token.raw.trimEnd()}</p> : token.raw;
  }
}

function nodesOf(tokens: Token[]): ComponentChildren[] {
  return (tokens as MarkedToken[]).map(nodeOf);
}

export const Markdown = memo(({ text }: { text: string }) => {
  const shown = printable(text);
  const tokens = lex(shown);
  if (!tokens) return <p class="plain">{shown}</p>;
  return <div class="markdown">{nodesOf(tokens)}</div>;
});

import { Lexer, type Token, type TokensList } from "marked";

const CHARS_MAX = 200_000;
const DEPTH_MAX = 24;
/** Paragraphs, items and cells. A table has its rows times its columns, however few are written. */
const PIECES_MAX = 10_000;
/** In one paragraph. Matching them up takes time by their square. */
const MARKS_MAX = 1000;

class TooComplex extends Error {}

class BoundedLexer extends Lexer {
  private depth = 0;

  override inline(source: string, tokens?: Token[]): Token[] {
    if (this.inlineQueue.length > PIECES_MAX) throw new TooComplex();
    return super.inline(source, tokens);
  }

  override blockTokens(source: string, tokens?: Token[], isClipped?: boolean): TokensList {
    return this.nested(() => super.blockTokens(source, tokens, isClipped) as TokensList);
  }

  override inlineTokens(source: string, tokens?: Token[]): Token[] {
    if ((source.match(/[*_~[<`]/g)?.length ?? 0) > MARKS_MAX) throw new TooComplex();
    return this.nested(() => super.inlineTokens(source, tokens));
  }

  private nested<Tokens>(read: () => Tokens): Tokens {
    if (++this.depth > DEPTH_MAX) throw new TooComplex();
    const tokens = read();
    this.depth--;
    return tokens;
  }
}

/** Undefined for text so long or tangled that parsing it could freeze the page. */
export function lex(markdown: string): Token[] | undefined {
  if (markdown.length > CHARS_MAX) return undefined;
  try {
    return new BoundedLexer({ gfm: true, breaks: true }).lex(markdown);
  } catch (error) {
    if (error instanceof TooComplex) return undefined;
    throw error;
  }
}

// What counts as a word, for the index, for a query and for an excerpt.
import { oneLine } from "../base/text.ts";

/** Scripts that put no space between words, or none before a particle. Each character is indexed as a word. */
const UNSPACED =
  /[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/gu;
const WORD = /[\p{L}\p{N}\p{M}]+/gu;
/** Where a part of a name begins: `parse|User|Config`, `HTTP|Server`. */
const PART_START = /(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/gu;
/** A longer word is data, such as base64. */
const NAME_CHARS_MAX = 64;
/** A shorter word must match whole, since too many others begin with it. */
const PREFIX_CHARS_MIN = 3;
const ACCENTS = "[\u0300-\u036f]*";
const EXCERPT_CHARS = 200;
const EXCERPT_PIECES_MAX = 3;

function spaced(text: string): string {
  return text.normalize("NFC").replace(UNSPACED, " $& ");
}

function wordsOf(text: string): string[] {
  return spaced(text).match(WORD) ?? [];
}

/** The text, and then each name in it from each of its later parts on, so that `UserConf` begins an indexed word. */
export function indexedForm(text: string): string {
  const whole = spaced(text);
  const names = [...new Set(whole.match(WORD))].filter((word) => word.length <= NAME_CHARS_MAX);
  const tails = names.flatMap((name) => Array.from(name.matchAll(PART_START), ({ index }) => name.slice(index)));
  return [whole, ...tails].join(" ");
}

/** An FTS5 query for every term. Only letters and digits reach it, so a term is never query syntax. */
export function queryFor(terms: string[]): string {
  const phrase = (words: string[]) =>
    `"${words.join(" ")}"${(words.at(-1) ?? "").length < PREFIX_CHARS_MIN ? "" : "*"}`;
  return terms
    .map(wordsOf)
    .filter((words) => words.length > 0)
    .map(phrase)
    .join(" ");
}

/** Finds a term in decomposed text as the index does: whatever its case, its accents and the signs between its words. */
function patternFor(term: string): string {
  const letters = (word: string) => [...word.normalize("NFD").replace(new RegExp(ACCENTS, "g"), "")];
  return wordsOf(term)
    .map((word) => letters(word).join(ACCENTS) + ACCENTS)
    .join("[^\\p{L}\\p{N}]*");
}

/** The first match that begins a word or a part of a name, or else the first. */
function locate(text: string, pattern: string): RegExpExecArray | undefined {
  let first: RegExpExecArray | undefined;
  for (const match of text.matchAll(new RegExp(pattern, "giu"))) {
    if (!/[a-z]/i.test(text[match.index - 1] ?? "") || /^\p{Lu}/u.test(match[0])) return match;
    first ??= match;
  }
  return first;
}

/** A line of `text` around its matches, and the words of that line that matched. */
export function excerptOf(text: string, terms: string[]): { excerpt: string; matches: string[] } {
  const flat = text.replace(/\s+/g, " ").normalize("NFD");
  const patterns = terms.map(patternFor).filter(Boolean);
  const found = patterns
    .map((pattern) => locate(flat, pattern))
    .filter((match) => match !== undefined)
    .sort((a, b) => a.index - b.index);
  const width = Math.floor(EXCERPT_CHARS / Math.min(found.length || 1, EXCERPT_PIECES_MAX));
  const pieces: { from: number; to: number }[] = [];
  for (const { index, 0: word } of found) {
    const from = Math.max(0, index - Math.floor(width / 3));
    const to = Math.max(from + width, index + word.length);
    const last = pieces.at(-1);
    if (last && from <= last.to) last.to = to;
    else pieces.push({ from, to });
  }
  const shown = pieces.length > 0 ? pieces.slice(0, EXCERPT_PIECES_MAX) : [{ from: 0, to: width }];
  const line = shown.map(
    ({ from, to }) => `${from > 0 ? "…" : ""}${flat.slice(from, to)}${to < flat.length ? "…" : ""}`,
  );
  return {
    excerpt: oneLine(line.join(" ").toWellFormed().normalize("NFC"), EXCERPT_CHARS * 2),
    matches: found.map(([word]) => word.normalize("NFC")),
  };
}

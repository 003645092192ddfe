import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { isRecord } from "../base/record.ts";
import { cachedByStat, readText } from "./files.ts";

export type Fields = Record<string, unknown>;

/** With a `problem`, `fields` is what could be made out. A problem never quotes a value, which might be a key. */
export interface JsonFile {
  fields: Fields;
  problem?: string;
}

export const NESTING_MAX = 64;
export const TOO_DEEP = `it is nested more than ${NESTING_MAX} deep`;

const FIXES: Record<string, string> = {
  CommaExpected: "a comma is missing before this",
  ColonExpected: "a colon is missing after the key",
  CloseBraceExpected: "a closing } is missing",
  CloseBracketExpected: "a closing ] is missing",
  EndOfFileExpected: "text follows the last }; remove it, or the } that closes too early",
  UnexpectedEndOfString: "a closing quote is missing",
  UnexpectedEndOfComment: "a closing */ is missing",
  InvalidEscapeCharacter: "a backslash in text must be written twice",
  InvalidCharacter: "a tab or line break in text must be written as \\t or \\n",
  ValueExpected: "a value is missing, or a comma is doubled",
};

/** Parses JSON with comments and trailing commas. An empty text is an empty object. */
export function parseJson(text: string): JsonFile {
  const errors: ParseError[] = [];
  let problem: string | undefined;
  const report = (offset: number, fix: string) => {
    problem ??= `line ${text.slice(0, offset).split("\n").length}: ${fix}`;
  };
  const build = (node: Node | undefined, depth: number): unknown => {
    if (!node?.children) return node?.value;
    if (depth > NESTING_MAX) throw new RangeError();
    if (node.type === "array") return node.children.map((item) => build(item, depth + 1));
    const fields = new Map<string, unknown>();
    for (const { children: [key, value] = [], offset } of node.children) {
      if (fields.has(key?.value)) report(offset, `"${key?.value}" is given twice; merge the two`);
      fields.set(key?.value, build(value, depth + 1));
    }
    return Object.fromEntries(fields);
  };
  try {
    const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    for (const { error, offset } of errors) {
      report(offset, FIXES[printParseErrorCode(error)] ?? 'this is not JSON; put keys and text in straight "quotes"');
    }
    const value = tree ? build(tree, 0) : {};
    return isRecord(value) ? { fields: value, problem } : { fields: {}, problem: problem ?? "put it all inside { }" };
  } catch (error) {
    if (error instanceof RangeError) return { fields: {}, problem: TOO_DEEP };
    throw error;
  }
}

export const loadJson = cachedByStat((path, stats): JsonFile => {
  const { text, problem } = readText(path, stats);
  const parsed = parseJson(text);
  return { fields: parsed.fields, problem: problem ?? parsed.problem };
});

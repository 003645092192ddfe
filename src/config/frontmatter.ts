// Markdown with a YAML header, as people really write it: one file in thirteen is not valid YAML.

import { nearNames } from "../base/near.ts";
import { isRecord } from "../base/record.ts";
import { foldName } from "../base/text.ts";
import { type Fields, NESTING_MAX } from "./json.ts";

/** Stands for a value that is there but cannot be read. It fits no type, so whoever checks it refuses it. */
const UNREADABLE = Symbol("unreadable");
const VALUES_MAX = 100_000;

/** Keys are in the form of `foldKey`. Undefined if there is no header, or it never closes. */
export function parseFrontmatter(text: string, knownKeys: string[]): { fields: Fields; body: string } | undefined {
  const [opening] = /^\s*---+[ \t]*\n/.exec(text) ?? [];
  if (!opening) return undefined;
  const rest = text.slice(opening.length);
  const closing = /^---+[ \t]*$/m.exec(rest);
  if (!closing) return undefined;
  const header = Bun.stripANSI(rest.slice(0, closing.index)).replaceAll("\u00a0", " ");
  const whole = parseYaml(header);
  // YAML would let the second of two like keys hide the first.
  const keys = (header.match(/^[\w-]+(?=\s*:)/gm) ?? []).map(foldKey);
  const fields =
    isRecord(whole) && new Set(keys).size === keys.length ? foldKeys(whole) : parseKeyByKey(header, knownKeys);
  return fields && { fields, body: rest.slice(closing.index + closing[0].length).trim() };
}

/** Letters and digits alone, so that no quote, emphasis or invisible character hides a key. */
function foldKey(key: string): string {
  if (/^[a-z]+$/.test(key)) return key;
  return foldName(key.normalize("NFKC")).replace(/[^\p{L}\p{N}]/gu, "");
}

export function foldKeys(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [foldKey(key), value]));
}

function parseYaml(text: string): unknown {
  try {
    const parsed = Bun.YAML.parse(text);
    // With aliases, a few lines can stand for a cycle or for millions of values.
    return fitsLimits(parsed, Math.min(VALUES_MAX, 100 * text.length + 1)) ? parsed : UNREADABLE;
  } catch {
    return UNREADABLE;
  }
}

function fitsLimits(top: unknown, valuesMax: number): boolean {
  let values = 0;
  const fits = (value: unknown, depth: number): boolean => {
    if (++values > valuesMax || depth > NESTING_MAX) return false;
    return typeof value !== "object" || Object.values(value ?? {}).every((inner) => fits(inner, depth + 1));
  };
  return fits(top, 0);
}

/** Gives each key the lines up to the next, so that one bad value does not take the others with it. */
function parseKeyByKey(header: string, knownKeys: string[]): Fields | undefined {
  const entries: { key: string; lines: string[] }[] = [];
  for (const line of header.split("\n")) {
    const [, indent, name, value = ""] = /^(\s*)([^\s#:=：]+)\s*[:=：](.*)$/.exec(line) ?? [];
    const current = entries.at(-1);
    const nested = indent && current && /^([|>].*)?$/.test(current.lines[0] ?? "");
    if (name && !nested && startsEntry(foldKey(name), current?.key, knownKeys)) {
      entries.push({ key: foldKey(name), lines: [value.trim()] });
    } else current?.lines.push(line);
  }
  if (entries.length === 0 && /^[ \t]*[^#\s]/m.test(header)) return undefined;
  const fields = new Map<string, unknown>();
  for (const { key, lines } of entries) fields.set(key, fields.has(key) ? UNREADABLE : parseValue(key, lines));
  return Object.fromEntries(fields);
}

/** A description may run on over lines of dialogue, such as `user: …`, that only look like keys. */
function startsEntry(key: string, currentKey: string | undefined, knownKeys: string[]): boolean {
  return currentKey !== "description" || knownKeys.includes(key) || nearNames(key, knownKeys).length > 0;
}

function parseValue(key: string, lines: string[]): unknown {
  const text = lines.join("\n").replace(/^\t+/gm, (tabs) => "  ".repeat(tabs.length));
  const parsed = parseYaml(`value: ${text.replace(/^( +)(\*[^:\n]*):/gm, '$1"$2":')}`);
  if (isRecord(parsed) && Object.keys(parsed).length === 1) return parsed.value;
  return key === "description" || !text.trim().includes("\n") ? text.trim() : UNREADABLE;
}

export function textOf(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value).trim() : "";
}

export function isOn(value: unknown): boolean {
  return value === true || /^(true|yes|on|1)$/i.test(textOf(value));
}

/** A list, or a line with commas or spaces. */
export function namesIn(value: unknown): string[] {
  return [value].flat().flatMap((item) => textOf(item).match(/[^\s,]+/g) ?? []);
}

/** Splits at spaces outside quotes. An apostrophe inside a word, as in "don't", opens no quote. */
export function splitWords(line: string): string[] {
  const quote = /"([^"]*)"|“([^“”]*)”|(?<![\p{L}\p{N}])'([^']*)'/gu;
  const words = line.match(new RegExp(`(?:${quote.source}|\\S)+`, "gu")) ?? [];
  return words.map((word) => word.replace(quote, "$1$2$3"));
}

import { isDeeperThan } from "../base/nesting.ts";
import { cachedByStat, readText } from "./files.ts";
import { type JsonFile, NESTING_MAX, TOO_DEEP } from "./json.ts";

export const NOT_TOML = "it is not valid TOML; check its quotes and keys";

/** The parser's own message is not passed on, since it may quote a key. */
export function parseToml(text: string): JsonFile {
  try {
    const fields = { ...Bun.TOML.parse(text) };
    return isDeeperThan(NESTING_MAX, fields) ? { fields: {}, problem: TOO_DEEP } : { fields };
  } catch {
    return { fields: {}, problem: NOT_TOML };
  }
}

export const loadToml = cachedByStat((path, stats): JsonFile => {
  const { text, problem } = readText(path, stats);
  const parsed = parseToml(text);
  return { fields: parsed.fields, problem: problem ?? parsed.problem };
});

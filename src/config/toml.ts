import { isDeeperThan } from "../base/nesting.ts";
import { cachedByStat, readText } from "./files.ts";
import { type JsonFile, NESTING_MAX, TOO_DEEP } from "./json.ts";

/** The parser's own message is not passed on, since it may quote a key. */
export const loadToml = cachedByStat((path, stats): JsonFile => {
  const { text, problem } = readText(path, stats);
  try {
    const fields = { ...Bun.TOML.parse(text) };
    return isDeeperThan(NESTING_MAX, fields) ? { fields: {}, problem: TOO_DEEP } : { fields, problem };
  } catch {
    return { fields: {}, problem: problem ?? "it is not valid TOML; check its quotes and keys" };
  }
});

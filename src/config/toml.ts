import { cachedByStat, readText } from "./files.ts";
import type { JsonFile } from "./json.ts";

/** The parser's own message is not passed on, since it may quote a key. */
export const loadToml = cachedByStat((path, stats): JsonFile => {
  const { text, problem } = readText(path, stats);
  try {
    return { fields: { ...Bun.TOML.parse(text) }, problem };
  } catch {
    return { fields: {}, problem: problem ?? "it is not valid TOML; check its quotes and keys" };
  }
});

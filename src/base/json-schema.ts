import { z } from "zod";
import { isRecord } from "./record.ts";

const SCHEMA_CHARS_MAX = 100_000;
const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"] as const;

/** The keywords whose misuse a validator would pass over, or would find only once the work is done and paid for. */
function keywordsIn(root: Record<string, unknown>): z.ZodType {
  const inner = z.lazy(() => z.preprocess((value) => (typeof value === "boolean" ? {} : value), keywords));
  const several = z.array(inner);
  const named = z.record(z.string(), inner);
  const asList = (value: unknown) => [value].flat();
  const keywords: z.ZodType = z
    .looseObject({
      $ref: z.string().refine((ref) => leadsSomewhere(ref, root), "It names no part of this schema"),
      pattern: z.string().refine(isPattern, "It is not a regular expression"),
      type: z.preprocess(asList, z.array(z.enum(TYPES))),
      required: z.array(z.string()),
      enum: z.array(z.unknown()),
      items: z.preprocess(asList, several),
      ...{ properties: named, $defs: named, definitions: named },
      ...{ additionalProperties: inner, not: inner },
      ...{ anyOf: several, oneOf: several, allOf: several, prefixItems: several },
    })
    .partial();
  return keywords;
}

/** Only a plain pointer is followed. Ids, anchors and escapes are left to the validator. */
function leadsSomewhere(ref: string, root: unknown): boolean {
  if (JSON.stringify(root).includes('"$id"')) return true;
  if (!/^#\/[^%~]*$/.test(ref)) return ref.startsWith("#");
  const step = (at: unknown, key: string) => (isRecord(at) || Array.isArray(at) ? Reflect.get(at, key) : undefined);
  return ref.split("/").slice(1).reduce(step, root) !== undefined;
}

function isPattern(text: string): boolean {
  try {
    return Boolean(new RegExp(text, "u"));
  } catch {
    // That it does not compile is the answer.
    return false;
  }
}

/** A JSON Schema that comes from the user. */
export const jsonSchema = z.record(z.string(), z.unknown()).superRefine((schema, check) => {
  if (JSON.stringify(schema).length > SCHEMA_CHARS_MAX)
    return check.addIssue(`It is over ${SCHEMA_CHARS_MAX} characters`);
  for (const { path, message } of keywordsIn(schema).safeParse(schema).error?.issues ?? [])
    check.addIssue({ code: "custom", path, message });
});

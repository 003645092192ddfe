import { z } from "zod";
import { lazy } from "./lazy.ts";

const SCHEMA_CHARS_MAX = 100_000;
const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"] as const;

/** The keywords whose misuse a validator would not report, and which would make it refuse, or take, every answer. */
const keywords = lazy((): z.ZodType => {
  const inner = z.lazy(() => z.preprocess((value) => (typeof value === "boolean" ? {} : value), keywords()));
  const several = z.array(inner);
  const named = z.record(z.string(), inner);
  const asList = (value: unknown) => [value].flat();
  return z
    .looseObject({
      type: z.preprocess(asList, z.array(z.enum(TYPES))),
      required: z.array(z.string()),
      enum: z.array(z.unknown()),
      items: z.preprocess(asList, several),
      ...{ properties: named, $defs: named, definitions: named },
      ...{ additionalProperties: inner, not: inner },
      ...{ anyOf: several, oneOf: several, allOf: several, prefixItems: several },
    })
    .partial();
});

/** A JSON Schema that comes from the user. */
export const jsonSchema = z.record(z.string(), z.unknown()).superRefine((schema, check) => {
  if (JSON.stringify(schema).length > SCHEMA_CHARS_MAX)
    return check.addIssue(`It is over ${SCHEMA_CHARS_MAX} characters`);
  for (const { path, message } of keywords().safeParse(schema).error?.issues ?? [])
    check.addIssue({ code: "custom", path, message });
});

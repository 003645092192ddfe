// Mends values of the wrong type, where a schema objects to them and only one thing can have been meant.
import type { z } from "zod";
import { isRecord } from "../../base/record.ts";
import { foldName } from "../../base/text.ts";

/** A mended value may hold others that need mending, as a budget given as a string does. */
const ROUNDS_MAX = 3;

export function coerce(input: unknown, schema: z.ZodType): unknown {
  let mended = input;
  for (let round = 0; round < ROUNDS_MAX; round++) {
    const { error } = schema.safeParse(mended, { jitless: true });
    if (!error) break;
    for (const issue of error.issues) mended = updated(mended, issue.path, (value) => meant(value, issue));
  }
  return mended;
}

/** The value that a string spells in JSON, or else the value itself. */
export function decoded(value: unknown): unknown {
  if (typeof value !== "string") return value;
  try {
    return JSON.parse(value.replace(/^(True|False)$/, (word) => word.toLowerCase()));
  } catch {
    // It is plain text.
    return value;
  }
}

function meant(value: unknown, issue: z.core.$ZodIssue): unknown {
  if (value === undefined || value === null) return undefined;
  if (issue.code === "invalid_value" && typeof value === "string") {
    return issue.values.find((choice) => foldName(String(choice)) === foldName(value)) ?? value;
  }
  if (issue.code !== "invalid_type" && issue.code !== "invalid_union") return value;
  const expected = issue.code === "invalid_type" ? issue.expected : undefined;
  // A number is not turned into a string: 1.10 has already become 1.1.
  if (expected === "string") return value;
  const parsed = decoded(value);
  if (expected === "array") return Array.isArray(parsed) ? parsed : [value];
  return parsed ?? value;
}

function updated(value: unknown, [key, ...rest]: PropertyKey[], change: (value: unknown) => unknown): unknown {
  if (key === undefined) return change(value);
  if (Array.isArray(value)) return value.with(Number(key), updated(value[Number(key)], rest, change));
  if (!isRecord(value) || !Object.hasOwn(value, key)) return value;
  return { ...value, [key]: updated(value[String(key)], rest, change) };
}

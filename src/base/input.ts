import type { z } from "zod";
import { isRecord } from "./record.ts";
import { Refusal } from "./refusal.ts";

const ISSUES_SHOWN_MAX = 8;

/**
 * Checks the input of a tool or an operation. A null counts as left out, since models send it for that, except in a
 * record, whose keys are another program's to judge.
 */
export function parseInput<Input>(name: string, schema: z.ZodType<Input>, raw: unknown): Input {
  const hasFields = isRecord(raw) && schema.type !== "record";
  const given = hasFields ? Object.fromEntries(Object.entries(raw).filter(([, value]) => value !== null)) : raw;
  // Compiling a schema would cost more than the few inputs that it ever checks.
  const parsed = schema.safeParse(given ?? {}, { jitless: true });
  if (parsed.success) return parsed.data;
  const issues = parsed.error.issues.slice(0, ISSUES_SHOWN_MAX);
  const causes = issues.map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ${message}` : message));
  throw new Refusal(
    "bad_input",
    `Bad input for ${name}. ${causes.join("; ").slice(0, 2000)}. Correct it and try again.`,
  );
}

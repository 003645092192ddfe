import { z } from "zod";
import type { ToolSpec } from "../../base/message.ts";
import type { AgentTool } from "./tool.ts";

/** Bounds on size are checked, but are not worth their tokens in every request. */
const UNSENT = new Set([
  "$schema",
  "additionalProperties",
  "minLength",
  "maxLength",
  "maximum",
  "minimum",
  "exclusiveMinimum",
  "maxItems",
]);

/** Marks an input that models send out of habit. It is taken, and left out of what they are told. */
export function unlisted<Schema extends z.ZodType>(schema: Schema) {
  return schema.optional().meta({ unlisted: true });
}

/** A tool as a model is told of it. */
export function specOf({ name, description, input }: AgentTool): ToolSpec {
  const schema = JSON.stringify(z.toJSONSchema(input, { io: "input" }), (key, value) =>
    UNSENT.has(key) || value?.unlisted === true ? undefined : value,
  );
  return { name, description, parameters: JSON.parse(schema) };
}

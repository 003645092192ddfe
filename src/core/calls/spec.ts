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

/** A tool as a model is told of it. */
export function specOf({ name, description, input }: AgentTool): ToolSpec {
  const schema = JSON.stringify(z.toJSONSchema(input, { io: "input" }), (key, value) =>
    UNSENT.has(key) ? undefined : value,
  );
  return { name, description, parameters: JSON.parse(schema) };
}

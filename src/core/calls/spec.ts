import { z } from "zod";
import type { ToolSpec } from "../../base/message.ts";
import type { AgentTool } from "../engine.ts";

const specs = new WeakMap<AgentTool, ToolSpec>();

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
export function specOf(tool: AgentTool): ToolSpec {
  return specs.getOrInsertComputed(tool, ({ name, description, input }) => {
    const schema = JSON.stringify(z.toJSONSchema(input, { io: "input" }), (key, value) =>
      UNSENT.has(key) ? undefined : value,
    );
    return { name, description, parameters: JSON.parse(schema) };
  });
}

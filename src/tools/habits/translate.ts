// Puts a call that was made out of habit into our terms. What cannot be translated stays, for the schema to refuse.
import { z } from "zod";
import type { Call } from "../../base/message.ts";
import { isRecord } from "../../base/record.ts";
import { foldName } from "../../base/text.ts";
import { type Habit, TOOL_HABITS } from "../../base/tool-habits.ts";
import type { AgentTool } from "../../core/calls/tool.ts";
import { matchTool } from "../../core/calls/toolbox.ts";
import { coerce, decoded } from "./coerce.ts";
import { patchIn } from "./patch-command.ts";
import { type Fields, SHAPES } from "./shapes.ts";

/** A call to none of `tools`, or one that is already in our terms, comes back as it is. */
export function translateCall(call: Call, tools: AgentTool[]): Call {
  const tool = matchTool(tools, call.name) ?? tools.find(({ name }) => isOtherName(call.name, TOOL_HABITS[name]));
  if (!tool) return call;
  const given = decoded(call.input);
  if (call.malformed || !isRecord(given)) return { ...call, name: tool.name };
  const own = tool.input instanceof z.ZodObject ? Object.keys(tool.input.shape) : [];
  const rename = (fields: Fields) => renamed(fields, own, TOOL_HABITS[tool.name] ?? {});
  const fields = rename(given);
  const shaped = SHAPES[tool.name]?.(fields, call.name, rename) ?? fields;
  const patch = tool.name === "bash" && !shaped.background && patchIn(String(shaped.command));
  if (patch) return { ...call, name: "apply_patch", input: patch };
  return { ...call, name: tool.name, input: coerce(shaped, tool.input) };
}

function isOtherName(called: string, { claudeCode, names = [] }: Habit = {}): boolean {
  return [claudeCode, ...names].some((name) => name !== undefined && foldName(name) === foldName(called));
}

function renamed(given: Fields, own: string[], { fields = {}, remarks = [], defaults = {} }: Habit): Fields {
  const result = new Map<string, unknown>();
  for (const [key, value] of Object.entries(given)) {
    const folded = foldName(key);
    const isKey = (name: string) => foldName(name) === folded;
    const isDefault = Object.entries(defaults).some(([name, usual]) => isKey(name) && Bun.deepEquals(value, usual));
    if (value === null || isDefault || remarks.some(isKey)) continue;
    const name = own.find(isKey) ?? Object.keys(fields).find((ours) => fields[ours]?.some(isKey)) ?? key;
    // Of two values for one input, neither may win in silence.
    const rival = given[name] ?? result.get(name) ?? value;
    result.set(name === key || Bun.deepEquals(rival, value) ? name : key, value);
  }
  return Object.fromEntries(result);
}

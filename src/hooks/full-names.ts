import type { Call } from "../base/message.ts";
import { isRecord } from "../base/record.ts";
import { Refusal } from "../base/refusal.ts";
import { entriesNamed } from "../config/catalogue.ts";
import { loadSkills } from "../config/skills.ts";
import { findType } from "../config/types.ts";
import type { HookRunner } from "./runner.ts";

/** A model may name a type or a skill in another case, or without its plugin. A hook knows only the full name. */
export function withFullNames(call: Call, runner: HookRunner): Call {
  const { name, input } = call;
  if (!isRecord(input)) return call;
  if (name === "skill" && typeof input.name === "string") {
    const [skill, ...others] = entriesNamed(loadSkills(runner.lookup()), input.name);
    return skill && others.length === 0 ? { ...call, input: { ...input, name: skill.name } } : call;
  }
  const type = input.type ?? (input.fork ? runner.agent.type : undefined);
  if (name !== "agent" || typeof type !== "string") return call;
  try {
    return { ...call, input: { ...input, type: findType(runner.lookup(), type).name } };
  } catch (error) {
    // The call itself is refused for the same reason.
    if (error instanceof Refusal) return call;
    throw error;
  }
}

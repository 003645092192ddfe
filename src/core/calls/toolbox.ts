import type { Profile } from "../../base/profile.ts";
import { deniesAll } from "../../permissions/judge.ts";
import type { Agent } from "../store/agents.ts";

/** A child needs these whatever its type says. */
const ESSENTIAL = new Set(["agent_report", "agent_send", "recall"]);
const FOR_PARENTS = new Set([
  "agent",
  "agent_stop",
  "agent_close",
  "agent_resume",
  "agent_hide",
  "agent_merge",
  "workflow",
]);
/** The rule that, by denying everything, takes a tool off the list. By default it has the tool's own name. */
const RULE_OF: Record<string, string> = { write: "edit", glob: "read", grep: "read" };

function matches(patterns: string[], name: string): boolean {
  return patterns.some((pattern) => pattern === "*" || new Bun.Glob(pattern).match(name));
}

/** Plan mode is left out of it on purpose: it comes and goes, and the list must stay the same for the cache. */
export function isOffered(name: string, { depth }: Pick<Agent, "depth">, profile: Profile): boolean {
  if (name === "agent_report") return depth > 0;
  if (name === "recall" || (ESSENTIAL.has(name) && depth > 0)) return true;
  if (FOR_PARENTS.has(name) && depth >= profile.limits.depth) return false;
  if (!matches(profile.tools, name) || matches(profile.disallowedTools, name)) return false;
  const { authority, settingsBounds } = profile;
  const rule = name.startsWith("agent_") ? "agent" : (RULE_OF[name] ?? name);
  return !deniesAll({ ...authority, bounds: [...settingsBounds, ...authority.bounds] }, rule);
}

export { specOf } from "./spec.ts";

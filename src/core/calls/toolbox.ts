import type { Profile } from "../../base/profile.ts";
import { Refusal } from "../../base/refusal.ts";
import { foldName, oneLine } from "../../base/text.ts";
import { MISSING_TOOLS } from "../../base/tool-habits.ts";
import { deniesAgentTool, deniesAll } from "../../permissions/judge.ts";
import type { Agent } from "../store/agents.ts";
import { authorityOf } from "../tree/profiles.ts";
import type { AgentTool } from "./tool.ts";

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
  if (name === "apply_patch") return ["edit", "write"].every((each) => isOffered(each, { depth }, profile));
  if (name === "agent_report") return depth > 0;
  if (name === "recall" || (ESSENTIAL.has(name) && depth > 0)) return true;
  if (FOR_PARENTS.has(name) && depth >= profile.limits.depth) return false;
  if (!matches(profile.tools, name) || matches(profile.disallowedTools, name)) return false;
  const authority = authorityOf({ ...profile, planning: false });
  return !(name.startsWith("agent_") ? deniesAgentTool(authority, name) : deniesAll(authority, RULE_OF[name] ?? name));
}

/** The tool that a model means. Models bend a name's case and separators, so those count only to break a tie. */
export function matchTool<Named extends { name: string }>(tools: Named[], called: string): Named | undefined {
  return tools.find(({ name }) => name === called) ?? tools.find(({ name }) => foldName(name) === foldName(called));
}

export function unknownTool(called: string, offered: { name: string }[], why = ""): Refusal {
  const names = offered.map(({ name }) => name).join(", ");
  const missing = MISSING_TOOLS.find((tool) => tool.names.some((name) => foldName(name) === foldName(called)));
  const cause = `You have no tool ${JSON.stringify(oneLine(called))}.${missing ? ` ${missing.advice}` : why}`;
  return new Refusal("unknown_tool", `${cause} Yours are: ${names}.`);
}

export function findTool(tools: AgentTool[], called: string): AgentTool {
  const tool = matchTool(tools, called);
  if (!tool) throw unknownTool(called, tools);
  return tool;
}

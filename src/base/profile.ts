// What an agent is allowed and told. Resolved when it is created, then stored.

import type { AgentHooks } from "./hook.ts";

export type Action = "allow" | "ask" | "deny";

export interface Rule {
  tool: string;
  pattern: string;
  action: Action;
}

/** Stands for plan mode among an agent's rules. It is never stored, so a refusal can know it by identity. */
export const PLAN_MODE_RULE: Rule = { tool: "edit", pattern: "*", action: "deny" };

/** Ends the cause of a failure that resuming alone would only repeat. */
export const NEEDS_NEW_BUDGET = "Its work so far is kept; resume it with a new budget to go on.";

/**
 * Everything that bounds an agent. Within a list the last matching rule wins. Across lists the strictest answer
 * wins, so a child, which has its parent's lists and perhaps more, can never do more than its parent.
 */
export interface Authority {
  /** What the program that holds the tree's conversation allows. It replaces Coppice's defaults, and `rules` beat it. */
  defaults?: Rule[];
  /** The user's rules. They are read after the defaults and may loosen them. */
  rules: Rule[];
  /** One list for each type between the root and this agent. Where none of a list matches, it allows. */
  bounds: Rule[][];
  /** Exact accesses that a person approved with "always". They turn an ask into an allow, never a deny. */
  granted: Omit<Rule, "action">[];
}

/** A folder outside its workspace that an agent uses without being asked about that. The rules for each file still hold. */
export interface OpenFolder {
  path: string;
  mayEdit: boolean;
}

export interface Limits {
  depth: number;
  children: number;
  agents: number;
  steps: number;
  requests: number;
  workers: number;
}

export interface Budget {
  usd?: number;
  tokens?: number;
  minutes?: number;
}

export interface AcpCommand {
  command: string;
  args: string[];
  /** The system prompt, in place of the program's own. */
  system?: string;
  /** The model to use if the program lacks the one that the agent's type pins. */
  fallbackModel?: string;
}

export interface Profile {
  prompt: string;
  /** The tools offered, by name or `*` pattern. Not authority: a child may be offered what its parent is not. */
  tools: string[];
  disallowedTools: string[];
  authority: Authority;
  /** Bounds that come from settings files. They are kept apart from those of types, since settings can change. */
  settingsBounds: Rule[][];
  limits: Limits;
  sandbox: boolean;
  /** Its type's own cap on steps, below `limits.steps`. */
  steps?: number;
  /** The user has put its tree in plan mode. */
  planning: boolean;
  /** Its changes are never merged. */
  scratch: boolean;
  acp?: AcpCommand;
  hooks?: AgentHooks;
}

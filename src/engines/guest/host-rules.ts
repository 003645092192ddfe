import type { Env } from "../../base/env.ts";
import type { Rule } from "../../base/profile.ts";
import { Refusal } from "../../base/refusal.ts";
import { isFields } from "../../config/json.ts";
import { expandRules, fromOpenCodeName, parseRules } from "../../config/rules.ts";
import { isBlanket } from "../../permissions/rules.ts";

/** An OpenCode conversation's resolved rules, of either generation, as a bound. */
export function hostRules(resolved: unknown[], env: Env): Rule[] {
  const { rules, problems } = parseRules(resolved);
  if (problems.length > 0) {
    const advice = "Without them it cannot bound workers. Upgrade Coppice.";
    throw new Refusal("bad_rules", `Coppice cannot read OpenCode's permission rules (${problems[0]}). ${advice}`);
  }
  // People turn off OpenCode's own sub-agents in order to use ours. A ban with exceptions, or on some types, holds.
  const lastChoice = rules.findLastIndex((rule) => rule.tool === "agent" && rule.action !== "deny");
  const kept = rules.filter((rule, index) => !(index > lastChoice && isBlanket(rule) && namesOwnTool(resolved[index])));
  return expandRules(
    kept.map((rule) => ({ ...rule, tool: fromOpenCodeName(rule.tool) })),
    env,
  );
}

function namesOwnTool(rule: unknown): boolean {
  return isFields(rule) && (rule.permission === "task" || rule.action === "subagent");
}

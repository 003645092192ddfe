import type { Env } from "../../base/env.ts";
import type { Rule } from "../../base/profile.ts";
import { isRecord } from "../../base/record.ts";
import { Refusal } from "../../base/refusal.ts";
import { blanket, expandRules, fromOpenCodeName, NAMED_TOOLS, parseRules } from "../../config/rules.ts";
import { isBlanket, matches } from "../../permissions/rules.ts";
import { foreignTool } from "../shared/offer.ts";

/** An OpenCode conversation's resolved rules, of either generation, as a bound. */
export function harnessRules(resolved: unknown[], env: Env): Rule[] {
  const { rules, problems } = parseRules(resolved);
  if (problems.length > 0) {
    const advice = "Without them it cannot bound workers. Upgrade Coppice.";
    throw new Refusal("bad_rules", `Coppice cannot read OpenCode's permission rules (${problems[0]}). ${advice}`);
  }
  // People turn off OpenCode's own sub-agents in order to use ours. A ban with exceptions, or on some types, holds.
  const lastChoice = rules.findLastIndex((rule) => rule.tool === "agent" && rule.action !== "deny");
  const kept = rules.filter((rule, index) => !(index > lastChoice && isBlanket(rule) && namesOwnTool(resolved[index])));
  return expandRules(
    kept.flatMap((rule) => namesOf(rule.tool).map((tool) => ({ ...rule, tool }))),
    env,
  );
}

/** A tool that Coppice lacks is also one that a worker on OpenCode may ask to use. */
function namesOf(tool: string): string[] {
  return tool === "*" || NAMED_TOOLS.includes(tool) ? [tool] : [fromOpenCodeName(tool), foreignTool(tool)];
}

/** Coppice asks before these by default, and OpenCode's rules decide the same things. */
const DECIDED_BY_HARNESS = ["bash", "external_directory", "webfetch", "mcp__*"];

/**
 * What the conversation may do unasked, so that its workers may too. The bound takes back its exceptions. Files that may
 * hold secrets are opened only by a rule that names them, and nothing here opens the sandbox.
 */
export function harnessDefaults(rules: Rule[]): Rule[] {
  const allows = rules
    .filter(({ action }) => action === "allow")
    .flatMap((rule) => {
      if (rule.tool === "*") return DECIDED_BY_HARNESS.map((tool) => ({ ...rule, tool }));
      if (rule.tool === "read" || rule.tool === "edit") return isBlanket(rule) ? [] : [rule];
      return DECIDED_BY_HARNESS.some((tool) => matches(tool, rule.tool)) ? [rule] : [];
    });
  // A worker's read or edit that names no path cannot be put to the rules for paths.
  return [...allows, ...["read", "edit"].map((tool) => blanket(foreignTool(tool), "ask"))];
}

function namesOwnTool(rule: unknown): boolean {
  return isRecord(rule) && (rule.permission === "task" || rule.action === "subagent");
}

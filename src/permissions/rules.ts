import type { Action, Authority, Rule } from "../base/profile.ts";

/** One thing to look up in the rules. */
export interface Lookup {
  tool: string;
  /** The answer when none of the user's rules applies. */
  fallback: Action;
  /** Whether a rule for this tool speaks about it. */
  applies(rule: Rule): boolean;
}

interface Decision {
  action: Action;
  /** Absent when the fallback decided. */
  rule?: Rule;
}

/** One reason why an access is not simply allowed. */
export interface Objection {
  action: "ask" | "deny";
  reason: string;
  /** The grant that lifts an ask. */
  grant: Omit<Rule, "action">;
  /** The rule tool that was consulted. */
  tool: string;
  rule?: Rule;
  personOnly?: boolean;
}

const STRICTNESS = { allow: 0, ask: 1, deny: 2 };

/** `*` is any text and `?` any one character. A closing ` *` also matches nothing, so `ls *` covers `ls`. */
export function matches(pattern: string, text: string): boolean {
  return matchesWhole(pattern, text) || (pattern.endsWith(" *") && matchesWhole(pattern.slice(0, -2), text));
}

/** Goes back only to the latest star. A regular expression would try all of them, which hostile text makes slow. */
function matchesWhole(pattern: string, text: string): boolean {
  let inPattern = 0;
  let star = -1;
  let starEnd = 0;
  for (let inText = 0; inText < text.length; ) {
    if (pattern[inPattern] === "*") {
      star = inPattern++;
      starEnd = inText;
    } else if (pattern[inPattern] === "?" || pattern[inPattern] === text[inText]) {
      inPattern++;
      inText++;
    } else if (star >= 0) {
      inPattern = star + 1;
      inText = ++starEnd;
    } else return false;
  }
  while (pattern[inPattern] === "*") inPattern++;
  return inPattern === pattern.length;
}

export function isBlanket(rule: Rule): boolean {
  return /^\*+$/.test(rule.pattern);
}

const rulesByTool = new WeakMap<Rule[], Map<string, Rule[]>>();

/** Each list of the authority, the user's first, with only the rules for `tool`. */
export function listsFor(authority: Authority, tool: string): Rule[][] {
  return [authority.rules, ...authority.bounds].map((list) =>
    rulesByTool
      .getOrInsertComputed(list, () => new Map())
      .getOrInsertComputed(tool, () => list.filter((rule) => matches(rule.tool, tool))),
  );
}

export function decide(authority: Authority, { tool, fallback, applies }: Lookup): Decision {
  const [own, ...bounds] = listsFor(authority, tool).map((list) => list.findLast(applies));
  let decision: Decision = { action: own?.action ?? fallback, rule: own };
  for (const rule of bounds) {
    if (rule && STRICTNESS[rule.action] > STRICTNESS[decision.action]) decision = { action: rule.action, rule };
  }
  return decision;
}

/** Asks the rules, and words their answer unless it is an allow. `why` explains the fallback. */
export function object(
  authority: Authority,
  lookup: Lookup,
  { what, why, ...rest }: { what: string; why?: string } & Pick<Objection, "grant" | "personOnly">,
): Objection[] {
  const { action, rule } = decide(authority, lookup);
  if (action === "allow") return [];
  const cause = rule ? `the rule ${rule.tool} ${JSON.stringify(rule.pattern)} says ${action}` : why;
  return [{ action, rule, tool: lookup.tool, reason: cause ? `${what}: ${cause}` : what, ...rest }];
}

/** Whether no use of `tool` can be allowed or asked for. */
export function deniesAll(authority: Authority, tool: string): boolean {
  return listsFor(authority, tool).some((list) => {
    const closing = list.findLast((rule) => isBlanket(rule) || rule.action !== "deny");
    return closing?.action === "deny";
  });
}

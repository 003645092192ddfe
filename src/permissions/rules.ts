import { type Action, type Authority, PLAN_MODE_RULE, type Rule } from "../base/profile.ts";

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

/** How an objection is put to a person or a model. `why` explains the fallback. */
export type Wording = { what: string; why?: string } & Pick<Objection, "grant" | "personOnly">;

/** An authority's rules, for the many lookups of one judgement. */
export class Rules {
  private readonly byTool = new Map<string, Rule[][]>();

  constructor(private readonly authority: Authority) {}

  /** Each list of the authority, the user's first, with only the rules for `tool`. */
  listsFor(tool: string): Rule[][] {
    const { defaults = [], rules, bounds } = this.authority;
    return this.byTool.getOrInsertComputed(tool, () =>
      [[...defaults, ...rules], ...bounds].map((list) => list.filter((rule) => matches(rule.tool, tool))),
    );
  }

  decide({ tool, fallback, applies }: Lookup): Decision {
    const [own, ...bounds] = this.listsFor(tool).map((list) => list.findLast(applies));
    let decision: Decision = { action: own?.action ?? fallback, rule: own };
    for (const rule of bounds) {
      if (rule && STRICTNESS[rule.action] > STRICTNESS[decision.action]) decision = { action: rule.action, rule };
    }
    return decision;
  }

  /** The decision in words, or nothing if it is an allow. */
  objections(lookup: Lookup, { what, why, ...rest }: Wording): Objection[] {
    const { action, rule } = this.decide(lookup);
    if (action === "allow") return [];
    const cause = rule ? describeRule(rule) : why;
    return [{ action, rule, tool: lookup.tool, reason: cause ? `${what}: ${cause}` : what, ...rest }];
  }

  /** Whether an "always" has lifted it. Grants are compared as text: a `*` in an approved command is no wildcard. */
  isGranted({ action, grant }: Objection): boolean {
    if (action === "deny") return false;
    return this.authority.granted.some(({ tool, pattern }) => tool === grant.tool && pattern === grant.pattern);
  }
}

function describeRule(rule: Rule): string {
  if (rule === PLAN_MODE_RULE) return "plan mode is on, and only the user can turn it off";
  return `the rule ${rule.tool} ${JSON.stringify(rule.pattern)} says ${rule.action}`;
}

/**
 * Whether a rule for a tool such as `agent_stop` speaks about it. A rule for `*` does not, or it would cut a child off
 * from its parent. These tools have no subject, so a pattern counts against every call and for none.
 */
export function governsAgentTool(rule: Rule): boolean {
  return rule.tool.startsWith("agent") && (isBlanket(rule) || rule.action !== "allow");
}

/** Whether no use of `tool` can be allowed or asked for. */
export function deniesAll(authority: Authority, tool: string): boolean {
  return new Rules(authority).listsFor(tool).some(closesWithDeny);
}

/** The same for a tool such as `agent_stop`. In a list where no rule names it, it goes with `agent`. */
export function deniesAgentTool(authority: Authority, tool: string): boolean {
  const rules = new Rules(authority);
  return rules.listsFor(tool).some((list, index) => {
    const named = list.findLast(governsAgentTool);
    return named ? named.action === "deny" : closesWithDeny(rules.listsFor("agent")[index] ?? []);
  });
}

function closesWithDeny(list: Rule[]): boolean {
  return list.findLast((rule) => isBlanket(rule) || rule.action !== "deny")?.action === "deny";
}

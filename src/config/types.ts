import { Refusal } from "../base/refusal.ts";
import { foldName, oneLine } from "../base/text.ts";
import { BUILT_IN, builtInTypes, GENERAL, installHint } from "./built-in-types.ts";
import { byName, catalogue } from "./catalogue.ts";
import type { ConfigLookup } from "./lookup.ts";
import { nearNames } from "./near.ts";
import { expandRules, firmDenies } from "./rules.ts";
import { trustOf } from "./trust.ts";
import { noAccess } from "./type-access.ts";
import type { AgentType, FoundType } from "./type-file.ts";
import { projectTypes, userTypes } from "./type-sources.ts";

export type { AgentType } from "./type-file.ts";

const CATALOGUE_CHARS_MAX = 1500;
const HOOKS_OFF = "Its hooks are off until you run `coppice trust`.";
const UNTRUSTED = "It starts a program that the project names; run `coppice trust`";

/** What models trained on other products call our built-in types. */
const SYNONYMS = new Map([
  ...["generalpurpose", "default", "worker", "build"].map((name) => [name, "general"] as const),
  ["explorer", "explore"],
]);

/** Built-in types first, then the rest by name. Of two with one name, the project's beats the user's, which beats ours. */
export function loadTypes(lookup: ConfigLookup): AgentType[] {
  const builtIns = builtInTypes(lookup.env).map((type) => ({ type, disabled: false }));
  const chosen = new Map<string, FoundType>();
  for (const scope of [builtIns, userTypes(lookup), withTrust(lookup, projectTypes(lookup))]) {
    for (const [key, found] of firstOfEachName(scope)) {
      const below = chosen.get(key);
      chosen.set(key, below ? replace(below, found) : found);
    }
  }
  const types = [...chosen.values()].flatMap(({ type, disabled }) => {
    if (disabled) return [];
    return type.rules.length > 0 ? { ...type, rules: expandRules(type.rules, lookup.env) } : type;
  });
  const isBuiltIn = (type: AgentType) => type.source === BUILT_IN;
  return [...types.filter(isBuiltIn), ...types.filter((type) => !isBuiltIn(type)).sort(byName)];
}

function withTrust(lookup: ConfigLookup, scope: FoundType[]): FoundType[] {
  if (!scope.some(({ type }) => type.acp ?? type.hooks) || trustOf(lookup).trusted) return scope;
  return scope.map(({ type, disabled }) => {
    if (!type.acp && !type.hooks) return { type, disabled };
    if (!type.acp) return withProblem({ type: { ...type, hooks: undefined }, disabled }, HOOKS_OFF);
    const refusal = { code: "untrusted", message: `The type ${type.name} cannot be used yet. ${UNTRUSTED}.` } as const;
    return { type: { ...type, ...noAccess(UNTRUSTED), acp: undefined, refusal }, disabled };
  });
}

function firstOfEachName(scope: FoundType[]): Map<string, FoundType> {
  const first = new Map<string, FoundType>();
  for (const found of scope) {
    const key = foldName(found.type.name);
    const earlier = first.get(key);
    first.set(key, earlier ? withProblem(earlier, `${found.type.source} has the same name and is not used.`) : found);
  }
  return first;
}

function withProblem(found: FoundType, problem: string): FoundType {
  return { ...found, type: { ...found.type, problems: [...found.type.problems, problem] } };
}

/** A replacement keeps the rules and hooks of what it replaces, so that no project can make `explore` write. */
function replace(below: FoundType, above: FoundType): FoundType {
  const { type } = above;
  if (below.type.source === type.source) return below;
  if (below.type.name === GENERAL.name) return withProblem(below, `${type.source} is not used: give it another name.`);
  const rules =
    below.type.rules.length > 0 ? [...type.rules, ...below.type.rules, ...firmDenies(type.rules)] : type.rules;
  const hooks = below.type.hooks ? [...below.type.hooks, ...(type.hooks ?? [])] : type.hooks;
  return { ...above, type: { ...type, rules, hooks, scratch: type.scratch || below.type.scratch } };
}

export function findType(lookup: ConfigLookup, name: string): AgentType {
  const key = foldName(name);
  if (key === GENERAL.name) return GENERAL;
  const types = loadTypes(lookup);
  const named = (wanted?: string) => types.find((type) => foldName(type.name) === wanted);
  const type = named(key) ?? named(SYNONYMS.get(key));
  if (!type) throw unknownType(types, name);
  if (type.refusal) throw new Refusal(type.refusal.code, type.refusal.message);
  return type;
}

function unknownType(types: AgentType[], name: string): Refusal {
  const names = types.map((type) => type.name);
  const near = new Set([...nearNames(name, names), ...searchTypes(types, name).map((type) => type.name)]);
  const offer =
    near.size > 0
      ? `Nearest: ${[...near].slice(0, 8).join(", ")}.`
      : `Use one such as ${names.slice(0, 8).join(", ")}.`;
  return new Refusal("unknown_type", `There is no agent type "${oneLine(name)}". ${installHint(name) ?? offer}`);
}

/** For a prompt: bounded, however many types there are. Those with neither tools nor a prompt are left out. */
export function describeTypes(types: AgentType[]): string {
  const usable = types.filter((type) => type.tools.length > 0 || type.prompt);
  return catalogue(
    usable,
    CATALOGUE_CHARS_MAX,
    (count) => `${count} more exist. Give a keyword as the type to see matches.`,
  );
}

/** The types that mention words of the query, best first. A word counts most in the name. */
export function searchTypes(types: AgentType[], query: string): AgentType[] {
  const words = query
    .split(/[\s,_-]+/, 16)
    .map(foldName)
    .filter(Boolean);
  if (words.length === 0) return types;
  const score = (type: AgentType) => {
    const [name, description] = [foldName(type.name), type.description.normalize("NFC").toLowerCase()];
    const points = words.map((word) => (name.includes(word) ? 3 : Number(description.includes(word))));
    return points.reduce((sum, each) => sum + each, name === words.join("") ? 10 : 0);
  };
  return types
    .map((type) => ({ type, points: score(type) }))
    .filter(({ points }) => points > 0)
    .sort((a, b) => b.points - a.points)
    .map(({ type }) => type);
}

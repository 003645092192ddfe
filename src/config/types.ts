import { nearNames } from "../base/near.ts";
import { Refusal } from "../base/refusal.ts";
import { foldName, oneLine } from "../base/text.ts";
import { BUILT_IN, builtInTypes, GENERAL, installHint } from "./built-in-types.ts";
import { byName, catalogue, describeMatches, entriesNamed, search } from "./catalogue.ts";
import type { ConfigLookup } from "./lookup.ts";
import { resolveServers, serverFileOf, serverLayer } from "./mcp-servers.ts";
import { expandRules, firmDenies } from "./rules.ts";
import { loadSettings, type Settings } from "./settings.ts";
import { loadSkills, readSkill } from "./skills.ts";
import { trustOf } from "./trust.ts";
import { noAccess } from "./type-access.ts";
import { type AgentType, changed, type FoundType, foundOf, withProblem } from "./type-file.ts";
import { pluginTypes, projectTypes, userTypes } from "./type-sources.ts";

export type { AgentType } from "./type-file.ts";

const CATALOGUE_CHARS_MAX = 1500;
const HOOKS_OFF = "Its hooks are off until you run `coppice trust`.";
const UNTRUSTED = "It starts a program that the project names; run `coppice trust`";

/** What models trained on other products call our built-in types. */
const SYNONYMS = new Map([
  ...["generalpurpose", "default", "worker", "build"].map((name) => [name, "general"] as const),
  ["explorer", "explore"],
]);

/** Built-in types first, then the nearest. Of two with one name, the project's beats the user's, which beats ours. */
function findTypes(lookup: ConfigLookup): FoundType[] {
  const builtIns = builtInTypes(lookup.env).map(foundOf);
  const scopes = [builtIns, pluginTypes(lookup), userTypes(lookup), withTrust(lookup, projectTypes(lookup))];
  const chosen = new Map<string, { found: FoundType; rank: number }>();
  for (const [index, scope] of scopes.entries()) {
    for (const [key, found] of firstOfEachName(scope)) {
      const below = chosen.get(key);
      const rank = scope === builtIns || below?.rank === 0 ? 0 : scopes.length - index;
      chosen.set(key, { found: below ? replace(below.found, found) : found, rank });
    }
  }
  return [...chosen.values()].sort((a, b) => a.rank - b.rank).flatMap(({ found }) => (found.disabled ? [] : found));
}

function load(found: FoundType, { env }: ConfigLookup): AgentType {
  const type = found.load();
  return type.rules.length > 0 ? { ...type, rules: expandRules(type.rules, env) } : type;
}

/** Built-in types first, then the rest by name. */
export function loadTypes(lookup: ConfigLookup): AgentType[] {
  const types = findTypes(lookup).map((found) => load(found, lookup));
  const isBuiltIn = (type: AgentType) => type.source === BUILT_IN;
  return [...types.filter(isBuiltIn), ...types.filter((type) => !isBuiltIn(type)).sort(byName)];
}

function withTrust(lookup: ConfigLookup, scope: FoundType[]): FoundType[] {
  if (!scope.some((found) => found.namesProgram) || trustOf(lookup).trusted) return scope;
  return scope.map((found) =>
    changed(found, ({ name, acp, mcpServers, hooks, problems }) => {
      if (!acp && !mcpServers) return hooks ? { hooks: undefined, problems: [...problems, HOOKS_OFF] } : {};
      const refusal = { code: "untrusted", message: `The type ${name} cannot be used yet. ${UNTRUSTED}.` } as const;
      return { ...noAccess(UNTRUSTED), acp: undefined, mcpServers: undefined, hooks: undefined, refusal };
    }),
  );
}

function firstOfEachName(scope: FoundType[]): Map<string, FoundType> {
  const first = new Map<string, FoundType>();
  for (const found of scope) {
    const key = foldName(found.name);
    const earlier = first.get(key);
    first.set(key, earlier ? withProblem(earlier, `${found.source} has the same name and is not used.`) : found);
  }
  return first;
}

/** A replacement keeps the rules and hooks of what it replaces, so that no project can make `explore` write. */
function replace(below: FoundType, above: FoundType): FoundType {
  if (below.source === above.source) return below;
  if (below.name === GENERAL.name) return withProblem(below, `${above.source} is not used: give it another name.`);
  return changed(above, ({ rules, hooks, scratch }) => {
    const kept = below.load();
    return {
      rules: kept.rules.length > 0 ? [...rules, ...kept.rules, ...firmDenies(rules)] : rules,
      hooks: kept.hooks ? [...kept.hooks, ...(hooks ?? [])] : hooks,
      scratch: scratch || kept.scratch,
    };
  });
}

export function findType(lookup: ConfigLookup, name: string): AgentType {
  const key = foldName(name);
  if (key === GENERAL.name) return GENERAL;
  const types = findTypes(lookup);
  const exact = (wanted?: string) => types.find((type) => foldName(type.name) === wanted);
  const meant = exact(key) ?? exact(SYNONYMS.get(key));
  const [found, ...others] = meant ? [meant] : entriesNamed(types, name);
  if (!found || others.length > 0) throw unknownType(types, name);
  const type = load(found, lookup);
  if (type.refusal) throw new Refusal(type.refusal.code, type.refusal.message);
  return withSkills(lookup, type);
}

/** Adds to its prompt the skills that its file names. One that cannot be found is a problem. */
export function withSkills(lookup: ConfigLookup, type: AgentType): AgentType {
  if (!type.skills?.length) return type;
  const skills = loadSkills(lookup);
  const [sections, problems] = [[type.prompt], [...type.problems]];
  for (const name of type.skills) {
    const ofItsPlugin = entriesNamed(
      skills,
      type.name.replace(/[^:]*$/, () => name),
    );
    const [skill] = [...ofItsPlugin, ...entriesNamed(skills, name)];
    if (skill) sections.push(`## The skill ${skill.name}\n${readSkill(skill, lookup)}`);
    else problems.push(`Its skill ${oneLine(name)} is not installed.`);
  }
  return { ...type, prompt: sections.filter(Boolean).join("\n\n"), problems };
}

/** The settings for an agent of this type, with its own servers. Those may hold secrets, so they are never stored. */
export function settingsFor(lookup: ConfigLookup, name: string): Settings {
  const settings = loadSettings(lookup);
  const type =
    name === GENERAL.name
      ? GENERAL
      : findTypes(lookup)
          .find((each) => each.name === name)
          ?.load();
  if (!type?.mcpServers) return settings;
  const own = resolveServers([serverLayer(serverFileOf(type))], lookup);
  return { ...settings, mcpServers: { ...settings.mcpServers, ...own.mcpServers } };
}

function unknownType(types: FoundType[], name: string): Refusal {
  const names = types.map((type) => type.name);
  const near = new Set([...nearNames(name, names), ...search(types, name).map((type) => type.name)]);
  const offer =
    near.size > 0
      ? `Nearest: ${[...near].slice(0, 8).join(", ")}.`
      : `Use one such as ${names.slice(0, 8).join(", ")}.`;
  return new Refusal("unknown_type", `There is no agent type "${oneLine(name)}". ${installHint(name) ?? offer}`);
}

/** For a prompt: bounded, however many types there are. */
export function describeTypes(lookup: ConfigLookup): string {
  const more = (count: number) => `${count} more exist. Find them with agent_list's types.`;
  return catalogue(usableTypes(lookup), CATALOGUE_CHARS_MAX, more);
}

export function describeTypesMatching(lookup: ConfigLookup, query: string): string {
  return describeMatches(usableTypes(lookup), query);
}

function usableTypes(lookup: ConfigLookup): FoundType[] {
  return findTypes(lookup).filter((found) => found.hasPrompt || found.load().tools.length > 0);
}

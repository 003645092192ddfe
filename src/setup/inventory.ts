// All that the user has set up, for Coppice or for another tool, and what becomes of each thing.

import { join } from "node:path";
import { targetAt } from "../base/files.ts";
import { Refusal } from "../base/refusal.ts";
import { BUILT_IN } from "../config/built-in-types.ts";
import { keyOf } from "../config/catalogue.ts";
import { findCommands } from "../config/commands.ts";
import { droppedGuards, guardsInHeader, openCodePluginFiles } from "../config/dropped-guards.ts";
import { textOf } from "../config/frontmatter.ts";
import { listHooks } from "../config/hook-list.ts";
import { Instructions } from "../config/instructions.ts";
import { loadJson } from "../config/json.ts";
import { type Layer, projectLayer, userLayer } from "../config/layers.ts";
import { type ConfigLookup, openCodeSettingsFiles, projectOf } from "../config/lookup.ts";
import { maskUrl } from "../config/mask.ts";
import { resolveServer, serverFileOf } from "../config/mcp-servers.ts";
import { loadPlugins, type Plugin, pluginsFolder } from "../config/plugins.ts";
import type { PromptFiles } from "../config/prompt-file.ts";
import type { ServerEntry } from "../config/schema.ts";
import { loadServerFiles, type ServerFile } from "../config/server-files.ts";
import { type SetupItem, untrusted, unused, used } from "../config/setup-item.ts";
import { findSkills } from "../config/skills.ts";
import { trustOf } from "../config/trust.ts";
import { pluginTypes, projectTypes, userTypes } from "../config/type-sources.ts";
import { loadTypes, withSkills } from "../config/types.ts";

export const INVENTORY: Record<string, (lookup: ConfigLookup) => SetupItem[]> = {
  types,
  skills: (lookup) => promptItems(findSkills(lookup)),
  commands,
  instructions: (lookup) =>
    new Instructions(lookup, { root: projectOf(lookup.folder), directory: lookup.folder }).items(),
  servers: listServers,
  plugins,
  hooks: listHooks,
  guards,
};

function guards(lookup: ConfigLookup): SetupItem[] {
  const files = [...findSkills(lookup).usable, ...findCommands(lookup).usable];
  return [...droppedGuards(lookup), ...files.flatMap(guardsInHeader)];
}

function types(lookup: ConfigLookup): SetupItem[] {
  const chosen = loadTypes(lookup).map((type) => withSkills(lookup, type));
  const items = chosen.map((type) => {
    if (type.refusal?.code === "untrusted") return untrusted(type);
    const problems = type.problems.join(" ").replace(/\.$/, "") || undefined;
    return type.refusal ? unused(type, problems ?? type.refusal.message) : used(type, problems);
  });
  const sources = new Map(chosen.map(({ name, source }) => [keyOf(name), source]));
  const others = [...projectTypes(lookup), ...userTypes(lookup), ...pluginTypes(lookup)].flatMap((type) => {
    const winner = sources.get(keyOf(type.name));
    if (winner === type.source) return [];
    if (winner === BUILT_IN) return unused(type, "a built-in type has its name");
    return unused(type, winner ? `${winner} has the same name` : "it is disabled");
  });
  return [...items, ...others];
}

function promptItems({ usable, unused: rest }: PromptFiles): SetupItem[] {
  return [...usable.map((file) => used(file)), ...rest];
}

function commands(lookup: ConfigLookup): SetupItem[] {
  const skills = new Map(findSkills(lookup).usable.map(({ name, source }) => [keyOf(name), source]));
  return promptItems(findCommands(lookup)).map((item) => {
    const skill = skills.get(keyOf(item.name));
    return skill && item.status === "used" ? unused(item, `the skill ${skill} has the same name`) : item;
  });
}

export function listServers(lookup: ConfigLookup): SetupItem[] {
  const { trusted } = trustOf(lookup);
  const own = (scope: ServerFile["scope"], { source, mcpServers = {} }: Layer): ServerFile => ({
    source,
    scope,
    servers: mcpServers,
    broken: {},
  });
  const foreign = Object.groupBy(loadServerFiles(lookup), ({ scope }) => scope);
  const strongestFirst = [
    ...(foreign.user ?? []),
    own("user", userLayer(lookup)),
    ...(foreign.project ?? []),
    own("project", projectLayer(lookup)),
    ...(foreign.local ?? []),
  ].reverse();
  const winners = new Map<string, string>();
  const itemsOf = (taken: Map<string, string>) => (file: ServerFile) => {
    const { source, scope } = file;
    const entries = Object.entries(file.servers).map(([name, entry]) => {
      const winner = taken.get(name);
      if (winner) return unused({ name, source }, `${winner} has the same name`);
      if (scope === "project" && !trusted && !entry.disabled) return untrusted({ name, source });
      if (scope !== "user" || !entry.disabled) taken.set(name, source);
      const problem = serverProblem(entry, lookup);
      return problem ? unused({ name, source }, problem) : used({ name, source });
    });
    const broken = Object.entries(file.broken).map(([name, why]) => unused({ name, source }, why));
    return [...entries, ...broken, ...(file.problem ? [unused({ name: "all", source }, file.problem)] : [])];
  };
  const ofTypes = loadTypes(lookup)
    .filter((type) => type.mcpServers)
    .map(serverFileOf);
  return [...strongestFirst.flatMap(itemsOf(winners)), ...ofTypes.flatMap((file) => itemsOf(new Map())(file))];
}

function serverProblem(entry: ServerEntry, { env, folder }: ConfigLookup): string | undefined {
  if (entry.disabled) return "it is turned off";
  try {
    resolveServer(entry, env, folder);
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}

/** What a plugin may hold that Coppice has no use for: its key in the manifest, and its usual file or folder. */
const FOREIGN_PARTS = { lspServers: ".lsp.json", outputStyles: "output-styles", workflows: "workflows", bin: "bin" };

function plugins(lookup: ConfigLookup): SetupItem[] {
  const { enabled, unused: off, problems } = loadPlugins(lookup);
  const named = ({ id, root }: Plugin) => ({ name: id, source: root });
  const caveat = ({ root, manifest }: Plugin) => {
    const parts = Object.entries(FOREIGN_PARTS).filter(([key, path]) => manifest[key] || targetAt(join(root, path)));
    return parts.length > 0 ? `Coppice does not use its ${parts.map(([key]) => key).join(", ")}` : undefined;
  };
  return [
    ...enabled.map((plugin) => used(named(plugin), caveat(plugin))),
    ...off.map((plugin) => unused(named(plugin), plugin.why)),
    ...problems.map((problem) => unused({ name: "all", source: pluginsFolder(lookup.env) ?? "" }, problem)),
    ...openCodePlugins(lookup).map((plugin) => unused(plugin, "it is code for OpenCode's own process")),
  ];
}

function openCodePlugins(lookup: ConfigLookup): { name: string; source: string }[] {
  const listed = openCodeSettingsFiles(lookup).flatMap((source) => {
    const { plugin, plugins } = loadJson(source)?.fields ?? {};
    // An entry may be a pair of a name and options, which may hold keys.
    const names = [plugin, plugins]
      .flat()
      .map((entry) => textOf([entry].flat()[0]))
      .filter(Boolean);
    return names
      .filter((name) => !name.endsWith("/src/opencode"))
      .map((name) => ({ name: URL.parse(name)?.host ? maskUrl(name) : name, source }));
  });
  return [...listed, ...openCodePluginFiles(lookup)];
}

// The files of other tools that define MCP servers. A fault in one costs those servers, and not the run.

import { basename, join } from "node:path";
import type { Rule } from "../base/profile.ts";
import { isRecord } from "../base/record.ts";
import { loadClaudeSettings } from "./claude-settings.ts";
import { cachedByStat, readText } from "./files.ts";
import { namesIn } from "./frontmatter.ts";
import { type Fields, type JsonFile, loadJson, parseJson } from "./json.ts";
import {
  type ConfigLookup,
  codexSettingsFiles,
  openCodeFilesIn,
  projectFolders,
  projectOf,
  userOpenCodeFiles,
} from "./lookup.ts";
import { declaredPaths, pluginVariables } from "./plugin-parts.ts";
import { loadPlugins, type Plugin } from "./plugins.ts";
import { blanket } from "./rules.ts";
import { checkServer, type ServerEntry } from "./schema.ts";
import { codexEntry, fromCodex, fromOpenCode, fromPlugin, type ServerDialect } from "./server-dialects.ts";
import { loadToml } from "./toml.ts";

export interface ServerFile {
  source: string;
  /** Those of the project need trust. `local` is the user's own file, speaking of this project. */
  scope: "user" | "project" | "local";
  servers: Record<string, ServerEntry>;
  /** Why each of the others cannot be used, by name. */
  broken: Record<string, string>;
  /** Why the file as a whole cannot. */
  problem?: string;
  /** What the file says of which of its servers' tools may be called. */
  bound?: Rule[];
}

/** Claude Code keeps history in the same file, which can grow to many megabytes. */
const CLAUDE_STATE_BYTES_MAX = 64 << 20;

/** Weakest first. */
export function loadServerFiles(lookup: ConfigLookup): ServerFile[] {
  const { env } = lookup;
  const project = projectOf(lookup.folder);
  const codex = codexSettingsFiles(lookup);
  const openCode = projectFolders(lookup).toReversed().flatMap(openCodeFilesIn);
  const claude = claudeState(lookup, project);
  const ofClaude = [
    ...loadPlugins(lookup).enabled.flatMap((plugin) => pluginServers(plugin, project)),
    ...claude.user,
    ...mcpJson(join(project, ".mcp.json"), "project", checkServer),
    ...claude.local,
  ];
  const turnedOff = ofClaude.length > 0 ? [...claude.turnedOff, ...turnedOffInSettings(lookup)] : [];
  for (const { servers } of ofClaude) {
    for (const name of turnedOff)
      if (Object.hasOwn(servers, name)) servers[name] = { ...servers[name], disabled: true };
  }
  return [
    ...codex.user.flatMap((path) => codexServers(path, "user")),
    ...userOpenCodeFiles(env).flatMap((path) => openCodeServers(path, "user")),
    ...codex.project.flatMap((path) => codexServers(path, "project")),
    ...openCode.flatMap((path) => openCodeServers(path, "project")),
    ...ofClaude,
  ].sort((a, b) => SCOPES.indexOf(a.scope) - SCOPES.indexOf(b.scope));
}

const SCOPES = ["user", "project", "local"];

export function readServers(
  place: Pick<ServerFile, "source" | "scope" | "problem">,
  entries: unknown,
  dialect: ServerDialect = checkServer,
): ServerFile {
  const empty = { ...place, servers: {}, broken: {} };
  if (place.problem || entries === undefined) return empty;
  if (!isRecord(entries)) return { ...empty, problem: "mcpServers must be an object in { }" };
  const checked = Object.entries(entries)
    .map(([name, entry]) => ({ name, ...dialect(entry) }))
    .filter(({ name, value }) => !isCoppice(name, value));
  return {
    ...place,
    servers: Object.fromEntries(checked.flatMap(({ name, value }) => (value ? [[name, value]] : []))),
    broken: Object.fromEntries(checked.flatMap(({ name, problem }) => (problem ? [[name, problem]] : []))),
  };
}

/** `coppice setup` adds Coppice to these very files. Its agents have its tools already. */
function isCoppice(name: string, { command = "", args = [] }: ServerEntry = {}): boolean {
  return (
    name === "coppice" || (args.includes("mcp") && [command, ...args].some((word) => basename(word) === "coppice"))
  );
}

function mcpJson(source: string, scope: ServerFile["scope"], dialect: ServerDialect): ServerFile[] {
  const file = loadJson(source);
  if (!file) return [];
  const { $schema, inputs, ...fields } = file.fields;
  return [
    readServers({ source, scope, problem: file.problem }, fields.mcpServers ?? fields.servers ?? fields, dialect),
  ];
}

/** Named as in Claude Code, so that rules for their tools carry over. */
function pluginServers(plugin: Plugin, project: string): ServerFile[] {
  const dialect = fromPlugin({ ...pluginVariables(plugin), CLAUDE_PROJECT_DIR: project });
  const paths = new Set([join(plugin.root, ".mcp.json"), ...declaredPaths(plugin, "mcpServers")]);
  const inline = [plugin.manifest.mcpServers].flat().filter(isRecord);
  const manifest = { source: join(plugin.root, ".claude-plugin/plugin.json"), scope: "user" } as const;
  const prefixed = <T>(byName: Record<string, T>) =>
    Object.fromEntries(Object.entries(byName).map(([name, value]) => [`plugin:${plugin.name}:${name}`, value]));
  return [
    ...[...paths].flatMap((path) => mcpJson(path, "user", dialect)),
    ...inline.map((entries) => readServers(manifest, entries, dialect)),
  ].map((file) => ({ ...file, servers: prefixed(file.servers), broken: prefixed(file.broken) }));
}

const loadClaudeState = cachedByStat((path, stats): JsonFile => {
  const { text, problem } = readText(path, stats, CLAUDE_STATE_BYTES_MAX);
  if (problem) return { fields: {}, problem };
  try {
    // Many times faster than the parser that can say what is wrong.
    const { mcpServers, projects } = JSON.parse(text);
    return { fields: { mcpServers, projects } };
  } catch {
    return parseJson(text);
  }
});

function claudeState({ env, folder }: ConfigLookup, project: string) {
  const holder = env.CLAUDE_CONFIG_DIR || env.HOME;
  const source = join(holder ?? "", ".claude.json");
  const file = holder ? loadClaudeState(source) : undefined;
  if (!file) return { user: [], local: [], turnedOff: [] };
  const { mcpServers, projects } = file.fields;
  const here: Fields[] = isRecord(projects)
    ? [...new Set([project, folder])].map((path) => projects[path]).filter(isRecord)
    : [];
  return {
    user: [readServers({ source, scope: "user", problem: file.problem }, mcpServers)],
    local: here.map((entry) => readServers({ source, scope: "local" }, entry.mcpServers)),
    turnedOff: here.flatMap((entry) => [entry.disabledMcpServers, entry.disabledMcpjsonServers].flatMap(namesIn)),
  };
}

function turnedOffInSettings(lookup: ConfigLookup): string[] {
  return loadClaudeSettings(lookup).flatMap(({ fields }) => namesIn(fields.disabledMcpjsonServers));
}

/** Version 2 puts them one level deeper, under `servers`. */
function openCodeServers(source: string, scope: ServerFile["scope"]): ServerFile[] {
  const file = loadJson(source);
  const mcp = file?.fields.mcp;
  if (!isRecord(mcp)) return [];
  const { servers, timeout, ...flat } = mcp;
  return [
    readServers(
      { source, scope, problem: file?.problem },
      { ...flat, ...(isRecord(servers) && servers) },
      fromOpenCode,
    ),
  ];
}

function codexServers(source: string, scope: ServerFile["scope"]): ServerFile[] {
  const file = loadToml(source);
  if (!file) return [];
  const entries = file.fields.mcp_servers;
  const bound = Object.entries(isRecord(entries) ? entries : {}).flatMap(([name, entry]) => {
    const { enabled_tools: only, disabled_tools: never = [] } = codexEntry().safeParse(entry).data ?? {};
    const rule = (action: Rule["action"]) => (tool: string) => blanket(`mcp__${name}__${tool}`, action);
    return [...(only ? [rule("deny")("*"), ...only.map(rule("allow"))] : []), ...never.map(rule("deny"))];
  });
  const read = readServers({ source, scope, problem: file.problem }, entries, fromCodex);
  return [bound.length > 0 ? { ...read, bound } : read];
}

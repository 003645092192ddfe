// The files that declare hooks. Whether each may run is decided in hooks.ts.

import { dirname, join, resolve } from "node:path";
import type { Env } from "../base/env.ts";
import { isRecord } from "../base/record.ts";
import { oneLine } from "../base/text.ts";
import { type ClaudeSettings, isOfProject } from "./claude-settings.ts";
import { EXPORT_INSTEAD, type HookOrigin, type ParsedHooks, parseHooks } from "./hook-entries.ts";
import { type JsonFile, loadJson } from "./json.ts";
import { projectLayer, userLayer } from "./layers.ts";
import { type ConfigLookup, projectFolders, projectOf, userPaths } from "./lookup.ts";
import { type Plugin, type Plugins, pluginsFolder } from "./plugins.ts";
import { loadToml } from "./toml.ts";

const CODEX_FILES = ["hooks.json", "config.toml"];
/** Variables that only tune Claude Code itself. */
const OF_CLAUDE_CODE = /^(ANTHROPIC|CLAUDE_CODE|DISABLE|ENABLE|OTEL|MCP|MAX|API|BASH_(DEFAULT|MAX))_/;

export function ownHooks(lookup: ConfigLookup): ParsedHooks[] {
  const [user, project] = [userLayer(lookup), projectLayer(lookup)];
  return [
    parseHooks(user.hooks, { source: user.source, dialect: "claude" }),
    parseHooks(project.hooks, { source: project.source, dialect: "claude", project: projectOf(lookup.folder) }),
  ];
}

/** A file that cannot be read is named along with its rules. */
export function claudeHooks(file: ClaudeSettings, env: Env): ParsedHooks {
  const { source, fields } = file;
  const project = isOfProject(file) ? dirname(dirname(source)) : undefined;
  const { hooks, unused } = parseHooks(fields.hooks, { source, dialect: "claude", project });
  const unset = Object.keys(isRecord(fields.env) ? fields.env : {}).filter(
    (name) => !OF_CLAUDE_CODE.test(name) && env[name] === undefined,
  );
  if (unset.length > 0) unused.push({ source, what: `env (${oneLine(unset.join(", "), 200)})`, why: EXPORT_INSTEAD });
  return { hooks, unused };
}

/** A plugin that is on and cannot be read may hold guards. */
export function brokenPluginHooks({ unused, problems }: Plugins, env: Env): ParsedHooks {
  const source = pluginsFolder(env) ?? "";
  const broken = unused.filter(({ isBroken }) => isBroken);
  return {
    hooks: [],
    unused: [
      ...broken.map(({ id, why }) => ({ source, what: `any hook of the plugin ${oneLine(id)}`, why })),
      ...problems.map((why) => ({ source, what: "any hook of a plugin", why })),
    ],
  };
}

export function pluginHooks({ root, data, manifest }: Plugin): ParsedHooks[] {
  const origin = (source: string): HookOrigin => ({ source, dialect: "claude", plugin: { root, data } });
  const declared: unknown[] = [manifest.hooks ?? []].flat();
  const named = declared.filter((each) => typeof each === "string").map((path) => resolve(root, path));
  const inFiles = [...new Set([join(root, "hooks", "hooks.json"), ...named])].flatMap((source) => {
    const file = loadJson(source) ?? (named.includes(source) ? { fields: {}, problem: "it does not exist" } : null);
    return file ? hooksIn(file, origin(source)) : [];
  });
  const inManifest = origin(join(root, ".claude-plugin", "plugin.json"));
  return [...inFiles, ...declared.filter(isRecord).map((block) => parseHooks(block.hooks ?? block, inManifest))];
}

export function codexHooks(lookup: ConfigLookup): ParsedHooks[] {
  const ofUser = CODEX_FILES.flatMap((name) => userPaths(lookup.env, "codex", name));
  const ofProject = projectFolders(lookup).flatMap((project) =>
    CODEX_FILES.map((name) => ({ source: join(project, ".codex", name), project })),
  );
  const origins = [
    ...ofUser.map((source) => ({ source })),
    ...ofProject.filter(({ source }) => !ofUser.includes(source)),
  ];
  return origins.flatMap((origin) => {
    const file = origin.source.endsWith(".toml") ? loadCodexSettings(origin.source) : loadJson(origin.source);
    return file ? hooksIn(file, { ...origin, dialect: "codex" }) : [];
  });
}

function loadCodexSettings(path: string): JsonFile | undefined {
  const file = loadToml(path);
  const hooks = file?.fields.hooks;
  // Under `state`, Codex notes which hooks it trusts.
  return file && { ...file, fields: { hooks: isRecord(hooks) ? { ...hooks, state: [] } : hooks } };
}

function hooksIn({ fields, problem }: JsonFile, origin: HookOrigin): ParsedHooks {
  const { hooks, unused } = parseHooks(fields.hooks, origin);
  return { hooks, unused: problem ? [{ source: origin.source, what: "part of it", why: problem }, ...unused] : unused };
}

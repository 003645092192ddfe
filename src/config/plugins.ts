// The plugins that Claude Code has installed: https://code.claude.com/docs/en/plugins-reference

import { join } from "node:path";
import * as z from "zod/mini";
import type { Env } from "../base/env.ts";
import { isInside, targetAt } from "../base/files.ts";
import { lazy } from "../base/lazy.ts";
import { isRecord } from "../base/record.ts";
import { type ClaudeScope, type ClaudeSettings, isOfProject, loadClaudeSettings } from "./claude-settings.ts";
import { type Fields, loadJson } from "./json.ts";
import { type ConfigLookup, userPaths } from "./lookup.ts";

export interface Plugin {
  /** `name@marketplace`. */
  id: string;
  /** What its agents, skills and commands are prefixed with. */
  name: string;
  /** Its folder, which is what `${CLAUDE_PLUGIN_ROOT}` stands for. */
  root: string;
  /** What `${CLAUDE_PLUGIN_DATA}` stands for. It may not exist yet. */
  data: string;
  /** Whom it was installed for. The user installed it either way, so it needs no trust. */
  scope: ClaudeScope;
  /** Its `plugin.json`, over what its marketplace declares for it. */
  manifest: Fields;
}

export interface UnusedPlugin extends Plugin {
  why: string;
  /** The project's file that turns it off, if the user's own settings have it on. */
  disabledBy?: string;
  /** It is on, and cannot be read. */
  isBroken?: boolean;
}

export interface Plugins {
  enabled: Plugin[];
  unused: UnusedPlugin[];
  /** Each names a file that cannot be made out. */
  problems: string[];
}

const installation = lazy(() =>
  z.object({
    scope: z.enum(["user", "project", "local", "managed"]),
    installPath: z.string(),
    projectPath: z.optional(z.string()),
    entryDeclarations: z.optional(z.looseObject({ relativeSource: z.optional(z.string()) })),
  }),
);
type Installation = z.infer<ReturnType<typeof installation>>;

const installations = lazy(() => z.object({ plugins: z.record(z.string(), z.array(installation())) }));
const folderMarketplace = lazy(() =>
  z.object({ source: z.object({ source: z.literal("directory"), path: z.string() }) }),
);

export function pluginsFolder(env: Env): string | undefined {
  return env.CLAUDE_CODE_PLUGIN_CACHE_DIR || userPaths(env, "claude", "plugins")[0];
}

/** Those installed for the user or for this project. Where there are none, it costs one `stat`. */
export function loadPlugins(lookup: ConfigLookup): Plugins {
  const found: Plugins = { enabled: [], unused: [], problems: [] };
  const folder = pluginsFolder(lookup.env);
  if (!folder) return found;
  const source = join(folder, "installed_plugins.json");
  const file = loadJson(source);
  if (!file) return found;
  const { data } = installations().safeParse(file.fields);
  if (file.problem || !data) {
    found.problems.push(`${source}: ${file.problem ?? "its format is unknown; update Claude Code or Coppice"}`);
  }
  const settings = loadClaudeSettings(lookup);
  for (const [id, all] of Object.entries(data?.plugins ?? {})) {
    const installed =
      all.find(({ projectPath }) => projectPath && isInside(lookup.folder, projectPath)) ??
      all.find(({ projectPath }) => !projectPath);
    if (!installed) continue;
    const { problem, ...plugin } = readPlugin(id, installed, folder);
    const unused = whyDisabled(plugin, settings) ?? (problem ? { why: problem, isBroken: true } : undefined);
    if (unused) found.unused.push({ ...plugin, ...unused });
    else found.enabled.push(plugin);
  }
  return found;
}

function readPlugin(id: string, installed: Installation, folder: string): Plugin & { problem?: string } {
  const [listedName = id, marketplace = ""] = id.split(/@(?=[^@]*$)/);
  const { relativeSource, ...declared } = installed.entryDeclarations ?? {};
  // A marketplace that is a local folder is read in place, so its copy in the cache may be stale.
  const local =
    relativeSource &&
    folderMarketplace().safeParse(loadJson(join(folder, "known_marketplaces.json"))?.fields[marketplace]).data;
  const inPlace = local && join(local.source.path, relativeSource);
  const root = inPlace && targetAt(inPlace) ? inPlace : installed.installPath;
  const source = join(root, ".claude-plugin", "plugin.json");
  const file = loadJson(source);
  const manifest = { ...declared, ...file?.fields };
  const name = typeof manifest.name === "string" ? manifest.name : listedName;
  const data = join(folder, "data", id.replace(/[^\w-]/g, "-"));
  const plugin = { id, name, root, data, scope: installed.scope, manifest };
  if (!file && !targetAt(root)) return { ...plugin, problem: `its folder ${root} is gone; install it again` };
  return file?.problem ? { ...plugin, problem: `${source}: ${file.problem}` } : plugin;
}

function whyDisabled(plugin: Plugin, settings: ClaudeSettings[]): Pick<UnusedPlugin, "why" | "disabledBy"> | undefined {
  const switches = settings.flatMap(({ fields: { enabledPlugins }, source, scope }) => {
    const value = isRecord(enabledPlugins) ? enabledPlugins[plugin.id] : undefined;
    return value === undefined ? [] : [{ source, scope, isOn: value === true }];
  });
  const isOnForUser = switches.findLast((each) => !isOfProject(each))?.isOn;
  const deciding = switches.at(-1);
  if (!deciding) return { why: "it is not enabled" };
  if (!deciding.isOn) {
    return { why: `${deciding.source} turns it off`, disabledBy: isOnForUser ? deciding.source : undefined };
  }
  // A repository must not start a plugin that the user has left off.
  if (isOnForUser || isOfProject(plugin)) return undefined;
  return { why: `only the project enables it; run \`claude plugin install ${plugin.id} --scope local\`` };
}

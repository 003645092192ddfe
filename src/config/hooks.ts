// Which of the hooks that the user and the project declare may run.

import type { Hook } from "../base/hook.ts";
import { plural } from "../base/text.ts";
import { type ClaudeSettings, isOfProject, loadClaudeSettings } from "./claude-settings.ts";
import { describeHandler, describeTrigger, noticeOf, type ParsedHooks, type UnusedHook } from "./hook-entries.ts";
import { brokenPluginHooks, claudeHooks, codexHooks, ownHooks, pluginHooks } from "./hook-sources.ts";
import type { ConfigLookup } from "./lookup.ts";
import { loadPlugins } from "./plugins.ts";
import { projectProgramTypes } from "./type-sources.ts";

/** Hooks that are declared together, and whatever turns them off. */
interface Group extends ParsedHooks {
  /** One of the user's own files does. */
  offIn?: string;
  /** A file of the project's would, if it were trusted. */
  offInProject?: string;
}

/** All that is declared, before trust is known. */
export interface DeclaredHooks {
  groups: Group[];
  /** Those of the project's types, which bind only agents of those types. */
  ofProjectTypes: Hook[];
}

export interface HookSettings {
  used: Hook[];
  awaitingTrust: Hook[];
  unused: UnusedHook[];
  /** For the start of a run. What the user has turned off is no news. */
  notices: string[];
}

export function declaredHooks(lookup: ConfigLookup, settings = loadClaudeSettings(lookup)): DeclaredHooks {
  const managed = settings.filter(({ scope }) => scope === "managed");
  const others = settings.filter(({ scope }) => scope !== "managed");
  const switches = {
    offIn:
      setBy(managed, "allowManagedHooksOnly") ??
      setBy(
        settings.filter((file) => !isOfProject(file)),
        "disableAllHooks",
      ),
    offInProject: setBy(settings.filter(isOfProject), "disableAllHooks"),
  };
  const plugins = loadPlugins(lookup);
  const ofPlugins = [
    ...plugins.enabled.flatMap(pluginHooks),
    brokenPluginHooks(plugins, lookup.env),
    ...plugins.unused.flatMap(({ disabledBy, ...plugin }) =>
      disabledBy ? pluginHooks(plugin).map((group) => ({ ...group, offInProject: disabledBy })) : [],
    ),
  ];
  const groups = [
    ...managed.map((file) => ({ ...claudeHooks(file, lookup.env), offIn: setBy(managed, "disableAllHooks") })),
    ...ownHooks(lookup),
    ...[...others.map((file) => claudeHooks(file, lookup.env)), ...ofPlugins].map((group) => ({
      ...switches,
      ...group,
    })),
    ...codexHooks(lookup),
  ];
  return { groups, ofProjectTypes: projectProgramTypes(lookup).flatMap((type) => type.hooks ?? []) };
}

/** The strongest file that has the switch, if it has it on. */
function setBy(files: ClaudeSettings[], key: string): string | undefined {
  const deciding = files.findLast(({ fields }) => fields[key] !== undefined);
  return deciding?.fields[key] === true ? deciding.source : undefined;
}

interface ProjectsPart {
  added: Hook[];
  /** Each file of the project's that turns off hooks of the user's. */
  disabling: { source: string; hooks: Hook[] }[];
}

/** What needs trust. */
export function projectsPart({ groups, ofProjectTypes }: DeclaredHooks): ProjectsPart {
  const live = groups.filter(({ offIn }) => !offIn);
  const added = live.flatMap(({ hooks, offInProject }) => (offInProject ? [] : hooks.filter(({ project }) => project)));
  const disabling = live.flatMap(({ hooks, offInProject: source }) =>
    source && hooks.some(({ project }) => !project) ? { source, hooks } : [],
  );
  return { added: [...added, ...ofProjectTypes], disabling };
}

export function resolveHooks(declared: DeclaredHooks, trusted: boolean): HookSettings {
  const awaitingTrust = trusted ? [] : projectsPart(declared).added;
  const resolved: HookSettings = { used: [], awaitingTrust, unused: [], notices: [] };
  for (const { hooks, unused, offIn, offInProject } of declared.groups) {
    for (const hook of hooks) {
      const disabler = offIn ?? (trusted || hook.project ? offInProject : undefined);
      if (disabler) resolved.unused.push({ ...describeHook(hook), why: `${disabler} turns it off` });
      else if (trusted || !hook.project) resolved.used.push(hook);
    }
    resolved.unused.push(...unused);
    if (!offIn) resolved.notices.push(...unused.map(noticeOf));
  }
  if (awaitingTrust.length > 0) {
    const count = plural(awaitingTrust.length, "hook");
    resolved.notices.push(`The project's hooks are off until you run \`coppice trust\` (${count}).`);
  }
  return { ...resolved, notices: [...new Set(resolved.notices)] };
}

export function describeHook(hook: Hook): Omit<UnusedHook, "why"> {
  return { source: hook.source, what: `${describeTrigger(hook)}: ${describeHandler(hook.handler)}` };
}

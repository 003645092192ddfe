// What restrains an agent in another tool, and cannot here. None of it may be dropped without a word.

import { basename, join } from "node:path";
import { isRecord } from "../base/record.ts";
import { loadClaudeSettings } from "./claude-settings.ts";
import { findFiles, loadText } from "./files.ts";
import { type Fields, loadJson } from "./json.ts";
import { type ConfigLookup, codexSettingsFiles, openCodeSettingsFiles, projectFolders, userPaths } from "./lookup.ts";
import type { PromptFile } from "./prompt-file.ts";
import { type SetupItem, unused } from "./setup-item.ts";
import { loadToml } from "./toml.ts";
import { adjustsAnotherAgent } from "./type-entries.ts";

/** A dotted key, whether its value restrains, and what to do here in its place. */
type Guard = [key: string, restrains: (value: unknown) => boolean, advice: string];

const isSet = (value: unknown) => value !== undefined;
const isFilled = (value: unknown) => Array.isArray(value) && value.length > 0;
const deniesWithExceptions = (value: unknown) => isRecord(value) && isFilled(value.denyRead) && isSet(value.allowRead);
const is = (wanted: string) => (value: unknown) => value === wanted;

const CLAUDE: Guard[] = [
  ["permissions.defaultMode", is("plan"), "start in plan mode"],
  ["permissions.disableBypassPermissionsMode", is("disable"), "do not pass --auto"],
  ["sandbox.filesystem", deniesWithExceptions, "deny the paths of its denyRead under permission.read"],
  ["sandbox.network.deniedDomains", isFilled, "a command has no network until you allow it, and then has all of it"],
  ["allowedMcpServers", isSet, "deny the others' tools with a rule"],
];

const CODEX: Guard[] = [
  ["sandbox_mode", is("read-only"), "set permission.edit to deny or ask"],
  ["approval_policy", is("untrusted"), "set permission.bash to ask"],
  ["shell_environment_policy.exclude", isFilled, "unset those variables before you start"],
  ["shell_environment_policy.include_only", isFilled, "unset the other variables before you start"],
];

const HEADER_KEYS = { hooks: "hooks", disallowedtools: "disallowed-tools" };

export function droppedGuards(lookup: ConfigLookup): SetupItem[] {
  const codex = codexSettingsFiles(lookup);
  return [
    ...loadClaudeSettings(lookup).flatMap(({ source, fields }) => keysIn(source, fields, CLAUDE)),
    ...[...codex.user, ...codex.project].flatMap((source) => keysIn(source, loadToml(source)?.fields ?? {}, CODEX)),
    ...openCodeSettingsFiles(lookup).flatMap(agentRulesIn),
    ...guardingPlugins(lookup),
  ];
}

export function guardsInHeader({ fields, source }: PromptFile): SetupItem[] {
  const why = "a skill or a command cannot set it; move it to your settings or an agent file";
  return Object.entries(HEADER_KEYS).flatMap(([folded, name]) => (fields[folded] ? unused({ name, source }, why) : []));
}

export function guardNotice({ source, name, why }: SetupItem): string {
  return `${source}: the guard ${name} does not hold here: ${why}.`;
}

export function openCodePluginFiles(lookup: ConfigLookup): { name: string; source: string }[] {
  const holders = [
    ...userPaths(lookup.env, "opencode", ""),
    ...projectFolders(lookup).map((at) => join(at, ".opencode")),
  ];
  return holders
    .flatMap((holder) => ["plugin", "plugins"].flatMap((name) => findFiles(join(holder, name), /\.[jt]s$/, 0)))
    .map((source) => ({ name: basename(source), source }));
}

/** Only those that can refuse a call are guards. */
function guardingPlugins(lookup: ConfigLookup): SetupItem[] {
  return openCodePluginFiles(lookup)
    .filter(({ source }) => /execute\.before|permission\.ask/.test(loadText(source)?.text ?? ""))
    .map((plugin) => unused(plugin, "OpenCode's plugins do not run; write its check as a hook"));
}

function keysIn(source: string, fields: Fields, guards: Guard[]): SetupItem[] {
  return guards.flatMap(([name, restrains, advice]) => {
    const value = name
      .split(".")
      .reduce<unknown>((holder, key) => (isRecord(holder) ? holder[key] : undefined), fields);
    return restrains(value) ? [unused({ name, source }, `Coppice has no such setting; ${advice}`)] : [];
  });
}

/** Rules for one of OpenCode's own agents, such as `build`, have no type to belong to. */
function agentRulesIn(source: string): SetupItem[] {
  const { agent, agents } = loadJson(source)?.fields ?? {};
  return [agent, agents]
    .filter(isRecord)
    .flatMap(Object.entries)
    .flatMap(([name, entry]) => {
      if (!isRecord(entry) || !adjustsAnotherAgent(name, entry)) return [];
      const restrains = /"(deny|ask)"|false/.test(JSON.stringify([entry.permission, entry.permissions, entry.tools]));
      const why =
        "it adjusts an agent that is defined elsewhere; move its rules to permission, or to that agent's file";
      return restrains ? [unused({ name: `agent.${name}`, source }, why)] : [];
    });
}

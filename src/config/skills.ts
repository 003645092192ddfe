import { basename, dirname, join } from "node:path";
import type { Env } from "../base/env.ts";
import { oneLine } from "../base/text.ts";
import { catalogue } from "./catalogue.ts";
import { findFiles } from "./files.ts";
import { isOn, textOf } from "./frontmatter.ts";
import { type ConfigLookup, projectFolders, projectOf, userPaths } from "./lookup.ts";
import { declaredPaths, fillVariables, pluginVariables } from "./plugin-parts.ts";
import { loadPlugins, type Plugin, pluginsFolder } from "./plugins.ts";
import { firstOfEach, loadMarkdown, type PromptFile, type PromptFiles } from "./prompt-file.ts";
import { type SetupItem, unused } from "./setup-item.ts";

const CATALOGUE_CHARS_MAX = 2000;
const CATALOGUE_FILES_MAX = 40;
const MORE = "More exist. Find them with the tool's search.";
const SKILL_FILE = /\/skill\.md$/i;
const VENDORS = ["claude", "agents", "opencode", "codex"] as const;
const PROJECT_FOLDERS = [...["coppice", ...VENDORS].map((tool) => `.${tool}/skills`), ".opencode/skill"];

function ownSkillFolders(home: string, env: Env): string[] {
  const foreign = VENDORS.flatMap((vendor) => userPaths(env, vendor, "skills"));
  return [join(home, "skills"), ...foreign, ...userPaths(env, "opencode", "skill")];
}

/** Where the user's skills keep the files that they mention. */
export function userSkillFolders(home: string, env: Env): string[] {
  const plugins = pluginsFolder(env);
  return [...ownSkillFolders(home, env), ...(plugins ? [join(plugins, "cache")] : [])];
}

/** Whether a path in a project leads through one of its folders of skills. */
export function isInSkillFolder(path: string): boolean {
  return PROJECT_FOLDERS.some((folder) => path.includes(`/${folder}/`));
}

/** The project's, the user's, then those of plugins, which are named `plugin:name`. Each is read when it is asked for. */
function* eachSkill(lookup: ConfigLookup): Generator<PromptFile | SetupItem> {
  const folders = [
    ...projectFolders(lookup).flatMap((folder) => PROJECT_FOLDERS.map((name) => join(folder, name))),
    ...ownSkillFolders(lookup.home, lookup.env),
  ];
  for (const folder of folders) for (const path of findFiles(folder, SKILL_FILE, 2)) yield readSkillFile(path);
  for (const plugin of loadPlugins(lookup).enabled)
    for (const path of skillFilesOf(plugin)) yield readSkillFile(path, plugin);
}

export function findSkills(lookup: ConfigLookup): PromptFiles {
  return firstOfEach([...eachSkill(lookup)]);
}

/** Paths in the manifest add to the usual folder. A plugin with neither may be one skill itself. */
function skillFilesOf(plugin: Plugin): string[] {
  const folders = [join(plugin.root, "skills"), ...declaredPaths(plugin, "skills")];
  const found = folders.flatMap((folder) => findFiles(folder, SKILL_FILE, 1));
  return found.length > 0 ? found : findFiles(plugin.root, SKILL_FILE, 0);
}

/** A header is required, which also keeps a link from passing off some other file as a skill. */
function readSkillFile(source: string, plugin?: Plugin): PromptFile | SetupItem {
  const { fields, body = "", problem } = loadMarkdown(source) ?? {};
  const own = oneLine(textOf(fields?.name) || basename(dirname(source))).normalize("NFC");
  const name = plugin ? `${oneLine(plugin.name)}:${own}` : own;
  if (!fields) return unused({ name, source }, problem ?? "it has no header between two --- lines");
  const variables = { ...(plugin && pluginVariables(plugin)), CLAUDE_SKILL_DIR: dirname(source) };
  return { name, description: textOf(fields.description), source, dialect: "claude", fields, body, variables };
}

function forModels({ usable }: PromptFiles): PromptFile[] {
  return usable.filter(({ fields }) => !isOn(fields.disablemodelinvocation));
}

/** The skills that a model may use. */
export function loadSkills(lookup: ConfigLookup): PromptFile[] {
  return forModels(findSkills(lookup));
}

/** For a prompt, and empty if there are none. Only the nearest fit, so only those are read. */
export function describeSkills(lookup: ConfigLookup): string {
  const nearest = nearestSkills(lookup);
  return catalogue(forModels(nearest), CATALOGUE_CHARS_MAX, () => MORE, nearest.hasUnread);
}

/** Those that a start can afford to read. */
export function nearestSkills(lookup: ConfigLookup): PromptFiles & { hasUnread: boolean } {
  const files = [...eachSkill(lookup).take(CATALOGUE_FILES_MAX + 1)];
  return { ...firstOfEach(files), hasUnread: files.length > CATALOGUE_FILES_MAX };
}

/** The skill's instructions, and where to find the files that they mention. */
export function readSkill({ source, body, variables }: PromptFile, lookup: ConfigLookup): string {
  const text = fillVariables(body, { ...variables, CLAUDE_PROJECT_DIR: projectOf(lookup.folder) });
  return `Paths in this skill are relative to ${dirname(source)}\n\n${text}`;
}

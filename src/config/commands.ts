// The user's custom commands: prompts that they call as `/name arguments`.

import { realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { ifReachable } from "../base/files.ts";
import { isRecord } from "../base/record.ts";
import { oneLine } from "../base/text.ts";
import { BUILT_IN_COMMANDS } from "./built-in-commands.ts";
import { entriesNamed, keyOf } from "./catalogue.ts";
import { foldKeys, isOn, textOf } from "./frontmatter.ts";
import { loadJson } from "./json.ts";
import {
  type ConfigLookup,
  openCodeFilesIn,
  projectFolders,
  projectOf,
  userOpenCodeFiles,
  userPaths,
} from "./lookup.ts";
import { filesIn, type NamedFile, pluginFiles, pluginVariables } from "./plugin-parts.ts";
import { loadPlugins } from "./plugins.ts";
import { type Dialect, firstOfEach, loadMarkdown, type PromptFile, type PromptFiles } from "./prompt-file.ts";
import { type SetupItem, unused } from "./setup-item.ts";
import { findSkills, readSkill } from "./skills.ts";
import { includeFiles } from "./type-entries.ts";

type Found = PromptFile | SetupItem;

const OPENCODE_FOLDERS = ["commands", "command"];

/** The project's, the user's, then those of plugins. */
export function findCommands(lookup: ConfigLookup): PromptFiles {
  const { env, home } = lookup;
  const inFolders = (dialect: Dialect, folders: string[], prefix = "") =>
    folders.flatMap((folder) => filesIn(folder)).map((file) => readCommand(file, dialect, prefix));
  const ofProject = projectFolders(lookup).flatMap((folder) => [
    ...inFolders("claude", [join(folder, ".coppice/commands"), join(folder, ".claude/commands")]),
    ...inFolders(
      "opencode",
      OPENCODE_FOLDERS.map((name) => join(folder, ".opencode", name)),
    ),
    ...openCodeFilesIn(folder).flatMap((path) => commandsInSettings(path, projectOf(lookup.folder), lookup)),
  ]);
  const ofUser = [
    ...inFolders("claude", [join(home, "commands"), ...userPaths(env, "claude", "commands")]),
    ...inFolders(
      "opencode",
      OPENCODE_FOLDERS.flatMap((name) => userPaths(env, "opencode", name)),
    ),
    ...userOpenCodeFiles(env).flatMap((path) => commandsInSettings(path, "/", lookup)),
    ...inFolders("codex", userPaths(env, "codex", "prompts"), "prompts:"),
  ];
  const ofPlugins = loadPlugins(lookup).enabled.flatMap((plugin) =>
    pluginFiles(plugin, "commands").map((file) =>
      readCommand(file, "claude", `${plugin.name}:`, pluginVariables(plugin)),
    ),
  );
  return firstOfEach([...ofProject, ...ofUser, ...ofPlugins]);
}

/** All that the user can call: commands and skills. As in Claude Code, a skill wins over a command with its name. */
export function loadCallable(lookup: ConfigLookup): PromptFile[] {
  const skills = findSkills(lookup)
    .usable.filter(({ fields }) => isOn(fields.userinvocable ?? true))
    .map((skill) => ({ ...skill, name: typeable(skill.name), body: readSkill(skill, lookup) }));
  const taken = new Set(skills.map(({ name }) => keyOf(name)));
  const own = [...findCommands(lookup).usable.filter(({ name }) => !taken.has(keyOf(name))), ...skills];
  return [...own, ...BUILT_IN_COMMANDS.filter(({ name }) => entriesNamed(own, name).length === 0)];
}

/** A space would end the name. */
function typeable(name: string): string {
  return oneLine(name, 200).replaceAll(" ", "-");
}

function readCommand({ source, stem }: NamedFile, dialect: Dialect, prefix: string, variables = {}): Found {
  const name = typeable(prefix + (dialect === "opencode" ? stem : stem.replaceAll("/", ":")));
  // A command needs no header, so a link could pass off any file, such as a key, as one.
  const isMarkdown = /\.md$/i.test(basename(ifReachable(() => realpathSync(source)) ?? ""));
  const file = isMarkdown ? loadMarkdown(source) : undefined;
  if (!file) return unused({ name, source }, "it does not lead to a Markdown file");
  const { fields = {}, body, problem } = file;
  if (problem || !body) return unused({ name, source }, problem ?? "it has no text");
  const description = textOf(fields.description) || oneLine(body.replace(/^#+|\n[\s\S]*/g, ""), 200);
  return { name, description, source, dialect, fields, body, variables };
}

/** The entries under `command` in OpenCode's settings, or `commands` in version 2. */
function commandsInSettings(source: string, top: string, { env }: ConfigLookup): Found[] {
  const file = loadJson(source);
  const entries = [file?.fields.commands, file?.fields.command].filter(isRecord).flatMap(Object.entries);
  return entries.map(([key, entry]) => {
    const name = typeable(key);
    const fields = isRecord(entry) ? foldKeys(entry) : {};
    const { text: body, problem = file?.problem } = includeFiles(textOf(fields.template), source, top, env);
    if (problem || !body) return unused({ name, source }, problem ?? "it has no template");
    return { name, description: textOf(fields.description), source, dialect: "opencode", fields, body, variables: {} };
  });
}

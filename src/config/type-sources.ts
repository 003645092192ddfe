import { join } from "node:path";
import { oneLine } from "../base/text.ts";
import {
  type ConfigLookup,
  openCodeFilesIn,
  projectFolders,
  projectOf,
  userOpenCodeFiles,
  userPaths,
} from "./lookup.ts";
import { filesIn, fillVariables, type NamedFile, pluginFiles, pluginVariables } from "./plugin-parts.ts";
import { loadPlugins } from "./plugins.ts";
import { noAccess } from "./type-access.ts";
import { modelInSettings, typesInSettings } from "./type-entries.ts";
import { type AgentType, changed, type FoundType, loadTypeFile, renamed } from "./type-file.ts";

const TYPE_FILE = /(?<!\/readme)\.(md|toml)$/i;
const OPENCODE_FOLDERS = ["agents", "agent"];

/** The project's types, strongest first. */
export function projectTypes(lookup: ConfigLookup): FoundType[] {
  const foreign = [".claude/agents", ...OPENCODE_FOLDERS.map((name) => `.opencode/${name}`), ".codex/agents"];
  const project = projectOf(lookup.folder);
  const typesAt = (folder: string) => [
    ...typesIn(join(folder, ".coppice/agents")),
    ...foreign.flatMap((name) => typesIn(join(folder, name))).map(withoutProgram),
    ...openCodeFilesIn(folder).flatMap((path) => typesInSettings(path, project, lookup.env).map(withoutProgram)),
  ];
  return projectFolders(lookup).flatMap((folder) => typesAt(folder).map((found) => withHooksOf(folder, found)));
}

function withHooksOf(project: string, found: FoundType): FoundType {
  if (!found.namesProgram) return found;
  return changed(found, ({ hooks }) => ({ hooks: hooks?.map((hook) => ({ ...hook, project })) }));
}

/** The user's types, strongest first. */
export function userTypes({ home, env }: ConfigLookup): FoundType[] {
  const foreign = [
    ...userPaths(env, "claude", "agents"),
    ...OPENCODE_FOLDERS.flatMap((name) => userPaths(env, "opencode", name)),
    ...userPaths(env, "codex", "agents"),
  ];
  const inSettings = userOpenCodeFiles(env).flatMap((path) => typesInSettings(path, "/", env));
  return [...typesIn(join(home, "agents")), ...[...foreign.flatMap(typesIn), ...inSettings].map(withoutProgram)];
}

/** The model that OpenCode's settings pin for its agent of that name, such as a cheaper one for `explore`. */
export function modelPinnedInOpenCode(lookup: ConfigLookup, name: string): string | undefined {
  const strongestFirst = [...projectFolders(lookup).flatMap(openCodeFilesIn), ...userOpenCodeFiles(lookup.env)];
  return strongestFirst.map((path) => modelInSettings(path, name)).find(Boolean);
}

/** Named `plugin:name`. As in Claude Code, a plugin's servers and hooks count only in its own settings, not in an agent file. */
export function pluginTypes(lookup: ConfigLookup): FoundType[] {
  return loadPlugins(lookup).enabled.flatMap((plugin) =>
    typesOf(pluginFiles(plugin, "agents"))
      .map(withoutProgram)
      .map((found) => renamed(found, `${oneLine(plugin.name)}:${found.name}`))
      .map((found) =>
        changed(found, ({ prompt, problems, mcpServers, hooks }) => ({
          prompt: fillVariables(prompt, pluginVariables(plugin)),
          problems: mcpServers || hooks ? [...problems, "A plugin's agent cannot add servers or hooks."] : problems,
          mcpServers: undefined,
          hooks: undefined,
        })),
      ),
  );
}

/** Those of the project's types that the user may have to trust. */
export function projectProgramTypes(lookup: ConfigLookup): AgentType[] {
  return projectTypes(lookup).flatMap((found) => (found.namesProgram ? found.load() : []));
}

function typesIn(folder: string): FoundType[] {
  return typesOf(filesIn(folder, TYPE_FILE));
}

function typesOf(files: NamedFile[]): FoundType[] {
  return files.flatMap(({ source, stem }) => {
    const found = loadTypeFile(source);
    return found && !found.name ? renamed(found, oneLine(stem)) : (found ?? []);
  });
}

/** Only our own folders may name a program. */
function withoutProgram(found: FoundType): FoundType {
  if (!found.namesProgram) return found;
  const problem = "The key acp counts only in .coppice/agents and COPPICE_HOME/agents; move the file";
  return changed(found, ({ acp }) => (acp ? { ...noAccess(problem), acp: undefined } : {}));
}

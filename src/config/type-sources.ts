import { join } from "node:path";
import type { AcpCommand } from "../base/profile.ts";
import { oneLine } from "../base/text.ts";
import { findFiles } from "./files.ts";
import {
  type ConfigLookup,
  openCodeFilesIn,
  projectFolders,
  projectOf,
  userOpenCodeFiles,
  userPaths,
} from "./lookup.ts";
import { noAccess } from "./type-access.ts";
import { typesInSettings } from "./type-entries.ts";
import { type FoundType, loadTypeFile } from "./type-file.ts";

const TYPE_FILE = /(?<!\/readme)\.(md|toml)$/i;
const OPENCODE_FOLDERS = ["agents", "agent"];

/** The project's types, strongest first. */
export function projectTypes(lookup: ConfigLookup): FoundType[] {
  const foreign = [".claude/agents", ...OPENCODE_FOLDERS.map((name) => `.opencode/${name}`), ".codex/agents"];
  const project = projectOf(lookup.folder);
  const typesOf = (folder: string) => [
    ...typesIn(join(folder, ".coppice/agents")),
    ...foreign.flatMap((name) => typesIn(join(folder, name))).map(withoutProgram),
    ...openCodeFilesIn(folder).flatMap((path) => typesInSettings(path, project, lookup.env).map(withoutProgram)),
  ];
  return projectFolders(lookup).flatMap((folder) => typesOf(folder).map((found) => withHooksOf(folder, found)));
}

function withHooksOf(project: string, found: FoundType): FoundType {
  const hooks = found.type.hooks?.map((hook) => ({ ...hook, project }));
  return hooks ? { ...found, type: { ...found.type, hooks } } : found;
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

export function projectAcpCommands(lookup: ConfigLookup): { name: string; acp: AcpCommand; source: string }[] {
  return projectFolders(lookup)
    .flatMap((folder) => typesIn(join(folder, ".coppice/agents")))
    .flatMap(({ type: { name, acp, source } }) => (acp ? [{ name, acp, source }] : []));
}

function typesIn(folder: string): FoundType[] {
  return findFiles(folder, TYPE_FILE).flatMap((path) => {
    const found = loadTypeFile(path);
    if (!found || found.type.name) return found ?? [];
    const name = oneLine(path.slice(folder.length + 1).replace(/\.\w+$/, "")).normalize("NFC");
    return { ...found, type: { ...found.type, name } };
  });
}

/** Only our own folders may name a program. */
function withoutProgram(found: FoundType): FoundType {
  if (!found.type.acp) return found;
  const access = noAccess("The key acp counts only in .coppice/agents and COPPICE_HOME/agents; move the file");
  return { ...found, type: { ...found.type, ...access, acp: undefined } };
}

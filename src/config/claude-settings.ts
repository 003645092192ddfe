// Where Claude Code keeps its settings: https://code.claude.com/docs/en/settings

import { join } from "node:path";
import { findFiles } from "./files.ts";
import { type JsonFile, loadJson } from "./json.ts";
import { type ConfigLookup, projectFolders, userPaths } from "./lookup.ts";

/** Whose file it is. Those of `project` and `local` scope lie in the repository, so anyone may have written them. */
export type ClaudeScope = "user" | "project" | "local" | "managed";

export interface ClaudeSettings extends JsonFile {
  source: string;
  scope: ClaudeScope;
}

export const MANAGED_FOLDER =
  process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";

export function isOfProject({ scope }: { scope: ClaudeScope }): boolean {
  return scope === "project" || scope === "local";
}

/** The files that exist, weakest first. */
export function loadClaudeSettings(lookup: ConfigLookup, managedFolder = MANAGED_FOLDER): ClaudeSettings[] {
  const load = (scope: ClaudeScope, paths: string[]) =>
    paths.flatMap((source) => {
      const file = loadJson(source);
      return file ? [{ ...file, source, scope }] : [];
    });
  const user = userPaths(lookup.env, "claude", "settings.json");
  const folders = projectFolders(lookup).toReversed();
  // In the home folder, the project's file is the user's own.
  const inProject = (name: string) =>
    folders.map((folder) => join(folder, ".claude", name)).filter((path) => !user.includes(path));
  const dropIns = findFiles(join(managedFolder, "managed-settings.d"), /\.json$/, 0);
  return [
    ...load("user", user),
    ...load("project", inProject("settings.json")),
    ...load("local", inProject("settings.local.json")),
    ...load("managed", [join(managedFolder, "managed-settings.json"), ...dropIns]),
  ];
}

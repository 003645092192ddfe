// Where a plugin keeps its agents, skills, commands and MCP servers.

import { basename, join, resolve } from "node:path";
import { isInside } from "../base/files.ts";
import { findFiles } from "./files.ts";
import type { Plugin } from "./plugins.ts";

const MARKDOWN_FILE = /(?<!\/readme)\.md$/i;

export interface NamedFile {
  source: string;
  /** Its path below the folder in which it was found, without the extension. */
  stem: string;
}

export function filesIn(folder: string, wanted = MARKDOWN_FILE): NamedFile[] {
  return findFiles(folder, wanted).map((source) => ({ source, stem: stemOf(source.slice(folder.length + 1)) }));
}

function stemOf(path: string): string {
  return path.replace(/\.\w+$/, "").normalize("NFC");
}

/** The paths that the manifest gives under `key`. None may lead out of the plugin. */
export function declaredPaths({ root, manifest }: Plugin, key: string): string[] {
  const given = [manifest[key]].flat().filter((path) => typeof path === "string");
  return given.map((path) => resolve(root, path)).filter((path) => isInside(path, resolve(root)));
}

/** Paths in the manifest replace the usual folder, and may name files or folders. */
export function pluginFiles(plugin: Plugin, part: "agents" | "commands"): NamedFile[] {
  const declared = declaredPaths(plugin, part);
  return (declared.length > 0 ? declared : [join(plugin.root, part)]).flatMap((path) =>
    /\.md$/i.test(path) ? { source: path, stem: stemOf(basename(path)) } : filesIn(path),
  );
}

export function pluginVariables({ root, data }: Plugin): Record<string, string> {
  return { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: data };
}

/** Replaces each `${NAME}` that has a value, and leaves the others. */
export function fillVariables(text: string, values: Record<string, string>): string {
  return text.replace(/\$\{(CLAUDE_\w+)\}/g, (mention, name: string) => values[name] ?? mention);
}

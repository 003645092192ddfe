// Claude Code's `Tool(specifier)` syntax: https://code.claude.com/docs/en/permissions

import { join } from "node:path";
import type { Action, Rule } from "../base/profile.ts";
import { PATH_TOOLS, ruleTool } from "./rules.ts";

/** What the paths in a settings file are relative to. */
interface Anchors {
  /** For `/path`. Empty for the workspace. */
  slash: string;
  /** The project's own path, which a pattern for "a folder of this name, anywhere" must not catch. */
  project: string;
}

export function splitSpecifier(entry: string): { name: string; specifier?: string } {
  const [, name = entry, specifier] = /^([^(]*)\((.*)\)$/s.exec(entry.trim()) ?? [];
  return { name: name.trim(), specifier: specifier?.trim().normalize("NFC") };
}

export function claudeRules(entry: string, action: Action, anchors: Anchors = { slash: "", project: "" }): Rule[] {
  const { name, specifier } = splitSpecifier(entry);
  const tool = ruleTool(name);
  // A bare name in a deny means that name at any depth. An allow is read narrowly.
  const given =
    action === "allow" && PATH_TOOLS.includes(tool) ? specifier?.replace(/^(\.\/)?(?=[^/~])/, "/") : specifier;
  return patternsOf(tool, given || "*", anchors).map((pattern) => ({ tool, pattern, action }));
}

function patternsOf(tool: string, specifier: string, anchors: Anchors): string[] {
  if (specifier === "*") return ["*"];
  if (PATH_TOOLS.includes(tool)) return pathPatterns(specifier, anchors);
  if (tool === "agent")
    return [...new Set(specifier.split(",").flatMap((type) => [type.trim(), type.trim().toLowerCase()]))];
  if (tool === "webfetch" && specifier.startsWith("domain:")) {
    const host = specifier.slice("domain:".length).trim().toLowerCase();
    return ["", "/*", ":*"].map((rest) => `*://${host}${rest}`);
  }
  return [specifier.replace(/:\*$/, " *")];
}

/** From gitignore syntax. Our `*` also crosses folders, so a result may match a little more than its source. */
function pathPatterns(specifier: string, { slash, project }: Anchors): string[] {
  const path = anchored(specifier.replace(/\[[^[\]]+\]/g, "?").replace(/(?<=.)\/(\*\*)?$/, ""), slash);
  const aboveWorkspaces = `${project}/`;
  const catchesWorkspace = (pattern: string) => {
    const name = /^\*(\/[^*]+)\*(\/\*)?$/.exec(pattern)?.[1];
    return name !== undefined && aboveWorkspaces.includes(name);
  };
  const patterns = [path.replaceAll("**/", ""), path.replace(/^\*\*\//, ""), path.replaceAll("/**/", "/"), path]
    .map((pattern) => pattern.replace(/\*+/g, "*"))
    .flatMap((pattern) => [pattern, `${pattern}/*`]);
  return [...new Set(patterns)].filter((pattern) => !catchesWorkspace(pattern));
}

function anchored(path: string, slash: string): string {
  if (path.startsWith("//")) return path.slice(1);
  if (path.startsWith("/")) return join(slash, path.slice(1));
  const relative = path.replace(/^\.\//, "");
  return relative.includes("/") || relative === "~" ? relative : `**/${relative}`;
}

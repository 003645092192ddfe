import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import type { Env } from "../base/env.ts";
import { targetAt } from "../base/files.ts";

/** Where, and for whom, configuration is looked up. */
export interface ConfigLookup {
  /** COPPICE_HOME. */
  home: string;
  /** Where the tree was started. */
  folder: string;
  env: Env;
  /** The hash from `trustOf` that the user last approved for this project. */
  trustedHash?: string;
}

/** The nearest git top at or above `folder`, else `folder` itself. */
export function projectOf(folder: string): string {
  return foldersUp(folder, "/").find((at) => targetAt(join(at, ".git"))) ?? resolve(folder);
}

/** `bottom` and its parents up to `top`, nearest first. Just `bottom` if it is not inside `top`. */
export function foldersUp(bottom: string, top: string): string[] {
  const folders: string[] = [];
  for (let at = resolve(bottom); ; at = dirname(at)) {
    folders.push(at);
    if (at === resolve(top)) return folders;
    if (at === dirname(at)) return [resolve(bottom)];
  }
}

export function projectFolders(lookup: ConfigLookup): string[] {
  return foldersUp(lookup.folder, projectOf(lookup.folder));
}

type Vendor = "claude" | "codex" | "opencode" | "agents";

/** `name` in the user's folder for another tool: one path, or none if the environment gives no such folder. */
export function userPaths(env: Env, vendor: Vendor, name: string): string[] {
  const under = (parent: string | undefined, child: string) => parent && join(parent, child);
  const folder = {
    claude: () => env.CLAUDE_CONFIG_DIR || under(env.HOME, ".claude"),
    codex: () => env.CODEX_HOME || under(env.HOME, ".codex"),
    opencode: () => under(env.XDG_CONFIG_HOME || under(env.HOME, ".config"), "opencode"),
    agents: () => under(env.HOME, ".agents"),
  }[vendor]();
  return folder ? [join(folder, name)] : [];
}

export const OPENCODE_FILES = ["opencode.json", "opencode.jsonc"];

export function userOpenCodeFiles(env: Env): string[] {
  return OPENCODE_FILES.flatMap((name) => userPaths(env, "opencode", name));
}

/** Where one folder of a project may keep OpenCode's settings. */
export function openCodeFilesIn(folder: string): string[] {
  return [folder, join(folder, ".opencode")].flatMap((holder) => OPENCODE_FILES.map((name) => join(holder, name)));
}

/** The user's, then the project's. */
export function openCodeSettingsFiles(lookup: ConfigLookup): string[] {
  return [...userOpenCodeFiles(lookup.env), ...projectFolders(lookup).flatMap(openCodeFilesIn)];
}

/** The project's are in the order from its top down. In the home folder, the project's file is the user's own. */
export function codexSettingsFiles(lookup: ConfigLookup): { user: string[]; project: string[] } {
  const user = userPaths(lookup.env, "codex", "config.toml");
  const project = projectFolders(lookup).map((folder) => join(folder, ".codex/config.toml"));
  return { user, project: project.filter((path) => !user.includes(path)).reverse() };
}

export function userHome(env: Env): string {
  return env.HOME || homedir();
}

/** Expands a leading `~` or `$HOME`. */
export function expandHome(text: string, env: Env): string {
  return text.replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/|$)/, () => userHome(env).replace(/\/+$/, ""));
}

// The files of a workspace that hold secrets, or that tell a program outside the sandbox what to run.
import { readdirSync } from "node:fs";
import { basename, dirname, relative, resolve } from "node:path";
import type { Env } from "../base/env.ts";
import { entryAt, ifReachable, isInside } from "../base/files.ts";
import { BORROWED_SETTINGS } from "../config/borrowed-rules.ts";
import { loadText } from "../config/files.ts";
import { foldersUp, userHome } from "../config/lookup.ts";
import { resolveLinks } from "../host/local/links.ts";
import { gitFoldersOf } from "../host/local/sandbox/git-zones.ts";
import type { Scope } from "./access.ts";
import { survey } from "./survey.ts";

/** The names in `man githooks`. */
const GIT_HOOK =
  /^((pre|post)-[a-z-]+|(applypatch|commit|prepare-commit)-msg|update|proc-receive|reference-transaction|push-to-checkout|sendemail-validate)$/;
const HOOKS_PATH = /^[ \t]*hookspath\s*=\s*"?([^"#;\n]*[^"#;\s])/gim;
const WITH_WHOLE_PATHS = /\/(pyvenv\.cfg|CMakeCache\.txt)$/;
const SETTINGS_BY_FIRST_NAME = Map.groupBy(BORROWED_SETTINGS, (path) => path.split("/")[0]);

type Folders = Pick<Scope, "root" | "directory">;

export function isEnvFile(path: string): boolean {
  const name = basename(path);
  return /\.env(\.|$)/i.test(name) && !/\.(example|sample|template|[cm]?[jt]sx?)$/i.test(name);
}

export function envFilesIn(top: string): string[] {
  return surveyed(top).filter(isEnvFile);
}

/** The `.git` of each repository and submodule below `top`, and not its own. */
export function nestedRepositoriesIn(top: string): string[] {
  return surveyed(top).filter((path) => path.endsWith("/.git") && path !== `${top}/.git`);
}

/** Whether it has a venv or a CMake build, whose scripts name `top` by its whole path. */
export function namesItsOwnPath(top: string): boolean {
  return surveyed(top).some((path) => WITH_WHOLE_PATHS.test(path));
}

function surveyed(top: string): string[] {
  const isWantedFile = (path: string) => isEnvFile(path) || WITH_WHOLE_PATHS.test(path);
  return survey(top, "sensitive", (path, isFolder) => path.endsWith("/.git") || (!isFolder && isWantedFile(path)));
}

/** Those that exist of the project's git hooks, and of the settings that other tools would read where the agent works. */
export function guardedFilesIn({ root, directory }: Folders, env: Env): string[] {
  const settings = foldersUp(directory, root).flatMap((folder) =>
    [...SETTINGS_BY_FIRST_NAME]
      .flatMap(([first, names]) => (entryAt(`${folder}/${first}`) ? names : []))
      .map((name) => `${folder}/${name}`),
  );
  const hooks = hookFoldersOf(root, env).flatMap((folder) => (isHuskys(folder) ? folder : hooksIn(folder)));
  return [...settings, ...hooks].filter((path) => entryAt(path));
}

/** The folders that are there to hold such files, whether or not they exist. */
export function guardedFoldersIn({ root, directory }: Folders, env: Env): string[] {
  const ofSettings = BORROWED_SETTINGS.filter((path) => path.includes("/")).map(dirname);
  const ofHooks = hookFoldersOf(root, env).filter((folder) => folder !== root);
  return [...foldersUp(directory, root).flatMap((folder) => ofSettings.map((name) => `${folder}/${name}`)), ...ofHooks];
}

/** A test for whether a file at a path from the root would be, lie in or lead to one of those, on any disk. */
export function wouldBeGuardedIn(folders: Folders, env: Env): (path: string) => boolean {
  const { root, directory } = folders;
  const realRoot = resolveLinks(root);
  const namesOf = (path: string) => [relative(root, path), relative(realRoot, resolveLinks(path))].map(foldPath);
  const hookFolders = hookFoldersOf(root, env);
  const settings = foldersUp(directory, root).flatMap((folder) =>
    [".coppice", ...BORROWED_SETTINGS].map((name) => `${folder}/${name}`),
  );
  const places = [...settings, ...hookFolders.filter(isHuskys), ...guardedFilesIn(folders, env)].flatMap(namesOf);
  const holders = hookFolders.flatMap(namesOf);
  return (given) => {
    const path = foldPath(given);
    const isHook = GIT_HOOK.test(basename(path)) && holders.some((folder) => (folder || ".") === dirname(path));
    const leadsToOne = [...places, ...holders].some((place) => isInside(place, path));
    return isHook || leadsToOne || places.some((place) => isInside(path, place));
  };
}

/** A path as a disk that ignores letter case and invisible characters knows it. */
function foldPath(path: string): string {
  return path
    .replace(/\p{Cf}/gu, "")
    .toUpperCase()
    .toLowerCase();
}

export function hasGitHooks(root: string, env: Env): boolean {
  return hookFoldersOf(root, env).some((folder) => hooksIn(folder).length > 0);
}

export function hooksIn(folder: string): string[] {
  const names = (entryAt(folder) && ifReachable(() => readdirSync(folder))) ?? [];
  return names.filter((name) => GIT_HOOK.test(name)).map((name) => `${folder}/${name}`);
}

export function isGitHook(path: string, root: string, env: Env): boolean {
  const folder = dirname(path);
  return (GIT_HOOK.test(basename(path)) || isHuskys(folder)) && hookFoldersOf(root, env).includes(folder);
}

export function isHuskyInstalled(root: string, env: Env): boolean {
  return hookFoldersOf(root, env).some((folder) => isHuskys(folder) && entryAt(folder));
}

/** The usual one is among them, since a hook there may be a link into the working tree. */
function hookFoldersOf(root: string, env: Env): string[] {
  const home = userHome(env);
  const repository = gitFoldersOf(root)?.common ?? `${root}/.git`;
  const configs = [
    `${repository}/config`,
    `${home}/.gitconfig`,
    `${env.XDG_CONFIG_HOME || `${home}/.config`}/git/config`,
  ];
  const settings = configs.flatMap((path) => [...(loadText(path)?.text.matchAll(HOOKS_PATH) ?? [])]);
  const named = settings.map(([, path = ""]) => resolve(root, path)).filter((folder) => isInside(folder, root));
  return [`${repository}/hooks`, ...named, ...named.filter(isHuskys).map(dirname)];
}

/** Husky generates a folder of hooks that call the user's own, which lie beside it. */
function isHuskys(folder: string): boolean {
  return basename(folder) === "_";
}

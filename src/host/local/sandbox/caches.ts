// Sandboxed commands cannot write the user's own caches, which unsandboxed programs trust, so they get Coppice's.
import { existsSync, mkdirSync } from "node:fs";
import type { Env } from "../../../base/env.ts";
import { entryAt } from "../../../base/files.ts";
import { hasCode } from "../../../base/refusal.ts";
import type { SandboxPolicy } from "../../commands.ts";
import { resolveLinks } from "../links.ts";

/** Variables that place a cache, and its folder in ours. */
const CACHES = {
  XDG_CACHE_HOME: "xdg",
  npm_config_cache: "npm",
  NPM_CONFIG_CACHE: "npm",
  PNPM_HOME: "pnpm",
  YARN_GLOBAL_FOLDER: "yarn",
  BUN_INSTALL_CACHE_DIR: "bun",
  DENO_DIR: "deno",
  PIP_CACHE_DIR: "pip",
  UV_CACHE_DIR: "uv",
  GOCACHE: "go-build",
  GOPATH: "go",
  GOMODCACHE: "go/pkg/mod",
  GRADLE_USER_HOME: "gradle",
  CCACHE_DIR: "ccache",
};

/** Installed programs and data that merely live in the user's cache folder. They stay there, read-only. */
const INSTALLED = {
  PLAYWRIGHT_BROWSERS_PATH: "ms-playwright",
  CYPRESS_CACHE_FOLDER: "Cypress",
  COREPACK_HOME: "node/corepack",
  POETRY_VIRTUALENVS_PATH: "pypoetry/virtualenvs",
  HF_HOME: "huggingface",
};

/** Makes the folder, and says where it really is. Undefined for a user whose home cannot hold it. */
export function openCache(path: string): string | undefined {
  const cache = resolveLinks(path);
  try {
    if (!entryAt(cache)) mkdirSync(cache, { recursive: true, mode: 0o700 });
    return cache;
  } catch (error) {
    if (hasCode(error, "EACCES", "EROFS", "ENOTDIR", "EPERM", "ENOENT", "ELOOP")) return undefined;
    throw error;
  }
}

/** The variables that send toolchains to `cache`. Offline, what the user has already downloaded still serves. */
export function cacheVariables(cache: string, env: Env, { caches, network, userHome }: SandboxPolicy): Env {
  const variables: Record<string, string> = {};
  for (const [name, folder] of Object.entries(CACHES)) variables[name] = `${cache}/${folder}`;
  const { theirs } = caches;
  for (const [name, folder] of Object.entries(INSTALLED)) {
    if (!env[name] && existsSync(`${theirs}/${folder}`)) variables[name] = `${theirs}/${folder}`;
  }
  // Cargo and Maven read one folder each, so they keep the user's until they have downloaded into ours.
  const usesOurs = (...downloads: string[]) => network || downloads.some((folder) => existsSync(`${cache}/${folder}`));
  if (usesOurs("cargo/registry", "cargo/git")) variables.CARGO_HOME = `${cache}/cargo`;
  // Maven splits its options at spaces, and takes no quotes.
  if (usesOurs("maven") && !/\s/.test(cache)) {
    variables.MAVEN_OPTS = `${env.MAVEN_OPTS ?? ""} -Dmaven.repo.local=${cache}/maven`.trimStart();
  }
  if (!network) {
    const modules = env.GOMODCACHE || `${env.GOPATH?.split(":")[0] || `${userHome}/go`}/pkg/mod`;
    variables.GOPROXY = Bun.pathToFileURL(`${modules}/cache/download`).href;
  }
  return variables;
}

import { mkdirSync } from "node:fs";
import type { Env } from "../base/env.ts";
import { entryAt, isInside } from "../base/files.ts";
import { lazy } from "../base/lazy.ts";
import { hasCode } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import type { Scope, Standing } from "./access.ts";
import { bubblewrapOptions, ISOLATION, SHELL_PRELUDE } from "./bubblewrap.ts";
import { cacheVariables, toolchainCache } from "./caches.ts";
import { commitZones, gitFoldersOf, pinCommonDir } from "./git-zones.ts";
import { resolveLinks } from "./paths.ts";
import { mayChangeRepository } from "./read-only.ts";
import { seatbeltOptions } from "./seatbelt.ts";
import { mayWriteWorkspace, workspaceZones } from "./zones.ts";

const PROBE_TIMEOUT_MS = 5000;
/** Never the PATH of a tree, which may lead into a folder that an agent can write. */
const SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin:/home/linuxbrew/.linuxbrew/bin";
/** Housekeeping would be cut off with the command, and may not touch packs. */
const NO_HOUSEKEEPING = "'gc.auto=0' 'maintenance.auto=false'";

interface Confined {
  argv: string[];
  env: Env;
  isWrapper: boolean;
  /** To be called when the command has ended. */
  release?(): void;
}

const probed = lazy(probe);

/** Whether this machine can sandbox commands, and if not, what to do about it. */
export function sandboxStatus(): { available: boolean; advice: string } {
  const { program, advice } = probed();
  return { available: program !== undefined, advice };
}

export function hasSandbox(scope: Pick<Scope, "sandbox">): boolean {
  return scope.sandbox && sandboxStatus().available;
}

/**
 * On Linux a command's /tmp is its agent's temporary folder, and a model expects the file tools to find the same files
 * there. What the host's own /tmp holds, perhaps the project, keeps its name.
 */
export function asCommandsSee(path: string, scope: Scope): string {
  const [top] = /^\/tmp\/[^/]+/.exec(path) ?? [];
  if (!top || process.platform !== "linux" || isInside(scope.temp, top) || entryAt(top)) return path;
  return hasSandbox(scope) ? scope.temp + path.slice("/tmp".length) : path;
}

function probe(): { program?: string; advice: string } {
  const isMac = process.platform === "darwin";
  const program = Bun.which(isMac ? "sandbox-exec" : "bwrap", { PATH: SYSTEM_PATH });
  const meanwhile = "Until then, commands that are not plainly read-only ask first.";
  if (!program) {
    return { advice: `Install bubblewrap, for example with \`sudo apt install bubblewrap\`. ${meanwhile}` };
  }
  const options = isMac ? seatbeltOptions([], true) : [...ISOLATION, "--perms", "0555", "--tmpfs", "/tmp"];
  const trial = Bun.spawnSync([program, ...options, "true"], { env: { PATH: SYSTEM_PATH }, timeout: PROBE_TIMEOUT_MS });
  if (trial.success) return { program, advice: `Commands run under ${program}.` };
  const remedy = isMac
    ? "Start Coppice outside any other sandbox."
    : "It must be 0.5 or newer and may create user namespaces: on Ubuntu load its AppArmor profile, in a container permit them.";
  return { advice: `${program} does not work here (${oneLine(trial.stderr.toString(), 200)}). ${remedy} ${meanwhile}` };
}

/** How to run `command` in `shell` inside the sandbox. Only for a scope that `hasSandbox`. */
export function confine(shell: string[], command: string, standing: Standing, network: boolean): Confined {
  const { scope, env } = standing;
  const { program } = probed();
  if (!program) throw new Error("There is no sandbox to confine a command in.");
  const cache = openCache(standing);
  const zones = workspaceZones(command, standing, network);
  if (cache !== scope.temp) zones.push({ path: cache, mode: "write" });

  // `.git` opens only for a command that needs it, so a stray `rm` or a test suite cannot harm it.
  const mayCommit = (scope.isRoot || scope.isolated) && mayWriteWorkspace(standing);
  const commits = mayCommit && mayChangeRepository(command);
  const git = commits || !scope.isolated ? gitFoldersOf(scope.root) : undefined;
  const release = git && commits && scope.isRoot ? pinCommonDir(git.common) : undefined;
  if (git) zones.push({ path: git.common, mode: "read" }, ...(commits ? commitZones(git, scope, network) : []));

  const isWrapper = process.platform !== "darwin";
  return {
    argv: isWrapper
      ? [program, ...bubblewrapOptions(zones, standing, network), ...shell, SHELL_PRELUDE + command]
      : [program, ...seatbeltOptions(zones, network), ...shell, command],
    env: {
      ...cacheVariables(cache, env, network),
      GIT_CONFIG_PARAMETERS: `${env.GIT_CONFIG_PARAMETERS ?? ""} ${NO_HOUSEKEEPING}`.trimStart(),
    },
    isWrapper,
    release,
  };
}

/** Coppice's toolchain cache. For a user whose home cannot hold one, the agent's temporary folder. */
function openCache({ scope, env }: Standing): string {
  const cache = toolchainCache(env);
  try {
    if (!entryAt(cache)) mkdirSync(cache, { recursive: true, mode: 0o700 });
    return resolveLinks(cache);
  } catch (error) {
    if (hasCode(error, "EACCES", "EROFS", "ENOTDIR", "EPERM", "ENOENT")) return scope.temp;
    throw error;
  }
}

/** If a failed command's output looks like the sandbox's doing, tells the model what it may do about it. */
export function sandboxHint(output: string, network: boolean): string | undefined {
  if (!network && OFFLINE.test(output)) {
    return "[The sandbox has no network, and its own localhost. If the command needs either, repeat it with `network: true`, which asks the user.]";
  }
  if (/ERR_PNPM_(UNEXPECTED_STORE|ABORTED_REMOVE_MODULES_DIR)/.test(output)) {
    return "[These packages come from the user's own pnpm store, which the sandbox cannot write. Do not reinstall them. To change them, repeat the command with `unsandboxed: true`, which asks the user.]";
  }
  if (!BLOCKED.test(output)) return undefined;
  return "[The sandbox lets a command write only the files you may edit and $TMPDIR, hides credentials and sockets, and opens .git only to commit, when the command itself calls git. If it must do more, repeat it with `unsandboxed: true`, which asks the user.]";
}

const OFFLINE =
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|network is unreachable|resolve host|name resolution|dns error|connection ?refused|(couldn't|could not|failed to|unable to) connect|getaddrinfo|dial tcp|lookup disabled/i;
const BLOCKED =
  /read-only file system|EROFS|EACCES|EPERM|permission denied|not permitted|resource busy|\.sock\b|^bwrap:/im;

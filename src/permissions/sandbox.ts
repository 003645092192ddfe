// What an agent's sandboxed command may see and write. The host enforces it.
import { isInside } from "../base/files.ts";
import { userHome } from "../config/lookup.ts";
import type { SandboxPolicy } from "../host/commands.ts";
import type { Host } from "../host/host.ts";
import type { PermissionContext, Scope } from "./access.ts";
import { deniedPaths } from "./denied-paths.ts";
import { editingAction, gatherFacts } from "./facts.ts";
import { credentialPaths, privateFiles, toolchainCache, userCache, worktreeAround } from "./paths.ts";
import { gitUseOf, onlyCommits } from "./read-only.ts";
import { hasGitHooks } from "./sensitive-files.ts";

/** Whether the settings ask for a sandbox and the host has one. */
export async function hasSandbox(host: Host, { sandbox }: Pick<Scope, "sandbox">): Promise<boolean> {
  return sandbox && (await host.sandboxStatus()).available;
}

export async function sandboxPolicy(
  command: string,
  network: boolean,
  context: PermissionContext,
): Promise<SandboxPolicy> {
  const { scope, env } = context;
  const { root, checkout, home } = scope;
  const facts = await gatherFacts([], context);
  const mayEdit = editingAction(facts) !== "deny";
  const editable = pathsBindingCommands(scope)?.filter((path) => isInside(path, root)) ?? [root];
  // Each costs a mount, and an agent may have hundreds of children.
  const isWanted = (top: string) => (worktreeAround(top, scope) ? command.includes(top) : !scope.isolated);
  const mayNameOthers = !scope.isolated || command.includes(`${home}/worktrees/`);
  const others = mayNameOthers ? scope.relatives().filter(isWanted) : [];
  const folders = scope.folders?.map(({ path }) => path) ?? [];
  const original = { path: checkout, isCovered: scope.isMounted ?? false, lent: scope.lent ?? [] };
  const callsGit = gitUseOf(command);
  return {
    root,
    original: scope.isolated ? original : undefined,
    readable: [checkout, root, ...others, ...folders, `${home}/skills`, ...(scope.borrowed?.() ?? [])],
    writable: [...(mayEdit ? editable : []), scope.temp],
    readOnly: [`${root}/.git`, `${root}/.coppice`, ...deniedPaths("edit", facts), ...(scope.unsaved?.() ?? [])],
    hidden: [home, ...privateFiles(scope), ...deniedPaths("read", facts)],
    // npm needs its settings to reach a private registry, and has no use for the tokens in them offline.
    secrets: [...credentialPaths(env), ...(network ? [] : [`${userHome(env)}/.npmrc`])],
    git: mayEdit ? gitRightsOf(callsGit, scope) : "query",
    callsGit,
    runsOnlyGit: callsGit === "to change" && onlyCommits(command) && !hasGitHooks(root, env),
    network,
    userHome: userHome(env),
    caches: { ours: toolchainCache(env), theirs: userCache(env) },
  };
}

/** In an agent's own worktree, builds and `sed -i` write beside its `paths`, and the merge leaves that out. */
export function pathsBindingCommands({ paths, ownsWorktree }: Scope): string[] | undefined {
  return ownsWorktree ? undefined : paths;
}

/** The user's `.git` opens only for a command that needs it, so a stray `rm` or a test suite cannot harm it. */
function gitRightsOf(callsGit: SandboxPolicy["callsGit"], scope: Scope): SandboxPolicy["git"] {
  if (scope.isolated) return pathsBindingCommands(scope)?.length === 0 ? "query" : "private";
  return scope.isRoot && callsGit === "to change" ? "shared" : "query";
}

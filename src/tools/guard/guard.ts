// Keeps a sandboxed command from leaving a program behind for git or another agent's tool to run outside the sandbox.
// What exists is mounted read-only. What does not cannot be, so it is looked for when the command has ended.
import { dirname, relative, resolve } from "node:path";
import { entryAt, isInside, twinOf } from "../../base/files.ts";
import { oneLine } from "../../base/text.ts";
import { loadJson } from "../../config/json.ts";
import type { SandboxPolicy } from "../../host/commands.ts";
import { resolveLinks } from "../../host/local/links.ts";
import type { PermissionContext } from "../../permissions/access.ts";
import { namedFiles } from "../../permissions/named-files.ts";
import { guardedFilesIn, isGitHook, nestedRepositoriesIn } from "../../permissions/sensitive-files.ts";
import { parseShell } from "../../permissions/shell.ts";
import { History } from "./history.ts";
import { NestedRepositories, setAside } from "./nested-repositories.ts";

/** Claude Code makes settings.local.json with these when its user answers a prompt, which may be during a command. */
const CLAUDE_ANSWERS = ["permissions", "enabledMcpjsonServers", "disabledMcpjsonServers", "enableAllProjectMcpServers"];
const MOVES_BETWEEN_COMMITS = /\b(checkout|switch|merge|pull|rebase|reset|cherry-pick|revert|bisect)\b/;

export class Guard {
  private readonly existing: string[];
  /** The command's text names these as edits, so they have been judged. */
  private readonly approved: string[];
  private readonly repositories: NestedRepositories;
  private readonly history: History;
  /** Those of the existing files that are left writable, for git to check out another version. */
  private released: string[] = [];

  constructor(
    private readonly command: string,
    private readonly context: PermissionContext,
    private readonly policy: SandboxPolicy,
  ) {
    const { scope, env } = context;
    const edits = namedFiles(parseShell(command), context).filter(({ tool }) => tool === "edit");
    this.approved = edits.map(({ path }) => resolve(path));
    this.existing = guardedFilesIn(scope, env);
    this.history = new History(context, policy);
    const { checkout, root } = scope;
    const find = () => nestedRepositoriesIn(checkout).map((path) => twinOf(path, checkout, root));
    this.repositories = new NestedRepositories(root, find);
  }

  /** A service runs for so long that the user's own changes would pass for its, so it cannot wait for `review`. */
  async confine(isService: boolean): Promise<SandboxPolicy> {
    const { policy } = this;
    const { writable, readOnly, hidden } = policy;
    const guarded = this.existing.filter((path) => !this.isApproved(path));
    const versioned = isService ? [] : guarded.filter((path) => this.mayBeCheckedOut(path));
    if (versioned.length > 0 && (await this.history.holds(versioned))) this.released = versioned;
    const fixed = guarded.filter((path) => !this.released.includes(path));
    const isWritable = (folder: string) =>
      writable.some((top) => isInside(folder, top)) && ![...readOnly, ...hidden].some((top) => isInside(folder, top));
    // A folder that is mounted cannot be renamed, to make way for another.
    const holders = fixed.map(dirname).filter((folder) => /\/\.[^/]+$/.test(folder) && isWritable(folder));
    return {
      ...policy,
      writable: [...writable, ...holders],
      readOnly: [...readOnly, ...fixed, ...(isService ? this.repositories.controlFiles() : [])],
    };
  }

  /** Disarms what the command has planted, and returns what the model must know of that. */
  async review(): Promise<string | undefined> {
    const { scope, env } = this.context;
    const disarmed = await this.repositories.disarm(env);
    const isReleaseClean = this.released.length === 0 || (await this.history.explains(this.released));
    for (const path of isReleaseClean ? [] : this.released) {
      if (await this.history.explains([path])) continue;
      disarmed.push(entryAt(path) ? this.setAside(path) : `the removal of ${relative(scope.root, path)}`);
      await this.history.restore(path);
    }
    for (const path of guardedFilesIn(scope, env)) {
      const isOutOfReach = !isInside(path, scope.root) || isInside(path, `${scope.root}/.git`);
      if (isOutOfReach || this.existing.includes(path) || this.isApproved(path)) continue;
      // It may have gone with a link that was set aside.
      if (!entryAt(path) || holdsOnlyAnswers(path) || (await this.history.explainsNew(path))) continue;
      disarmed.push(this.setAside(path));
    }
    if (disarmed.length === 0) return undefined;
    const advice = "If the task needs one, use the write tool or `unsandboxed: true`, which ask the user.";
    return `These could run a program outside the sandbox, and were turned off: ${oneLine(disarmed.join(", "), 600)}. ${advice}`;
  }

  private isApproved(path: string): boolean {
    return this.approved.some((named) => isInside(named, path));
  }

  /** The settings in the user's own folder are left out: an older version could drop a rule that binds the agent. */
  private mayBeCheckedOut(path: string): boolean {
    const { scope, env } = this.context;
    const { git, callsGit } = this.policy;
    if (git === "query" || callsGit !== "to change" || !MOVES_BETWEEN_COMMITS.test(this.command)) return false;
    const isNeverCommitted = /\/(_|settings\.local\.json)$|\/\.git\//.test(path) || !isInside(path, scope.root);
    return !isNeverCommitted && (scope.isolated || isGitHook(path, scope.root, env));
  }

  private setAside(path: string): string {
    const { root } = this.context.scope;
    const planted = lastInside(path, root);
    return `${relative(root, planted)} (now ${relative(root, setAside(planted))})`;
  }
}

/** `path`, or the link by which it leaves the workspace. What lies behind that is somebody else's file. */
function lastInside(path: string, root: string): string {
  const folder = dirname(path);
  return folder === root || isInside(resolveLinks(folder), root) ? path : lastInside(folder, root);
}

function holdsOnlyAnswers(path: string): boolean {
  const file = path.endsWith("/settings.local.json") && loadJson(path);
  return file ? !file.problem && Object.keys(file.fields).every((key) => CLAUDE_ANSWERS.includes(key)) : false;
}

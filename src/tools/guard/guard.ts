// Keeps a sandboxed command from leaving a program behind for git or another agent's tool to run outside the sandbox.
// What exists is mounted read-only. What does not cannot be, so it is looked for when the command has ended.
import { dirname, relative } from "node:path";
import { entryAt, isInside } from "../../base/files.ts";
import { oneLine } from "../../base/text.ts";
import type { SandboxPolicy } from "../../host/commands.ts";
import type { PermissionContext } from "../../permissions/access.ts";
import { editsNamedBy } from "../../permissions/named-files.ts";
import { guardedFoldersIn, isGitHook } from "../../permissions/sensitive-files.ts";
import { type Baseline, disarmNewFiles, disarmRepositories, isApproved, takeBaseline, turnOff } from "./baseline.ts";
import { keepForCrash } from "./crash-review.ts";
import { History } from "./history.ts";
import { controlPathsOf } from "./nested-repositories.ts";

const MOVES_BETWEEN_COMMITS = /\b(checkout|switch|merge|pull|rebase|reset|cherry-pick|revert|bisect)\b/;

export class Guard {
  private readonly baseline: Baseline;
  private readonly history: History;
  /** Those of the existing files that are left writable, for git to check out another version. */
  private released: string[] = [];

  constructor(
    private readonly command: string,
    private readonly context: PermissionContext,
    private readonly policy: SandboxPolicy,
  ) {
    const approved = editsNamedBy(command, context);
    this.baseline = takeBaseline(context.scope, context.env, { approved, mayWriteGit: policy.git !== "query" });
    this.history = new History(context, policy);
  }

  /** A service runs for so long that the user's own changes would pass for its, so it cannot wait for `review`. */
  async confine(isService: boolean): Promise<SandboxPolicy> {
    const { policy, baseline } = this;
    const { writable, readOnly, hidden } = policy;
    const guarded = baseline.guarded.filter((path) => !isApproved(path, baseline));
    const versioned = isService ? [] : guarded.filter((path) => this.mayBeCheckedOut(path));
    if (versioned.length > 0 && (await this.history.holds(versioned))) this.released = versioned;
    const fixed = guarded.filter((path) => !this.released.includes(path));
    if (isService) {
      const closed = [...guardedFoldersIn(baseline, baseline.env), ...controlPathsOf(baseline.repositories)];
      return { ...policy, readOnly: [...readOnly, ...fixed, ...closed] };
    }
    const isWritable = (folder: string) =>
      writable.some((top) => isInside(folder, top)) && ![...readOnly, ...hidden].some((top) => isInside(folder, top));
    // A folder that is mounted cannot be renamed, to make way for another.
    const holders = fixed.map(dirname).filter((folder) => /\/\.[^/]+$/.test(folder) && isWritable(folder));
    return { ...policy, writable: [...writable, ...holders], readOnly: [...readOnly, ...fixed] };
  }

  /** To be held until `review` has ended. */
  reviewOnCrash(): Disposable {
    return keepForCrash(this.baseline, this.context.scope.home);
  }

  /** Disarms what the command has planted, and returns what the model must know of that. */
  async review(): Promise<string | undefined> {
    const { baseline, history, released } = this;
    const disarmed = await disarmRepositories(baseline);
    const isReleaseClean = released.length === 0 || (await history.explains(released));
    for (const path of isReleaseClean ? [] : released) {
      if (await history.explains([path])) continue;
      disarmed.push(entryAt(path) ? turnOff(path, baseline.root) : `the removal of ${relative(baseline.root, path)}`);
      await history.restore(path);
    }
    disarmed.push(...(await disarmNewFiles(baseline, (path) => history.explainsNew(path))));
    if (disarmed.length === 0) return undefined;
    const advice = "If the task needs one, use the write tool or `unsandboxed: true`, which ask the user.";
    return `These could run a program outside the sandbox, and were turned off: ${oneLine(disarmed.join(", "), 600)}. ${advice}`;
  }

  /** The settings in the user's own folder are left out: an older version could drop a rule that binds the agent. */
  private mayBeCheckedOut(path: string): boolean {
    const { scope, env } = this.context;
    const { git, callsGit } = this.policy;
    if (git === "query" || callsGit !== "to change" || !MOVES_BETWEEN_COMMITS.test(this.command)) return false;
    const isNeverCommitted = /\/(_|settings\.local\.json)$|\/\.git\//.test(path) || !isInside(path, scope.root);
    return !isNeverCommitted && (scope.isolated || isGitHook(path, scope.root, env));
  }
}

// Keeps a sandboxed command from leaving a program behind for git or another agent's tool to run outside the sandbox.
// What exists is mounted read-only. What does not cannot be, so it is looked for when the command has ended.
import { dirname, relative, resolve } from "node:path";
import { entryAt, isInside, twinOf } from "../../base/files.ts";
import { oneLine } from "../../base/text.ts";
import { loadJson } from "../../config/json.ts";
import type { CommandRequest, SandboxPolicy } from "../../host/commands.ts";
import { resolveLinks } from "../../host/local/links.ts";
import type { PermissionContext } from "../../permissions/access.ts";
import { namedFiles } from "../../permissions/named-files.ts";
import { guardedFilesIn, nestedRepositoriesIn } from "../../permissions/sensitive-files.ts";
import { parseShell } from "../../permissions/shell.ts";
import { NestedRepositories, setAside } from "./nested-repositories.ts";

/** Claude Code makes settings.local.json with these when its user answers a prompt, which may be during a command. */
const CLAUDE_ANSWERS = ["permissions", "enabledMcpjsonServers", "disabledMcpjsonServers", "enableAllProjectMcpServers"];
const QUERY_MS_MAX = 10_000;

export class Guard {
  private readonly startedAt = Date.now();
  private readonly existing: string[];
  /** The command's text names these as edits, so they have been judged. */
  private readonly approved: string[];
  private readonly repositories: NestedRepositories;

  constructor(
    command: string,
    private readonly context: PermissionContext,
  ) {
    const { scope, env } = context;
    const edits = namedFiles(parseShell(command), context).filter(({ tool }) => tool === "edit");
    this.approved = edits.map(({ path }) => resolve(path));
    this.existing = guardedFilesIn(scope, env);
    const { checkout, root } = scope;
    const find = () => nestedRepositoriesIn(checkout).map((path) => twinOf(path, checkout, root));
    this.repositories = new NestedRepositories(root, find);
  }

  /** A service runs for so long that the user's own changes would pass for its, so it cannot wait for `review`. */
  confine(policy: SandboxPolicy, isService: boolean): SandboxPolicy {
    const { writable, readOnly, hidden } = policy;
    const fixed = this.existing.filter((path) => !this.isApproved(path));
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
  async review(request: CommandRequest): Promise<string | undefined> {
    const { scope, env } = this.context;
    const disarmed = await this.repositories.disarm(env);
    for (const path of guardedFilesIn(scope, env)) {
      const isOutOfReach = !isInside(path, scope.root) || isInside(path, `${scope.root}/.git`);
      if (isOutOfReach || this.existing.includes(path) || this.isApproved(path)) continue;
      // It may have gone with a link that was set aside.
      if (!entryAt(path) || holdsOnlyAnswers(path) || (await this.wasCheckedOut(path, request))) continue;
      const planted = lastInside(path, scope.root);
      disarmed.push(`${relative(scope.root, planted)} (now ${relative(scope.root, setAside(planted))})`);
    }
    if (disarmed.length === 0) return undefined;
    const advice = "If the task needs one, use the write tool or `unsandboxed: true`, which ask the user.";
    return `These could run a program outside the sandbox, and were turned off: ${oneLine(disarmed.join(", "), 600)}. ${advice}`;
  }

  private isApproved(path: string): boolean {
    return this.approved.some((named) => isInside(named, path));
  }

  /** Whether it is just as a commit from before the command has it. */
  private async wasCheckedOut(path: string, request: CommandRequest): Promise<boolean> {
    const command = 'git status --porcelain --ignored -- "$FILE" && git log -1 --format=%at -- "$FILE"';
    const env = { ...request.env, FILE: relative(request.directory, path) };
    const query = { ...request, command, env, logPath: undefined, isBackground: false, timeoutMs: QUERY_MS_MAX };
    const { output } = await this.context.host.run(query, AbortSignal.timeout(QUERY_MS_MAX));
    return /^\d+\n$/.test(output) && Number(output) < Math.floor(this.startedAt / 1000);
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

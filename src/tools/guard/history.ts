// Tells a file that git has checked out from one that a command has written. Git is asked inside the sandbox.
import { relative } from "node:path";
import type { SandboxPolicy } from "../../host/commands.ts";
import type { PermissionContext } from "../../permissions/access.ts";

const QUERY_MS_MAX = 30_000;
const PATHS = "IFS=$'\\n'; set -f; paths=($COPPICE_PATHS); export GIT_LITERAL_PATHSPECS=1;";
const IS_CLEAN = `changes=$(git status --porcelain --ignored -- "\${paths[@]}") && [ -z "$changes" ]`;

export class History {
  private readonly startedAtSeconds = Math.floor(Date.now() / 1000);
  private head: string | undefined;

  constructor(
    private readonly context: PermissionContext,
    private readonly policy: SandboxPolicy,
  ) {}

  /** Before the command: whether HEAD has these just as they are, so that `restore` can bring them back. */
  async holds(paths: string[]): Promise<boolean> {
    this.head = await this.ask(`${IS_CLEAN} && git rev-parse HEAD`, paths);
    return this.head !== undefined;
  }

  /** After it: whether they are just as commits that were written before it have them. */
  async explains(paths: string[]): Promise<boolean> {
    const range = `${this.head ? `${this.head}..` : ""}HEAD`;
    const newCommits = `git log --since=@${this.startedAtSeconds - 1} --format=%at ${range} -- "\${paths[@]}"`;
    const times = await this.ask(`${IS_CLEAN} && ${newCommits}`, paths);
    return times?.split("\n").every((time) => Number(time) < this.startedAtSeconds) ?? false;
  }

  /** The same for a new file. Git reports no change to one that it cannot see, as behind a link, so it must track it. */
  async explainsNew(path: string): Promise<boolean> {
    const tracked = await this.ask(`git ls-files -- "\${paths[@]}"`, [path]);
    return Boolean(tracked) && this.explains([path]);
  }

  async restore(path: string): Promise<void> {
    await this.ask(`git restore --source=${this.head} --worktree -- "\${paths[@]}"`, [path]);
  }

  /** Undefined if it fails. */
  private async ask(script: string, paths: string[]): Promise<string | undefined> {
    const { host, scope } = this.context;
    const { root, temp, home } = scope;
    const env = { ...this.context.env, COPPICE_PATHS: paths.map((path) => relative(root, path)).join("\n") };
    const sandbox = { ...this.policy, callsGit: undefined, network: false };
    const request = { command: `${PATHS} { ${script}; } 2>/dev/null`, directory: root, temp, home, env, sandbox };
    // It is asked after a stop too.
    const { output, exitCode } = await host.run(request, AbortSignal.timeout(QUERY_MS_MAX));
    return exitCode === 0 ? output.trim() : undefined;
  }
}

// Where a branch is pushed, and the user's own `gh` or `glab` that opens the request there.
import type { Env } from "../../base/env.ts";
import { Refusal } from "../../base/refusal.ts";

const PROGRAM_MS_MAX = 600_000;
const OUTPUT_CHARS_MAX = 4000;

export type Program = "gh" | "glab";

/** The user's checkout, with their settings, hooks and logins. */
export interface Shell {
  cwd: string;
  env: Env;
  signal: AbortSignal;
}

export interface Forge {
  remote: string;
  /** The address of the repository's page, without any password that the remote's has. */
  repository: string;
  program: Program;
}

function isInstalled({ env }: Shell, program: string): boolean {
  return Bun.which(program, { PATH: env.PATH ?? "" }) !== null;
}

/** There is no terminal, so a program that would ask for a password fails instead. */
async function run({ cwd, env, signal }: Shell, argv: string[]) {
  const options = { cwd, env: { ...env, GIT_TERMINAL_PROMPT: "0", NO_COLOR: "1" }, signal, timeout: PROGRAM_MS_MAX };
  const child = Bun.spawn(argv, { ...options, stdin: "ignore", stderr: "pipe" });
  const [code, output, errors] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  const said = `${output}${errors}`.trim().slice(-OUTPUT_CHARS_MAX) || `It ended with code ${code}.`;
  return { isOk: code === 0, output: output.trim(), said };
}

/** Undefined if git has no answer. */
export async function askGit(shell: Shell, ...args: string[]): Promise<string | undefined> {
  const { isOk, output } = await run(shell, ["git", ...args]);
  return (isOk && output) || undefined;
}

/** The remote that `git push` would choose on the branch `current`. */
async function remoteOf(shell: Shell, current: string | undefined, asked: string | undefined): Promise<string> {
  const remotes = (await askGit(shell, "remote"))?.split("\n") ?? [];
  const keys = [`branch.${current}.pushRemote`, "remote.pushDefault", `branch.${current}.remote`];
  const configured = await Promise.all(keys.map((key) => askGit(shell, "config", "--get", key)));
  const wanted = asked ? [asked] : [...configured, "origin", remotes.length === 1 ? remotes[0] : undefined];
  const remote = wanted.find((name) => name && remotes.includes(name));
  if (remote) return remote;
  const advice =
    remotes.length > 0 ? `Name one of ${remotes.join(", ")} with \`--remote\`.` : "Add one with `git remote add`.";
  throw new Refusal("no_remote", `${shell.cwd} has no remote ${asked ?? "to push to"}. ${advice}`);
}

/** Reads a URL, or git's `user@host:path`. An SSH host may be an alias in the user's settings. */
export async function pageOf(shell: Shell, address: string): Promise<URL | undefined> {
  const url = URL.parse(address.includes("://") ? address : address.replace(/^([^/:]+):\/?/, "ssh://$1/"));
  if (!url?.hostname) return undefined;
  const path = url.pathname.replace(/(\.git)?\/*$/, "");
  if (url.protocol === "http:" || url.protocol === "https:") return new URL(url.origin + path);
  const settings = isInstalled(shell, "ssh") ? (await run(shell, ["ssh", "-G", "--", url.hostname])).output : "";
  const host = /^hostname (\S+)$/m.exec(settings)?.[1] ?? url.hostname;
  // Both offer SSH on port 443 under another name.
  return URL.parse(`https://${host.replace(/^(ssh|altssh)\.(?=git(hub|lab)\.com$)/, "")}${path}`) ?? undefined;
}

async function programFor(shell: Shell, { host, hostname }: URL): Promise<Program> {
  const labels = hostname.split(".");
  const named = (labels.includes("github") && "gh") || (labels.includes("gitlab") && "glab");
  if (named && isInstalled(shell, named)) return named;
  if (named) throw new Refusal("no_program", `This needs ${named}. Install it, then run \`${named} auth login\`.`);
  for (const program of ["gh", "glab"] as const) {
    if (isInstalled(shell, program) && (await run(shell, [program, "auth", "status", "--hostname", host])).isOk)
      return program;
  }
  const advice = `Run \`gh auth login\` or \`glab auth login\` with \`--hostname ${host}\`.`;
  throw new Refusal("no_program", `Neither gh nor glab is logged in to ${host}. ${advice}`);
}

export async function findForge(shell: Shell, current: string | undefined, asked?: string): Promise<Forge> {
  const remote = await remoteOf(shell, current, asked);
  const page = await pageOf(shell, (await askGit(shell, "remote", "get-url", "--", remote)) ?? "");
  if (!page) throw new Refusal("no_remote", `The remote ${remote} is not on a server. Name another with \`--remote\`.`);
  return { remote, repository: page.href, program: await programFor(shell, page) };
}

/** It moves no branch that the remote has, which would land the work with no request. The user's `pre-push` hook runs. */
export async function push(shell: Shell, { remote }: Forge, branch: string): Promise<void> {
  const ref = `refs/heads/${branch}`;
  // A lease with no value holds only if the branch is not there.
  const options = ["--porcelain", "--no-follow-tags", `--force-with-lease=${ref}:`];
  const { isOk, output, said } = await run(shell, ["git", "push", ...options, "--", remote, `${ref}:${ref}`]);
  if (isOk) return;
  if (output.includes("[rejected] (stale info)"))
    throw new Refusal(
      "branch_exists",
      `${remote} already has a branch ${branch}, so nothing was pushed. Choose another name.`,
    );
  throw new Refusal(
    "push_failed",
    `The branch ${branch} is made, but was not pushed. Fix this and try again:\n${said}`,
  );
}

export interface Request {
  branch: string;
  base?: string;
  title: string;
  body: string;
  draft: boolean;
}

/** Resolves with its address. */
export async function openRequest(shell: Shell, { program, repository }: Forge, request: Request): Promise<string> {
  const { branch, base, title, body, draft } = request;
  const own = {
    gh: ["pr", "create", `--head=${branch}`, `--body=${body}`, base && `--base=${base}`],
    glab: [
      "mr",
      "create",
      "--yes",
      `--head=${repository}`,
      `--source-branch=${branch}`,
      `--description=${body}`,
      base && `--target-branch=${base}`,
    ],
  }[program];
  const args = [...own, `--repo=${repository}`, `--title=${title}`, draft && "--draft"].flatMap((arg) => arg || []);
  const { isOk, output, said } = await run(shell, [program, ...args]);
  if (isOk) return output.match(/https?:\/\/\S+/g)?.at(-1) ?? repository;
  const what = `The branch ${branch} is pushed, but ${program} opened no request.`;
  throw new Refusal("request_failed", `${what} Fix this and try again:\n${said}`);
}

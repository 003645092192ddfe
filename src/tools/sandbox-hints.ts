// When the sandbox is the likely cause of a failure, what the model may do about it.
import type { CommandResult, SandboxPolicy } from "../host/commands.ts";
import type { PermissionContext } from "../permissions/access.ts";
import { isPlainlyReadOnly } from "../permissions/read-only.ts";
import { isHuskyInstalled } from "../permissions/sensitive-files.ts";

const SEARCH_CHARS = 8000;

// An error code must be a whole word: `ModuleNotFoundError` holds ENOTFOUND, and `numberOfSteps` EROFS.
const NO_ROUTE =
  /\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH)\b|network is unreachable|resolve host|name resolution|dns error|getaddrinfo|lookup disabled/i;
const REFUSED = /ECONNREFUSED|connection ?refused|(couldn't|could not|failed to|unable to) connect|dial tcp/i;
const BLOCKED =
  /read-only file system|\b(EROFS|EACCES|EPERM)\b|permission denied|not permitted|resource busy|\/[\w.-]+\.sock\b|^bwrap:/im;

/** How git, ssh, signing and the usual command-line clients say that they have no login. */
const NO_LOGIN =
  /could not read (Username|Password)|Authentication failed|Permission denied \(publickey|Host key verification failed|failed to sign|Couldn't (load public key|get agent socket)|gh auth login|ENEEDAUTH|\bE401\b|Unable to locate credentials|no basic auth credentials/i;

/** Programs that retry for minutes when they are offline, and may print nothing meanwhile. */
const DOWNLOADS =
  /\b(npx|(npm|pnpm|yarn|bun) +(install|i|ci|add|update|create|dlx)|(pip3?|uv|poetry|bundle|gem|composer|cargo) +(pip|install|add|sync|fetch|update)|go +(get|install|mod)|git +(clone|fetch|pull|push)|curl|wget)\b/;
/** The exit codes by which they say, even when silent, that a name was not found or a connection failed. */
const SILENT_FAILURES = [
  { program: /\bcurl\b/, codes: [5, 6, 7] },
  { program: /\bwget\b/, codes: [4] },
];
/** For these the network alone would not be enough. */
const NEEDS_LOGIN = /\bgit +push\b|\bgh +[a-z]|\b(npm|cargo) +publish\b|^ssh: /m;
const LOOPBACK = /\blocalhost\b|\b127\.0\.0\.1\b|\b0\.0\.0\.0\b|::1\b/;
/** As in `npm install 2>&1 | tail`, whose exit code is that of `tail`. */
const HIDES_FAILURE = /\|\s*(tail|head|tee|grep)\b|\|\|\s*(true|echo)\b|[;\n] *\w/;
const READ_ONLY = /read-only file system|\bEROFS\b/i;
/** Installers of git hooks print this and exit with 0, so that they never fail the install of a package. */
const HOOKS_NOT_INSTALLED = /could not (lock|write) config file|(EROFS|read-only file system).{0,200}\.git\/hooks\//i;

const HINTS = {
  offline: "The sandbox has no network. If the command needs it, repeat it with `network: true`, which asks the user.",
  publish:
    "The sandbox has no network, and hides the user's keys and logins. To use them, repeat the command with `unsandboxed: true`, which asks the user.",
  loopback:
    'Nothing answered on your own localhost. Start a server with `background: "service"`, and give it time to listen. To reach one that the user runs, repeat the command with `network: true`, which asks the user.',
  login:
    "The sandbox hides the user's keys and logins. If the command needs them, repeat it with `unsandboxed: true`, which asks the user.",
  pnpm: "These packages come from the user's own pnpm store, which the sandbox cannot write. Do not reinstall them. To change them, repeat the command with `unsandboxed: true`, which asks the user.",
  rename:
    "In a worktree of a large project, a folder can be renamed only once `mv` has moved it. Run `mv DIR DIR.x && mv DIR.x DIR`, then repeat the command.",
  readOnly:
    "Your commands can write only $TMPDIR, because you may not edit the whole workspace. Change any file that you may edit with the file tools.",
  blocked:
    "The sandbox lets a command write only the files you may edit and $TMPDIR, hides credentials and sockets, and opens .git only to commit, when the command itself calls git. Files too large to save are read-only. If it must do more, repeat it with `unsandboxed: true`, which asks the user.",
};

export function sandboxHint(
  command: string,
  result: CommandResult,
  { network, writable }: Pick<SandboxPolicy, "network" | "writable">,
): string | undefined {
  const output = result.output.slice(-SEARCH_CHARS);
  const cause =
    result.exitCode === 0
      ? hiddenCause(command, output, network)
      : ((network ? undefined : networkCause(command, { ...result, output })) ?? filesCause(output));
  if (cause === "offline" && NEEDS_LOGIN.test(`${command}\n${output}`)) return HINTS.publish;
  // Its temporary folder is always among them. Asking the user to lift the sandbox would be asking to lift their rule.
  if (cause === "blocked" && writable.length === 1 && READ_ONLY.test(output)) return HINTS.readOnly;
  return cause && HINTS[cause];
}

/** For a command that succeeded, though it could not turn the project's git hooks on. */
export function gitHooksHint(
  command: string,
  { exitCode, output }: CommandResult,
  { scope, env }: Pick<PermissionContext, "scope" | "env">,
): string | undefined {
  if (exitCode !== 0 || !HOOKS_NOT_INSTALLED.test(output.slice(-SEARCH_CHARS))) return undefined;
  // An agent's own `git config` is about some other setting.
  if (isPlainlyReadOnly(command) || /\bgit +config\b/.test(command)) return undefined;
  const cause = "Git's settings and hooks are read-only in the sandbox";
  if (isHuskyInstalled(scope.root, env)) return `${cause}. Husky's hooks are on already, so that error does no harm.`;
  const advice = scope.isolated
    ? "A merge would not carry them, so if your task needs them, report that the user must run their installer after the merge."
    : "If the task needs them, run only their installer, such as `npx husky`, with `unsandboxed: true`, which asks the user. Otherwise tell the user that they are off.";
  return `${cause}, so no git hooks were turned on. ${advice}`;
}

/** A command that seems to have succeeded gets a hint only for the surest signs. */
function hiddenCause(command: string, output: string, network: boolean) {
  if (!HIDES_FAILURE.test(command) || isPlainlyReadOnly(command)) return undefined;
  if (!network && DOWNLOADS.test(command) && NO_ROUTE.test(output)) return "offline";
  return /read-only file system/i.test(output) ? "blocked" : undefined;
}

function networkCause(command: string, { output, exitCode, timedOut }: CommandResult) {
  if (NO_ROUTE.test(output)) return "offline";
  const isSilent = SILENT_FAILURES.some(({ program, codes }) => program.test(command) && codes.includes(exitCode ?? 0));
  if (isSilent && exitCode === 6) return "offline";
  if (isSilent || REFUSED.test(output)) return LOOPBACK.test(`${command}\n${output}`) ? "loopback" : "offline";
  return timedOut && DOWNLOADS.test(command) && !LOOPBACK.test(command) ? "offline" : undefined;
}

function filesCause(output: string) {
  if (NO_LOGIN.test(output)) return "login";
  if (/ERR_PNPM_(UNEXPECTED_STORE|ABORTED_REMOVE_MODULES_DIR)/.test(output)) return "pnpm";
  if (/EXDEV|cross-device link/.test(output)) return "rename";
  return BLOCKED.test(output) ? "blocked" : undefined;
}

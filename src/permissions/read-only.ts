// Commands that can be seen to change nothing and to run nothing else. When in doubt, a command is not one of them.
import type { SandboxPolicy } from "../host/commands.ts";
import { parseShell, type Script } from "./shell.ts";
import { type Argument, textOf } from "./wrappers.ts";

/** No option of theirs writes or runs anything. */
const HARMLESS = new Set([
  ...["cat", "head", "tail", "wc", "nl", "tac", "cut", "tr", "paste", "comm", "cmp", "diff", "od"],
  ...["grep", "egrep", "fgrep", "ls", "stat", "du", "df", "pwd", "basename", "dirname", "realpath", "readlink"],
  ...["which", "whoami", "id", "uname", "nproc", "true", "false", "sleep", "seq", "md5sum", "sha256sum"],
]);

const GIT_QUERIES = /^(status|diff|log|show|blame|grep|shortlog|ls-files|ls-tree|rev-parse|rev-list|merge-base)$/;

const CALLS_GIT = /(?<![\w.-])git\s/;

const without = (option: RegExp) => (args: string[]) => !args.some((argument) => option.test(argument));

/** Harmless with these arguments. Long options may be abbreviated, so they are matched by their start. */
const HARMLESS_IF = new Map<string, (args: string[]) => boolean>([
  ["cd", (args) => args.length === 1 && !args[0]?.startsWith("-")],
  ["date", (args) => args.every((argument) => /^(\+|-u$)/.test(argument))],
  ["file", without(/^(-\w*C|--co)/)],
  ["find", without(/^-(exec|ok|delete|fprint|fls)/)],
  ["git", isGitQuery],
  ["printf", without(/^-v/)],
  ["rg", without(/^--(pre|hostname-bin)/)],
  [
    "sed",
    ([flag, code = "", ...files]) => flag === "-n" && /^(\d+|\$)(,(\d+|\$))?p$/.test(code) && without(/^-/)(files),
  ],
  ["sort", without(/^(-\w*[oT]|--(o|co|t))/)],
  ["test", without(/^-[vR]$/)],
  ["[", without(/^-[vR]$/)],
  ["tree", without(/^-\w*[oR]/)],
  ["uniq", (args) => args.filter((argument) => !/^-[cdiu]+$/.test(argument)).length <= 1],
]);

function isGitQuery(args: string[]): boolean {
  const [verb = "", ...rest] = args[0] === "--no-pager" ? args.slice(1) : args;
  if (verb === "branch" || verb === "remote" || verb === "tag") {
    return rest.every((argument) => /^(-[arv]+|--list|--show-current)$/.test(argument));
  }
  return GIT_QUERIES.test(verb) && without(/^(-\w*O|--(ou|op|ext))/)(rest);
}

export function isHarmless([name, ...args]: Argument[]): boolean {
  if (name?.kind !== "literal") return false;
  if (name.value === "echo") return true;
  // A computed argument could name any file, and a glob could match a file that is named like an option.
  if (HARMLESS.has(name.value)) return args.every(({ kind }) => kind !== "computed");
  if (args.some(({ kind }) => kind !== "literal")) return false;
  return HARMLESS_IF.get(name.value)?.(args.map(({ value }) => value)) ?? false;
}

export function isReadOnlyScript({ isSimple, isMalformed, parts, redirections }: Script): boolean {
  return (
    isSimple &&
    !isMalformed &&
    redirections.every(
      ({ writes, target }) => !writes && target.kind === "literal" && !target.value.startsWith("/dev/"),
    ) &&
    parts.every(({ argv }) => isHarmless(argv))
  );
}

export function isPlainlyReadOnly(command: string): boolean {
  return isReadOnlyScript(parseShell(command));
}

/** What the command calls git for, as far as its text shows. */
export function gitUseOf(command: string): SandboxPolicy["callsGit"] {
  if (!CALLS_GIT.test(command)) return undefined;
  const { parts, isOpaque, isMalformed } = parseShell(command);
  const isQuery = parts.every(({ argv }) => !CALLS_GIT.test(textOf(argv)) || isHarmless(argv));
  return isQuery && !isOpaque && !isMalformed ? "to query" : "to change";
}

/** Whether all that it does beyond reading is `git add` and `git commit`. */
export function onlyCommits(command: string): boolean {
  const { isOpaque, isMalformed, parts, redirections } = parseShell(command);
  const isCommitting = ([name, verb]: Argument[]) =>
    name?.value === "git" && (verb?.value === "add" || verb?.value === "commit");
  const writesFile = redirections.some(({ writes, target }) => writes && target.value !== "/dev/null");
  return !isOpaque && !isMalformed && !writesFile && parts.every(({ argv }) => isCommitting(argv) || isHarmless(argv));
}

export function mayChangeRepository(command: string): boolean {
  return gitUseOf(command) === "to change";
}

/** Programs that mostly wait, or are done in an instant. */
const LIGHT = /^(wait|read|echo|kill|curl|wget|nc|ping|git|gh|timeout|mkdir|touch|rm|mv|cp|tee|sed|date|:|break|exit)$/;

/** Whether it may keep a processor busy, as far as its text shows. */
export function mayBeHeavy(command: string): boolean {
  return parseShell(command).parts.some(({ argv: [name] }) => {
    const program = name?.value ?? "";
    return !(HARMLESS.has(program) || HARMLESS_IF.has(program) || LIGHT.test(program));
  });
}

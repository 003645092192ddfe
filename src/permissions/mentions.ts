// The words of a command that may name a file without the program reading what is in it.
import { basename } from "node:path";
import type { Part, Script } from "./shell.ts";
import { type Argument, gitArguments } from "./wrappers.ts";

/** They look only at names and sizes. */
const LISTERS = /^(ls|test|\[|stat|du|basename|dirname|realpath|readlink|tree)$/;
const GIT_LISTERS = /^(check-ignore|check-attr|ls-files|ls-tree|status|branch|tag)$/;
/** Options whose value is a message, or says what to leave alone. */
const TEXT_OPTION = /^--(exclude(-dir)?|ignore(-pattern)?|message|title|body|grep)(=|$)/;
const SEARCHERS = /^([ef]?grep|rg)$/;
/** Options of a search that take no value, or a number. After any other, the pattern cannot be told from a file. */
const PLAIN_SEARCH_OPTION = /^(-[cilnoqsvwxFHILPRr]+|-[ABC]\d+|--|--(hidden|no-ignore|fixed-strings|\w[\w-]*=.*))$/;

/** Whether what one program lists, another may go on to read. */
export function mayPassNames(script: Script): boolean {
  return script.isOpaque || script.parts.some(takesComputedNames);
}

export function mentionsIn({ argv: [name, ...args], isCaptured }: Part, passesNames: boolean): Set<Argument> {
  const program = basename(name?.value ?? "");
  const isListingUsed = passesNames && isCaptured;
  if (!isListingUsed && onlyLists(program, args)) return new Set(args);
  const verb = program === "git" ? gitArguments(args) : [];
  const isText = ({ value }: Argument, index: number) => {
    const previous = args[index - 1]?.value ?? "";
    if (TEXT_OPTION.test(value) || (TEXT_OPTION.test(previous) && !previous.includes("="))) return true;
    if (program === "git") return /^:[!^]|^:\(exclude/.test(value) || isMessageOption(verb, previous);
    return program === "rg" && /^(--glob=)?!/.test(value);
  };
  const searched = verb[0]?.value === "grep" ? verb.slice(1) : SEARCHERS.test(program) && args;
  return new Set([...args.filter(isText), ...(searched ? patternsIn(searched) : [])]);
}

function takesComputedNames({ argv }: Part): boolean {
  return argv[0]?.value === "xargs" || (argv[0]?.value !== "echo" && argv.some(({ kind }) => kind === "computed"));
}

function isMessageOption([verb]: Argument[], option: string): boolean {
  return /^(commit|stash|merge|notes)$/.test(verb?.value ?? "") && /^-[aqns]*m$/.test(option);
}

function onlyLists(program: string, args: Argument[]): boolean {
  const has = (option: RegExp) => args.some(({ value }) => option.test(value));
  if (has(/^--?files0-from|^--fromfile/)) return false;
  if (program === "find") return !has(/^-(exec|ok|delete|fprint|fls)/);
  if (program !== "git") return LISTERS.test(program);
  const verb = gitArguments(args)[0]?.value ?? "";
  if (verb === "rm") return has(/^--cached$/) && !has(/^--pathspec-from-file/);
  if (verb === "log") return args.every(({ value }) => /^([^-]|--(all|oneline|stat|name-\w+)?$|-\d+$)/.test(value));
  return GIT_LISTERS.test(verb) && !has(readingOptionOf(verb));
}

function readingOptionOf(verb: string): RegExp {
  return verb === "status" ? /^(-\w*v|--verbose)/ : /^(-\w*[FX]|--(file|exclude-from))/;
}

function patternsIn(args: Argument[]): Argument[] {
  const explicit = args.filter((_, index) => /^(-e|--regexp)$/.test(args[index - 1]?.value ?? ""));
  if (explicit.length > 0 || args.some(({ value }) => /^(--(regexp|file)\b|-\w*[ef])/.test(value))) return explicit;
  const first = args.find(({ value }) => !PLAIN_SEARCH_OPTION.test(value) && value !== "-E");
  return first?.kind === "literal" && !first.value.startsWith("-") ? [first] : [];
}

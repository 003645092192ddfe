// Takes a shell command apart into the things that are judged.
import type { Command, Redirect, SyntaxNode, Word, WordPart } from "unbash";
import { lazy } from "../base/lazy.ts";
import { type Argument, unwrap } from "./wrappers.ts";

const NESTING_MAX = 16;
const MALFORMED_NESTING_MAX = 2;
/** The parser reads to the end of the text once for each substitution that is left open. */
export const OPEN_SUBSTITUTIONS_MAX = 32;
const REMEMBERED_MAX = 64;
const MOVES_MAX = 32;
const ROUTES_MAX = 8;

/** The targets of the `cd`s that lead from the starting folder to the current one. */
export type Route = string[];

/** One program run, however deeply it is nested or wrapped. */
export interface Part {
  /** Its leading `NAME=value` words. */
  assignments: string[];
  argv: Argument[];
  /** Where it may run. There are several, since a `cd` can fail or be local to a subshell. */
  routes: Route[];
  /** The rest of the command may get what it prints, through a pipe, a substitution, a file or a function. */
  isCaptured: boolean;
}

export interface Script {
  parts: Part[];
  redirections: { target: Argument; writes: boolean; routes: Route[] }[];
  /** It has a syntax error or is nested too deeply, so `parts` may be wrong. */
  isMalformed: boolean;
  /** It has too many substitutions open at once to be parsed at all. */
  isTooDeep: boolean;
  /** It runs something that is only known at run time, so `parts` is incomplete. */
  isOpaque: boolean;
  /** It has only commands, pipes, lists and redirections: no variable is set, no function defined, nothing looped. */
  isSimple: boolean;
}

const SIMPLE_NODES = new Set<SyntaxNode["type"]>([
  ...(["Script", "Statement", "AndOr", "Pipeline", "Command", "Subshell", "BraceGroup", "CompoundList"] as const),
  ...(["Word", "Literal", "Glob", "SingleQuoted", "DoubleQuoted", "AnsiCQuoted", "SimpleExpansion"] as const),
  ...(["Redirect", "FileDescriptor", "Negation", "CommandExpansion"] as const),
]);

const CAPTURING_NODES = new Set<SyntaxNode["type"]>([
  ...(["CommandExpansion", "ArithmeticCommandExpansion", "ProcessSubstitution", "Function", "Coproc"] as const),
]);

const PLAIN = { isMalformed: false, isTooDeep: false, isOpaque: false, isSimple: true };

/** By `require`, because callers are synchronous. */
const unbash = lazy((): typeof import("unbash") => require("unbash"));

const remembered = new Map<string, Script>();

/** One call is ordered, judged and confined by the same script. Callers share it and must not alter it. */
export function parseShell(source: string): Script {
  if (remembered.size >= REMEMBERED_MAX && !remembered.has(source)) remembered.clear();
  return remembered.getOrInsertComputed(source, takeApart);
}

function takeApart(command: string): Script {
  const script: Script = { parts: [], redirections: [], ...PLAIN };
  const { parse, forEachChild } = unbash();
  let routes: Route[] = [[]];
  let nesting = 0;
  let moves = 0;
  let isCaptured = false;

  function addSource(source: string): void {
    if (source.includes("(") && opensTooMany(source)) script.isTooDeep = script.isMalformed = true;
    else visit(parse(source));
  }

  function visit(node: SyntaxNode): void {
    if (node.type === "ArithmeticExpansion" && /^\$[\d\s()+*/%-]+$/.test(node.text)) return;
    if (!SIMPLE_NODES.has(node.type)) script.isSimple = false;
    if (node.type === "Script" && node.errors?.length) script.isMalformed = true;
    // Each level of unclosed text is parsed anew, so broken text is followed less far.
    if (node.type === "Script" && nesting >= (script.isMalformed ? MALFORMED_NESTING_MAX : NESTING_MAX)) {
      script.isMalformed = true;
      return;
    }
    if (node.type === "CommandExpansion" && !node.script) script.isMalformed = true;
    if (node.type === "Redirect") addRedirection(node);
    const before = routes;
    const wasCaptured = isCaptured;
    isCaptured ||= capturesOutput(node);
    if (node.type === "Script") nesting++;
    forEachChild(node, visit);
    if (node.type === "Script") nesting--;
    if (node.type === "Command") addCommand(node);
    isCaptured = wasCaptured;
    // Only along a chain of `&&` is a `cd` sure to have happened.
    const isSure = node.type === "Command" || (node.type === "Pipeline" && node.commands.length === 1);
    if (!isSure) routes = eitherOf(before, routes, script);
  }

  function addCommand({ name, args, prefix }: Command): void {
    if (!name) return;
    const assignments = prefix.flatMap((item) => (item.type === "Assignment" ? [item.text] : []));
    const argv = [name, ...args].map(
      (item): Argument => (item.type === "Word" ? argumentOf(item) : { value: item.text, kind: "computed" }),
    );
    addPart(argv, assignments);
    if (name.value !== "cd") return;
    if (++moves > MOVES_MAX) script.isSimple = false;
    else routes = routes.map((route) => [...route, argv.slice(1).at(-1)?.value ?? "~"]);
  }

  function addPart(argv: Argument[], assignments: string[] = []): void {
    script.parts.push({ assignments, argv, routes, isCaptured });
    if (argv[0]?.kind !== "literal") script.isOpaque = true;
    if (++nesting > NESTING_MAX) script.isMalformed = true;
    for (const wrapped of nesting > NESTING_MAX ? [] : unwrap(argv)) {
      if (wrapped === "unseen") script.isOpaque = true;
      else if ("argv" in wrapped) addPart(wrapped.argv);
      else {
        if (wrapped.source.kind !== "literal") script.isOpaque = true;
        addSource(wrapped.source.value);
      }
    }
    nesting--;
  }

  function addRedirection({ operator, target }: Redirect): void {
    if (!target || (operator.endsWith("&") && /^(\d+-?|-)$/.test(target.value))) return;
    if (/^\/dev\/(null|zero|u?random|std(in|out|err)|fd\/\d+)$/.test(target.value)) return;
    if (target.parts?.[0]?.type === "ProcessSubstitution") return;
    script.redirections.push({ target: argumentOf(target), writes: operator.includes(">"), routes });
  }

  addSource(command);
  return script;
}

function capturesOutput(node: SyntaxNode): boolean {
  if (node.type === "Pipeline") return node.commands.length > 1;
  if (node.type !== "Command" && node.type !== "Redirected") return CAPTURING_NODES.has(node.type);
  return node.redirects.some((to) => to.type === "Redirect" && !/^(\/dev\/null|[12])$/.test(to.target?.value ?? ""));
}

const PIECES = /\\.|'[^'\n]*'|(?<=[\s(=])"[^"$\n]*"|(?<=[\s(])#.*|[$<>]?\(|\)/g;

/** An estimate, in one pass. It is not sure what is quoted or a comment, so such text can open but not close. */
function opensTooMany(source: string): boolean {
  // For each open substitution, how many plain parentheses are open in it.
  const open: number[] = [];
  for (const [piece] of source.matchAll(PIECES)) {
    if (piece === "(" || piece === ")") {
      const inner = (open.pop() ?? -2) + (piece === "(" ? 1 : -1);
      if (inner >= 0) open.push(inner);
    } else {
      const unclosed = piece.split(/[$<>]\(/).length - piece.split(")").length;
      for (let count = 0; count < unclosed; count++) open.push(0);
    }
    if (open.length > OPEN_SUBSTITUTIONS_MAX) return true;
  }
  return false;
}

/** A command with too many routes to follow no longer counts as simple. */
function eitherOf(before: Route[], after: Route[], script: Script): Route[] {
  if (before === after) return before;
  const all = [...new Set([...before, ...after])];
  if (all.length > ROUTES_MAX) script.isSimple = false;
  return [...all.slice(0, 1), ...all.slice(1).slice(1 - ROUTES_MAX)];
}

function argumentOf({ value, text, parts = [] }: Word): Argument {
  if (parts.some(isComputed) || /^~[^/]/.test(text)) return { value, kind: "computed" };
  return { value, kind: parts.some((part) => part.type === "Glob") ? "glob" : "literal" };
}

function isComputed(part: WordPart): boolean {
  if (part.type === "DoubleQuoted") return part.parts.some(isComputed);
  return !["Literal", "Glob", "SingleQuoted", "AnsiCQuoted"].includes(part.type);
}

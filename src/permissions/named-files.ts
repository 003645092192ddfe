// The files that a command names, as far as its text shows.
import { basename, dirname, resolve } from "node:path";
import { fromFolder } from "../base/files.ts";
import { expandHome } from "../config/lookup.ts";
import type { PermissionContext } from "./access.ts";
import { mayPassNames, mentionsIn } from "./mentions.ts";
import type { FileTool } from "./path-rules.ts";
import { directoryAsSeen, inOwnFiles } from "./paths.ts";
import { isEnvFile } from "./sensitive-files.ts";
import { type Part, parseShell, type Route, type Script } from "./shell.ts";
import type { Argument } from "./wrappers.ts";

const PATH_CHARS_MAX = 4096;
/** Programs whose arguments are text, never files. */
const PRINTERS = new Set(["echo", "printf"]);
/** Programs that change every file they are given. */
const EDITORS = new Set(["rm", "rmdir", "unlink", "mv", "tee", "touch", "truncate", "shred"]);
/** An option whose value is what a program must leave alone. */
const EXCLUDING = /^--exclude(-dir)?=/;
const USUAL_ENV_FILES = [".env", ".env.local", ".env.production"];

type Context = Pick<PermissionContext, "scope" | "env">;

export interface NamedFile {
  tool: FileTool;
  path: string;
  /** Otherwise the word counts only if there is such a file. */
  isSurelyFile: boolean;
  /** The program does not read what is in it. */
  isMentioned?: boolean;
}

export function editsNamedBy(command: string, context: Context): string[] {
  return namedFiles(parseShell(command), context).flatMap(({ tool, path }) => (tool === "edit" ? resolve(path) : []));
}

export function namedFiles(script: Script, context: Context): NamedFile[] {
  const { parts, redirections } = script;
  const redirected = redirections.flatMap(({ target, writes, routes }) =>
    pathsOf(target, routes, context).map(
      (path): NamedFile => ({ tool: writes ? "edit" : "read", path, isSurelyFile: true }),
    ),
  );
  // A wrapped command's words are also its wrappers', and each costs a look at the disk.
  const seen = new Map<Route[], Set<string>>();
  const passesNames = mayPassNames(script);
  const named = parts.flatMap((part) => {
    const mentions = mentionsIn(part, passesNames);
    return filesOf(part, mentions, context, seen.getOrInsert(part.routes, new Set()));
  });
  return [...redirected, ...named];
}

function filesOf(
  { argv: [name, ...args], routes }: Part,
  mentions: Set<Argument>,
  context: Context,
  seen: Set<string>,
): NamedFile[] {
  const program = basename(name?.value ?? "");
  if (PRINTERS.has(program)) return [];
  const tool = EDITORS.has(program) ? "edit" : "read";
  return args.flatMap((argument) => {
    const { value, kind } = argument;
    const isMentioned = mentions.has(argument);
    if (EXCLUDING.test(value)) return [];
    const word = `${tool} ${kind} ${isMentioned} ${value}`;
    if (seen.has(word)) return [];
    seen.add(word);
    const operand: Argument = { value: value.replace(/^(--?)?[\w-]+=|^@|^-\w(?=[/~.])/, ""), kind };
    if (operand.value.startsWith("-") || operand.value === "/dev/null") return [];
    // Most words are not files. One counts if there is such a file, or if it could hardly mean anything else.
    const isSurelyFile = tool === "edit" || /^[^\s*]*(^|\/)\.env(\.[\w.]+)?$/.test(operand.value);
    const whole = pathsOf(operand, routes, context);
    const embedded = envFilesIn(operand).flatMap((file) => pathsOf({ value: file, kind: "literal" }, routes, context));
    return [
      ...whole.map((path): NamedFile => ({ tool, path, isSurelyFile, isMentioned })),
      ...embedded.map((path): NamedFile => ({ tool, path, isSurelyFile: false, isMentioned })),
    ];
  });
}

/** As in `.env*`, `{.env,x}`, `HEAD:.env` and `open('.env')`. */
function envFilesIn({ value, kind }: Argument): string[] {
  if (kind === "glob" && basename(value).startsWith(".")) {
    const glob = new Bun.Glob(basename(value));
    return USUAL_ENV_FILES.filter((name) => glob.match(name)).map((name) => `${dirname(value)}/${name}`);
  }
  return value.split(/['":{},]/).filter((piece) => piece !== value && isEnvFile(piece));
}

/** A glob stands for the folder that it searches. A computed word stands for nothing. */
function pathsOf({ value, kind }: Argument, routes: Route[], { scope, env }: Context): string[] {
  const expanded = expandHome(value, env).replace(/^\$\{?TMPDIR\}?(?=\/|$)/, () => scope.temp);
  if (expanded === "" || expanded.length > PATH_CHARS_MAX || (kind === "computed" && /[$`{]/.test(expanded))) return [];
  const path = kind === "glob" ? globbed(expanded) : expanded;
  return routes.map((route) => {
    const seen = [...route.map((step) => expandHome(step, env)), path].reduce(fromFolder, directoryAsSeen(scope));
    return scope.isMounted ? inOwnFiles(seen, scope) : seen;
  });
}

function globbed(pattern: string): string {
  // A later `..` climbs out of whatever the glob matched, so there the text as a whole tells more.
  if (/[*?[].*\/\.\.(\/|$)/.test(pattern)) return "/";
  return pattern.replace(/(?<![^/])[^/]*[*?[].*$/s, "") || ".";
}

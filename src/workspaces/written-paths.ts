// Which files a command can change, where its text alone shows that. When in doubt, it can change any.
import { dirname } from "node:path";
import type { Env } from "../base/env.ts";
import { fromFolder } from "../base/files.ts";
import { isHarmless } from "../permissions/read-only.ts";
import { parseShell, type Route } from "../permissions/shell.ts";
import type { Argument } from "../permissions/wrappers.ts";

/** They change only the files and folders that they are given. */
const FILE_PROGRAMS = /^(touch|rm|mv|cp|tee)$/;
/** Other options name a file themselves, or make backups. */
const PLAIN_OPTION = /^-[afprRv]+$/;
const WRITE_NO_FILE = /^(:|break|continue|exit|wait|mkdir)$/;
const SYSTEM_FOLDERS = ["/bin", "/usr/bin"];

/**
 * The absolute paths that `command` may write, or undefined if it may write anywhere. Links are the caller's to
 * look for.
 */
export function writtenPaths(command: string, directory: string, env: Env): string[] | undefined {
  const { parts, redirections, isSimple, isOpaque, isMalformed } = parseShell(command);
  const moves = parts.filter(({ argv: [name] }) => name?.value === "cd");
  // `cd ..` goes back along a link, and not to the folder above where that led.
  const goesUp = moves.some(({ argv }) => argv.some(({ value }) => value.includes("..")));
  const losesItsWay = moves.length > 0 && (!isSimple || goesUp || env.CDPATH !== undefined);
  if (isOpaque || isMalformed || losesItsWay || parts.length === 0 || command.includes("PATH")) return undefined;
  const targets: { target: Argument; routes: Route[] }[] = redirections.filter(({ writes }) => writes);
  for (const { assignments, argv, routes } of parts) {
    const [name, ...args] = argv as [Argument, ...Argument[]];
    if (assignments.length > 0 || mayBeReplaced(name.value, directory, env)) return undefined;
    if (WRITE_NO_FILE.test(name.value) || isHarmless(argv)) continue;
    if (!FILE_PROGRAMS.test(name.value)) return undefined;
    targets.push(...args.filter(({ value }) => !PLAIN_OPTION.test(value)).map((target) => ({ target, routes })));
  }
  const isPlainPath = (word: string) => !/^[-~]/.test(word);
  const routes = targets.flatMap(({ target, routes }) => routes.map((route) => [...route, target.value]));
  if (targets.some(({ target }) => target.kind !== "literal") || !routes.flat().every(isPlainPath)) return undefined;
  return routes.map((route) => route.reduce((folder, word) => fromFolder(folder, word), directory));
}

/** The user may have a function or a program of their own by this name, such as an `rm` that moves files aside. */
function mayBeReplaced(name: string, directory: string, env: Env): boolean {
  if (env.BASH_ENV || env[`BASH_FUNC_${name}%%`]) return true;
  const program = Bun.which(name, { PATH: env.PATH, cwd: directory });
  return program !== null && !SYSTEM_FOLDERS.includes(dirname(program));
}

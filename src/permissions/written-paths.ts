// Which files a command can change, where its text alone shows that. When in doubt, it can change any.
import { fromFolder } from "../base/files.ts";
import { isHarmless } from "./read-only.ts";
import { parseShell, type Route } from "./shell.ts";
import type { Argument } from "./wrappers.ts";

/** They change only the files and folders that they are given. */
const FILE_PROGRAMS = /^(touch|mkdir|rm|mv|cp|tee)$/;
/** Other options name a file themselves, or make backups. */
const PLAIN_OPTION = /^-[afprRv]+$/;
const FLOW_CONTROL = /^(:|break|continue|exit|wait)$/;

/** The absolute paths at or below which `command` may write, or undefined if it may write anywhere. */
export function writtenPaths(command: string, directory: string): string[] | undefined {
  const { parts, redirections, isSimple, isOpaque, isMalformed } = parseShell(command);
  const losesItsWay = !isSimple && parts.some(({ argv: [name] }) => name?.value === "cd");
  if (isOpaque || isMalformed || losesItsWay || parts.length === 0) return undefined;
  const targets: { target: Argument; routes: Route[] }[] = redirections.filter(({ writes }) => writes);
  for (const { argv, routes } of parts) {
    const [name, ...args] = argv as [Argument, ...Argument[]];
    if (FLOW_CONTROL.test(name.value) || isHarmless(argv)) continue;
    if (!FILE_PROGRAMS.test(name.value)) return undefined;
    targets.push(...args.filter(({ value }) => !PLAIN_OPTION.test(value)).map((target) => ({ target, routes })));
  }
  const isPlainPath = (word: string) => !/^[-~]/.test(word);
  const routes = targets.flatMap(({ target, routes }) => routes.map((route) => [...route, target.value]));
  if (targets.some(({ target }) => target.kind !== "literal") || !routes.flat().every(isPlainPath)) return undefined;
  return routes.map((route) => route.reduce((folder, word) => fromFolder(folder, word), directory));
}

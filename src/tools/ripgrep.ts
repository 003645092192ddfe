import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { readBounded } from "../base/bounded.ts";
import { Refusal } from "../base/refusal.ts";
import { packageRoot } from "../base/root.ts";
import type { ToolContext } from "../core/calls/tool.ts";
import { shown } from "./paths.ts";

const RUN_SECONDS_MAX = 60;
const LISTING_MB_MAX = 32;

export const UNREADABLE_NOTE = "[Some files or folders could not be opened.]";

let binary: string | undefined;

/** The package's own `rgPath` starts from `import.meta.url`, which in a bundle names the machine that built it. */
function findBinary(): string {
  const wrapper = createRequire(packageRoot("package.json")).resolve("@vscode/ripgrep");
  return createRequire(wrapper).resolve(`@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg`);
}

/** `cut`: there was more than `bytesMax`. `unreadable`: some file or folder could not be opened. */
export async function ripgrep(
  args: string[],
  { cwd, bytesMax }: { cwd: string; bytesMax: number },
  { env, signal }: ToolContext,
): Promise<{ text: string; cut: boolean; unreadable: boolean }> {
  signal.throwIfAborted();
  binary ??= findBinary();
  const child = Bun.spawn([binary, "--no-config", "--no-messages", "--no-ignore-messages", ...args], {
    cwd,
    env,
    signal,
    timeout: RUN_SECONDS_MAX * 1000,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const complaint = child.stderr.text();
  const { bytes, cut } = await readBounded(child.stdout, bytesMax);
  if (cut) child.kill();
  const [code, problem] = await Promise.all([child.exited, complaint]);
  signal.throwIfAborted();
  if (!cut && child.signalCode) {
    throw new Refusal("search_too_long", `The search did not end within ${RUN_SECONDS_MAX} s. Narrow \`path\`.`);
  }
  if (!cut && code === 2 && problem) {
    // What follows the first paragraph is advice on flags that the model cannot pass.
    const cause = problem.trim().split("\n\n")[0];
    throw new Refusal("bad_pattern", `${cause}\nFix the pattern. It matches within a line; \\ makes a symbol literal.`);
  }
  return { text: bytes.toString(), cut, unreadable: !cut && code === 2 };
}

/** The files under `folder` that git would not ignore, sorted, and named as the agent names them: from `prefix`. */
export async function listFiles(
  folder: string,
  matches: (relativePath: string) => boolean,
  context: ToolContext,
): Promise<{ files: string[]; prefix: string; unreadable: boolean }> {
  // `matches` is not handed to ripgrep as a glob, which would override .gitignore.
  const args = ["--files", "--null", "--hidden", "--glob=!.git", "--glob=!**/.coppice/worktrees"];
  if (basename(folder) === ".coppice") args.push("--glob=!/worktrees");
  // Inside a repository this flag would also apply the ignore files above its top, and those hide a whole worktree.
  if (!isInRepository(folder)) args.push("--no-require-git");
  const { text, cut, unreadable } = await ripgrep(args, { cwd: folder, bytesMax: LISTING_MB_MAX * 1e6 }, context);
  const name = shown(folder, context);
  if (cut) {
    throw new Refusal("too_many_files", `The file names under ${name} pass ${LISTING_MB_MAX} MB. Narrow \`path\`.`);
  }
  const prefix = name === "." ? "" : join(name, "/");
  const files = text.split("\0").slice(0, -1).filter(matches).sort();
  return { files: files.map((file) => prefix + file), prefix, unreadable };
}

/** As in .gitignore, a pattern without a slash matches a file's name at any depth. */
export function matcherOf(pattern: string): (relativePath: string) => boolean {
  if (pattern === "*") return () => true;
  const relative = pattern.replace(/^(\.\/)+/, "").normalize();
  const glob = new Bun.Glob(relative.endsWith("/") || pattern === "./" ? `${relative}**` : relative);
  return (path) => {
    const subject = (pattern.includes("/") ? path : basename(path)).normalize();
    return subject === relative || glob.match(subject);
  };
}

function isInRepository(folder: string): boolean {
  return existsSync(join(folder, ".git")) || (folder !== "/" && isInRepository(dirname(folder)));
}

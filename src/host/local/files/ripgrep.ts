import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { basename, dirname, join } from "node:path";
import { readBounded } from "../../../base/bounded.ts";
import type { Env } from "../../../base/env.ts";
import { Refusal } from "../../../base/refusal.ts";
import { packageRoot } from "../../../base/root.ts";
import { type Listing, type ListRequest, type Matches, type SearchRequest, shownPath } from "../../files.ts";
import { launcherFor } from "../overlay.ts";
import { statFileOrFolder } from "./errors.ts";

const RUN_SECONDS_MAX = 60;
const LISTING_MB_MAX = 32;
const LINE_CHARS_MAX = 400;
/** Keeps a command line well under every system's limit. */
const BATCH_CHARS_MAX = 60_000;
const BATCHES_AT_ONCE_MAX = 8;

const SWITCHES = [
  ["ignoreCase", "--ignore-case"],
  ["literal", "--fixed-strings"],
  ["multiline", "--multiline"],
  ["multiline", "--multiline-dotall"],
  ["onlyMatching", "--only-matching"],
  ["count", "--count"],
  ["filesOnly", "--files-with-matches"],
] as const;

interface RunOptions {
  cwd: string;
  env: Env;
  bytesMax: number;
  signal: AbortSignal;
}

export class Ripgrep {
  private binary: string | undefined;

  async list(request: ListRequest, signal: AbortSignal): Promise<Listing> {
    const { path: folder, glob, env } = request;
    if (!(await statFileOrFolder(request)).isDirectory()) return { kind: "file" };
    // The glob is not handed to ripgrep, where it would override .gitignore.
    const args = ["--files", "--null", "--hidden", "--glob=!.git"];
    if (request.type) args.push(`--type=${request.type}`);
    // Inside a repository this flag would also apply the ignore files above its top.
    if (!isInRepository(folder)) args.push("--no-require-git");
    const { text, cut, unreadable } = await this.run(args, {
      cwd: folder,
      env,
      bytesMax: LISTING_MB_MAX * 1e6,
      signal,
    });
    if (cut) {
      const name = shownPath(request);
      throw new Refusal("too_many_files", `The file names under ${name} pass ${LISTING_MB_MAX} MB. Narrow \`path\`.`);
    }
    return { kind: "folder", files: text.split("\0").slice(0, -1).filter(matcherOf(glob)).sort(), unreadable };
  }

  /** One ripgrep keeps its files in order only if it has one thread, so several run at once, each on a batch. */
  async search({ directory, files, query, charsMax, env }: SearchRequest, signal: AbortSignal): Promise<Matches> {
    const found = { text: "", cut: false, unreadable: false };
    const ended = new AbortController();
    const options = { cwd: directory, env, signal: AbortSignal.any([signal, ended.signal]) };
    const start = (batch: string[]) => {
      const paths = batch.map((file) => (file === "-" ? "./-" : file));
      const run = this.run([...flagsOf(query), "--", ...paths], { ...options, bytesMax: charsMax - found.text.length });
      // Its failure is thrown when its turn comes, and does not matter if the page is full before that.
      return Promise.allSettled([run]);
    };
    const batches = batchesOf(files);
    const running = batches.slice(0, Math.min(availableParallelism() + 1, BATCHES_AT_ONCE_MAX)).map(start);
    try {
      for (const run of running) {
        const [result] = await run;
        if (result.status === "rejected") throw result.reason;
        const { text, cut, unreadable } = result.value;
        const room = charsMax - found.text.length;
        found.text += wholeLinesOf(text.slice(0, room));
        found.unreadable ||= unreadable;
        found.cut = cut || text.length > room;
        if (found.cut) break;
        const next = batches[running.length];
        if (next) running.push(start(next));
      }
      return found;
    } finally {
      ended.abort();
    }
  }

  private async run(args: string[], { cwd, env, bytesMax, signal }: RunOptions): Promise<Matches> {
    signal.throwIfAborted();
    this.binary ??= findRipgrep();
    const child = Bun.spawn(
      [...launcherFor(cwd), this.binary, "--no-config", "--no-messages", "--no-ignore-messages", ...args],
      {
        cwd,
        env,
        signal,
        timeout: RUN_SECONDS_MAX * 1000,
        stdio: ["ignore", "pipe", "pipe"],
      },
    );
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
      throw new Refusal(
        "bad_pattern",
        `${cause}\nFix the pattern. It matches within a line; \\ makes a symbol literal.`,
      );
    }
    return { text: bytes.toString(), cut, unreadable: !cut && code === 2 };
  }
}

/** The package's own `rgPath` starts from `import.meta.url`, which in a bundle names the machine that built it. */
export function findRipgrep(): string {
  const wrapper = createRequire(packageRoot("package.json")).resolve("@vscode/ripgrep");
  return createRequire(wrapper).resolve(`@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg`);
}

function flagsOf(query: SearchRequest["query"]): string[] {
  const { pattern, context = 0, before = context, after = context, perFile } = query;
  return [
    ...["--threads=1", "--crlf", "--with-filename", "--line-number"],
    ...[`--max-columns=${LINE_CHARS_MAX}`, "--max-columns-preview"],
    ...SWITCHES.flatMap(([name, flag]) => (query[name] ? [flag] : [])),
    ...[`--before-context=${before}`, `--after-context=${after}`],
    ...(perFile ? [`--max-count=${perFile}`] : []),
    `--regexp=${pattern}`,
  ];
}

function batchesOf(files: string[]): string[][] {
  const batches: string[][] = [];
  let chars = Infinity;
  for (const file of files) {
    if (chars >= BATCH_CHARS_MAX) {
      batches.push([]);
      chars = 0;
    }
    batches.at(-1)?.push(file);
    chars += file.length + 1;
  }
  return batches;
}

function wholeLinesOf(text: string): string {
  return text.slice(0, text.lastIndexOf("\n") + 1);
}

function matcherOf(pattern: string): (relativePath: string) => boolean {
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

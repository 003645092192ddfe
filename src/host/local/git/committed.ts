// Searches the latest commit of one of the user's folders.
import type { Env } from "../../../base/env.ts";

const SEARCH_MS_MAX = 10_000;
const OUTPUT_BYTES_MAX = 8 << 20;
/** Whatever the repository's settings say, git starts no program and prints in one format. */
const GREP = "-c core.fsmonitor=false grep --no-color --no-line-number --no-column --no-recurse-submodules".split(" ");

/** The lines that hold one of `texts`. There are none outside a repository, and a search that is cut off gives some. */
export async function committedLinesWith(texts: string[], folder: string, { PATH }: Env) {
  const git = Bun.which("git", { PATH });
  if (!git) return [];
  const search = Bun.spawn([git, "-C", folder, ...GREP, "-zIF", "-f", "-", "HEAD", "--"], {
    cwd: "/",
    // A partial clone would otherwise download what it lacks.
    env: { PATH, GIT_ALLOW_PROTOCOL: "none" },
    // Other users can see a program's arguments.
    stdin: Buffer.from(texts.join("\n")),
    stderr: "ignore",
    timeout: SEARCH_MS_MAX,
    maxBuffer: OUTPUT_BYTES_MAX,
  });
  const output = await search.stdout.text();
  return [...output.matchAll(/^HEAD:([^\0]*)\0([^\n]*)/gm)].map(([, path = "", line = ""]) => ({ path, line }));
}

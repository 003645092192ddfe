import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import type { SandboxPolicy } from "../src/host/commands.ts";
import { LocalHost } from "../src/host/local/host.ts";

const TEST_MS_MAX = 20_000;

export interface Task {
  name: string;
  prompt: string;
  files: Record<string, string>;
  /** The body of test.js, which has `assert`. The model can read and run it. */
  test: string;
  /** Files that make the test pass. The model never sees them. */
  solution: Record<string, string>;
  /** It passes only if at least this many agents were started for it. */
  children?: number;
}

function harnessOf({ test }: Task): Record<string, string> {
  return {
    "package.json": '{ "type": "module", "scripts": { "test": "node test.js" } }\n',
    "test.js": `import assert from "node:assert/strict";\n${test}\nconsole.log("All tests pass.");\n`,
  };
}

export function writeFiles(folder: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    // A link that the model left there must not be written through.
    rmSync(path, { recursive: true, force: true });
    writeFileSync(path, text);
  }
}

/** Makes the task's repository, with one commit. */
export async function setUpTask(task: Task, project: string, env: Record<string, string>): Promise<void> {
  writeFiles(project, { ...task.files, ...harnessOf(task) });
  await Bun.$`git init -qb main && git add -A && git commit -qm Start`.cwd(project).env(env).quiet();
}

/**
 * The test is put back first, so changing it gains nothing. It must reach its last line, so neither does an early exit.
 * It runs the model's code, so it gets the sandbox, with no network and nothing to write but its own files in `scratch`.
 */
export async function passesTest(task: Task, project: string, scratch: string): Promise<boolean> {
  writeFiles(project, harnessOf(task));
  const sandbox: SandboxPolicy = {
    root: project,
    readable: [project],
    writable: [],
    readOnly: [],
    hidden: [],
    secrets: [],
    git: "query",
    network: false,
    userHome: homedir(),
    caches: { ours: join(scratch, "caches"), theirs: join(scratch, "none") },
  };
  const where = {
    directory: project,
    temp: join(scratch, "tmp"),
    home: scratch,
    env: { PATH: process.env.PATH ?? "" },
  };
  const request = { ...where, command: "node test.js", timeoutMs: TEST_MS_MAX, sandbox };
  const { exitCode, output } = await new LocalHost().run(request, new AbortController().signal);
  return exitCode === 0 && output.trimEnd().endsWith("All tests pass.");
}

import { afterAll } from "bun:test";
import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import {
  applyMerge,
  ensureWorktree,
  findWorkingTree,
  oneMergeAtATime,
  planMerge,
  takeSnapshot,
  worktreeOf,
} from "../../src/workspaces/git/index.ts";

/** Gives a test file real repositories in a scratch folder, with a scratch home and no git identity. */
export function scratchProjects() {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "coppice-workspaces-")));
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));
  const env = { PATH: process.env.PATH, HOME: join(scratch, "home"), GIT_CONFIG_NOSYSTEM: "1" };
  mkdirSync(env.HOME);
  return function project(files = {}, { commit = true, init = "" } = {}) {
    const top = mkdtempSync(join(scratch, "project-"));
    sh({ top, env }, `git init -q -b main ${init}`);
    const { workspace } = findWorkingTree(top, env);
    write(workspace, files);
    if (commit) sh(workspace, "git add -A && git commit -q --allow-empty -m first");
    return workspace;
  };
}

const IDENTITY = {
  GIT_AUTHOR_NAME: "A",
  GIT_AUTHOR_EMAIL: "a@example.com",
  GIT_COMMITTER_NAME: "A",
  GIT_COMMITTER_EMAIL: "a@example.com",
};

export function attempt({ top, env }, command, wrapper = []) {
  const { exitCode, stdout, stderr } = Bun.spawnSync([...wrapper, "sh", "-c", command], {
    cwd: top,
    env: { ...env, ...IDENTITY },
  });
  return { ok: exitCode === 0, output: `${stdout}${stderr}`.trimEnd() };
}

export function sh(workspace, command) {
  const { ok, output } = attempt(workspace, command);
  if (!ok) throw new Error(`${command}: ${output}`);
  return output;
}

/** `null` deletes. */
export function write({ top }, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(top, name);
    if (content === null) rmSync(path, { recursive: true, force: true });
    else {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
    }
  }
}

export const read = ({ top }, name) => readFileSync(join(top, name), "utf8");

/** Every working file, with its kind and bytes. */
export function filesOf({ top }, folder = "") {
  const files = {};
  for (const name of readdirSync(join(top, folder))) {
    if (name === ".git" || name === ".coppice") continue;
    const path = join(folder, name);
    const stat = lstatSync(join(top, path));
    if (stat.isDirectory()) Object.assign(files, filesOf({ top }, path));
    else if (stat.isSymbolicLink()) files[path] = `-> ${readlinkSync(join(top, path))}`;
    else files[path] = (stat.mode & 0o100 ? "(x) " : "") + readFileSync(join(top, path), "latin1");
  }
  return files;
}

export const snap = async (workspace) => (await takeSnapshot(workspace)).commit;

/** A child's worktree, with the moving base that its owner would keep. */
export async function spawn(parent, id, sandboxed = true) {
  const base = await snap(parent);
  const child = { ...worktreeOf(parent, id), base };
  await ensureWorktree(child, { parent, base, sandboxed });
  return child;
}

export const wake = (parent, child) => ensureWorktree(child, { parent, base: child.base, sandboxed: true });

export function merge(workspace, sides) {
  return oneMergeAtATime(workspace, async () => {
    const plan = await planMerge(workspace, sides);
    return plan.kind === "clean" ? applyMerge(workspace, plan) : plan;
  });
}

export async function mergeChild(parent, child) {
  const theirs = await snap(child);
  const outcome = await merge(parent, { base: child.base, theirs });
  if (outcome.kind === "applied") child.base = theirs;
  return outcome;
}

export const fsck = (workspace) => sh(workspace, "git fsck --strict --no-dangling");

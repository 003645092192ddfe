import { afterAll } from "bun:test";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { launcherFor } from "../../src/host/local/overlay.ts";
import { Storage } from "../../src/workspaces/copies/storage.ts";
import { applyWrite, planMerge } from "../../src/workspaces/snapshots/merge.ts";

function scratchFolder() {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "coppice-workspaces-")));
  return { scratch, remove: () => rmSync(scratch, { recursive: true, force: true }) };
}

const trial = scratchFolder();
export const canOverlay = await new Storage(trial.scratch).canOverlay();
const canLoopMount = process.getuid() === 0 && Bun.which("mkfs.btrfs") !== null && existsSync("/dev/loop-control");
trial.remove();

/** The ways of copying that this machine can show. Clones need a disk image, which only root may mount. */
export const WAYS = ["plain", ...(canOverlay ? ["overlay"] : []), ...(canLoopMount ? ["clone"] : [])];

/** A cache that makes a project too large for a plain copy. */
export function addBallast(top) {
  write({ top }, { ".ballast/CACHEDIR.TAG": "", ".ballast/.gitignore": "*", ".ballast/bytes": "" });
  truncateSync(join(top, ".ballast/bytes"), 33 * 2 ** 20);
}

/** Gives a test file real repositories in a scratch folder, with a scratch home and no git identity. */
export function scratchProjects(way = "plain") {
  const { scratch, remove } = scratchFolder();
  const disk = join(scratch, "disk");
  const env = { PATH: process.env.PATH, HOME: join(scratch, "home"), GIT_CONFIG_NOSYSTEM: "1" };
  for (const folder of [env.HOME, disk]) mkdirSync(folder);
  if (way === "clone")
    sh({ top: scratch, env }, "truncate -s 2G image && mkfs.btrfs -q image && mount -o loop image disk");
  const storage = new Storage(join(disk, "coppice"));
  afterAll(async () => {
    for (const worktree of storage.list()) await storage.delete(worktree);
    await storage.trash.empty();
    if (way === "clone") sh({ top: scratch, env }, "umount --lazy disk");
    remove();
  });
  return function project(files = {}, { commit = true, init = "", git = true } = {}) {
    const top = mkdtempSync(join(disk, "project-"));
    const root = { top, env, storage, project: top, files: storage.folder(top, env) };
    if (git) sh(root, `git init -q -b main ${init}`);
    write(root, files);
    if (git && commit) sh(root, "git add -A && git commit -q --allow-empty -m first");
    if (way !== "plain") addBallast(top);
    return root;
  };
}

const IDENTITY = {
  GIT_AUTHOR_NAME: "A",
  GIT_AUTHOR_EMAIL: "a@example.com",
  GIT_COMMITTER_NAME: "A",
  GIT_COMMITTER_EMAIL: "a@example.com",
};

export function attempt({ top, env }, command, wrapper = []) {
  const { exitCode, stdout, stderr } = Bun.spawnSync([...launcherFor(top), ...wrapper, "sh", "-c", command], {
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
    if (name === ".git" || name === ".ballast") continue;
    const path = join(folder, name);
    const stat = lstatSync(join(top, path));
    if (stat.isDirectory()) Object.assign(files, filesOf({ top }, path));
    else if (stat.isSymbolicLink()) files[path] = `-> ${readlinkSync(join(top, path))}`;
    else files[path] = (stat.mode & 0o100 ? "(x) " : "") + readFileSync(join(top, path), "latin1");
  }
  return files;
}

export const snap = async ({ files }) => (await files.snapshot()).id;

/** A child's worktree, with the moving base that its owner would keep. */
export async function spawn(parent, isMounted = true) {
  const { storage, project, env } = parent;
  const worktree = storage.worktree(storage.topOf(crypto.randomUUID(), project));
  const child = { storage, project, env, worktree, isMounted, top: worktree.top };
  await wake(parent, child);
  return Object.assign(child, { base: worktree.record.saved });
}

export async function wake(parent, child) {
  await child.worktree.make(parent.files, child);
  child.files = await child.worktree.open("test", child.env);
}

export async function free(child) {
  await child.worktree.release("test");
  return child.worktree.free(child.env);
}

export async function workOf(child) {
  const snapshot = await child.worktree.save(child.env);
  return { base: child.base, snapshot, ...(await child.storage.snapshots.workBetween(child.base, snapshot)) };
}

export async function merge({ files }, ...works) {
  const plan = await planMerge(files, works);
  return plan.kind === "clean" ? applyWrite(files, plan) : plan;
}

/** Takes the files from one snapshot to another, as undo and redo do. */
export async function travel(root, from, to) {
  return merge(root, { changes: await root.storage.snapshots.changesBetween(from, to) });
}

export async function mergeChild(parent, child) {
  const work = await workOf(child);
  const outcome = await merge(parent, work);
  if (outcome.kind === "applied") child.base = work.snapshot;
  return outcome;
}

/** Every name and byte in a folder, `.git` included. */
export const fingerprint = (folder) =>
  sh(folder, "find . | sort | cksum; find . -type f -exec cksum {} + | sort | cksum");

export const fsck = (workspace) => sh(workspace, "git fsck --strict --no-dangling");

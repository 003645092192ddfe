// What a new mirror is given: its git history and a snapshot, each as a pack of just the objects that the host lacks.
import { basename, dirname, join, relative } from "node:path";
import type { Env } from "../../base/env.ts";
import { textAt } from "../../base/files.ts";
import { Refusal } from "../../base/refusal.ts";
import { TIPS_MAX } from "../../host/remote/answers.ts";
import type { Channel } from "../../host/remote/channels.ts";
import type { Pack } from "../../host/remote/requests.ts";
import { borrowing } from "../copies/history.ts";
import { withinAny } from "../snapshots/disk.ts";
import { fields, git, gitEnded, joinFields, type Repository, startGit } from "../snapshots/git.ts";
import type { Snapshots } from "../snapshots/snapshots.ts";
import type { Files } from "../snapshots/versions.ts";
import type { Batch } from "./batches.ts";
import { gitFoldersIn, isInGitFolder, isMirrored, nameInGitFolder } from "./git-state.ts";
import type { ReplicaRules } from "./replica.ts";

/** The others may hold a login, or name a program or a folder of this machine. */
const SETTINGS_SENT = [
  /^core\.(repositoryformatversion|filemode|autocrlf|eol|hookspath|logallrefupdates|sparsecheckout(cone)?)$/,
  /^(user\.(name|email)|extensions\.\w+|branch\..+\.(remote|merge)|submodule\..+\.(url|active))$/,
  /^remote\..+\.(url|fetch|promisor|partialclonefilter)$/,
];

/** What `git lfs install` sets. Without it a host would commit a large file whole, where its pointer belongs. */
const LFS_FILTER = `[filter "lfs"]
\tclean = git-lfs clean -- %f
\tsmudge = git-lfs smudge -- %f
\tprocess = git-lfs filter-process
\trequired = true
`;

/** A git folder of the worktree. */
export interface GitFolder {
  /** From the worktree's top. */
  path: string;
  repository: Repository;
  /** The objects that it borrows, and the name by which a host knows them. */
  history?: { objects: string; key: string };
}

/** `gitDir` is where git can reach the `.git` of `top`. */
export function foldersToSeed(top: string, gitDir: string | undefined, env: Env): GitFolder[] {
  return gitFoldersIn(top).map((path) => {
    const repository = { gitDir: join(gitDir ?? join(top, ".git"), relative(".git", path)), env };
    const objects = textAt(join(top, path, "objects/info/alternates"))?.split("\n")[0];
    return { path, repository, history: objects ? { objects, key: basename(dirname(objects)) } : undefined };
  });
}

/**
 * Has git pass over those of the `unsent` files that it tracks. On the host it would otherwise take them for deleted, and
 * commit that or check out older versions. Returns whether there were any.
 */
export async function markUnsent({ repository }: GitFolder, unsent: string[]): Promise<boolean> {
  if (unsent.length === 0) return false;
  const isUnsent = withinAny(unsent);
  const entries = fields(await git(repository, ["ls-files", "-z", "-t"]));
  const tracked = entries.filter((entry) => entry.startsWith("H ")).map((entry) => entry.slice(2));
  const input = joinFields(tracked.filter(isUnsent));
  if (input) await git(repository, ["update-index", "--skip-worktree", "-z", "--stdin"], { input });
  return input !== "";
}

/** A snapshot of what the mirror starts with, out of `all` the worktree's files. */
export async function seedSnapshot(snapshots: Snapshots, all: Batch, folders: GitFolder[], rules: ReplicaRules) {
  const paths = folders.map(({ path }) => path);
  const isSetting = (path: string) => isInGitFolder(path) && /^(hooks|info)\//.test(nameInGitFolder(path, paths));
  const files: Files = new Map();
  for (const [path, version] of all) {
    const isWanted = version && (isMirrored(path, version, paths) || isSetting(path));
    if (isWanted && !rules.withholds?.(path, version)) files.set(path, version);
  }
  for (const { path, repository } of folders) {
    const id = snapshots.objects.write("blob", Buffer.from(await settingsOf(repository)));
    files.set(`${path}/config`, { id, mode: 0o100644 });
  }
  return snapshots.writeFiles(files);
}

async function settingsOf(repository: Repository): Promise<string> {
  const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&")}"`;
  const lines = fields(await git(repository, ["config", "--list", "-z"])).flatMap((entry) => {
    const [key = "", value = "true"] = entry.split("\n");
    const [, section, name, variable] = /^([^.]+)(?:\.(.+))?\.([^.]+)$/.exec(key) ?? [];
    if (key === "extensions.objectformat" && value !== "sha1")
      throw new Refusal("host_unusable", `A host cannot hold a ${value} repository. Work on it on this machine.`);
    if (key === "filter.lfs.clean") return LFS_FILTER;
    if (!SETTINGS_SENT.some((pattern) => pattern.test(key))) return [];
    const withoutLogin = value.replace(/^(https?:\/\/)[^/]*@/i, "$1");
    return `[${section}${name ? ` ${quoted(name)}` : ""}]\n\t${variable} = ${quoted(withoutLogin)}\n`;
  });
  return lines.join("");
}

/**
 * Sends what the folder's refs, logs and index reach in its history. Its own objects travel as files instead: git does
 * not write an object that it can borrow, so the mirror must be able to borrow none that the worktree cannot.
 * Resolves with the tree of HEAD, if that is among them.
 */
export async function sendHistory(channel: Channel, { repository, history }: GitFolder, held: string[]) {
  if (!history) return undefined;
  const borrowed = { ...repository, variables: { GIT_OBJECT_DIRECTORY: history.objects } };
  const headTree = lines(await git(repository, ["rev-parse", "--quiet", "--verify", "HEAD^{tree}"], { answers: [1] }));
  const commits = lines(await git(repository, ["rev-list", "--no-walk", "--all"]));
  const tips = await presentIn(borrowed, [...headTree, ...commits].slice(0, TIPS_MAX));
  const query = ["rev-list", "--objects", "--missing=allow-any", "--all", "--reflog", "--indexed-objects", "--stdin"];
  const lacking = await git(repository, query, { input: excluding(await presentIn(borrowed, held)) });
  const wanted = await presentIn(borrowed, lines(lacking));
  await sendPack(
    channel,
    borrowed,
    { kind: "pack", history: history.key, tips },
    [],
    `${wanted.join("\n")}\n`.trimStart(),
  );
  return headTree.find((tree) => tips.includes(tree));
}

export async function sendSnapshot(
  channel: Channel,
  { objects }: Snapshots,
  { id, tree }: { id: string; tree: string },
  held: { trees: string[]; head?: { tree: string; objects: string } },
): Promise<void> {
  const { head } = held;
  const trees = [...(await presentIn(objects.repository, held.trees)), ...(head ? [head.tree] : [])];
  const repository = head ? borrowing(objects.repository, head.objects) : objects.repository;
  await sendPack(channel, repository, { kind: "pack", tips: [tree] }, ["--revs"], `${id}\n${excluding(trees)}`);
}

async function sendPack(channel: Channel, repository: Repository, pack: Pack, options: string[], input: string) {
  const args = ["pack-objects", "--quiet", "--stdout", "--delta-base-offset", ...options];
  await using child = startGit(repository, args, Buffer.from(input));
  await channel.send(pack);
  for await (const bytes of child.stdout) await channel.send({ isLast: false }, bytes);
  await gitEnded(child);
  await channel.send({ isLast: true });
}

/** Those of the objects that the user's own repository had, which no host can have written. */
export async function inUsersHistory({ repository, history }: GitFolder, ids: string[]): Promise<string[]> {
  return history ? presentIn({ ...repository, variables: { GIT_OBJECT_DIRECTORY: history.objects } }, ids) : [];
}

/** Each item begins with an object's id. */
async function presentIn(repository: Repository, items: string[]): Promise<string[]> {
  if (items.length === 0) return [];
  const ids = items.map((item) => item.split(" ", 1)[0]);
  const answers = lines(await git(repository, ["cat-file", "--batch-check=found"], { input: `${ids.join("\n")}\n` }));
  return items.filter((_, at) => answers[at] === "found");
}

function excluding(ids: string[]): string {
  return ids.map((id) => `^${id}\n`).join("");
}

function lines(text: string): string[] {
  return text.split("\n").filter(Boolean);
}

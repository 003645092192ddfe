// Commits and refs are written here in git's own formats, since a process for each would double the cost of a child.
import { basename, join } from "node:path";
import { entryAt, textAt } from "../../base/files.ts";
import { writeWhole } from "./files.ts";
import { git, repositoryOf } from "./git.ts";
import { temporaryPath, type WorkingTree } from "./working-tree.ts";

export interface Commit {
  commit: string;
  tree: string;
  /** The HEAD that its files were edited from. Absent in a repository with no commit. */
  head?: string;
}

const OBJECT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})$/;
const REMEMBERED_MAX = 1000;
const remembered = new Map<string, Promise<Commit>>();

function remember(id: string, commit: Promise<Commit>): Promise<Commit> {
  if (remembered.size >= REMEMBERED_MAX) remembered.clear();
  remembered.set(id, commit);
  commit.catch(() => remembered.delete(id));
  return commit;
}

export function objectOf(type: string, body: string | Buffer, idLength: number): { id: string; object: Buffer } {
  const object = Buffer.concat([Buffer.from(`${type} ${Buffer.byteLength(body)}\0`), Buffer.from(body)]);
  return { id: Bun.CryptoHasher.hash(idLength === 40 ? "sha1" : "sha256", object, "hex"), object };
}

export function writeObject(workspace: WorkingTree, type: string, body: string | Buffer, idLength: number): string {
  const { id, object } = objectOf(type, body, idLength);
  const path = join(workspace.commonDir, "objects", id.slice(0, 2), id.slice(2));
  // Loaded on first use, since importing it would slow every start of the daemon.
  const { deflateSync } = process.getBuiltinModule("node:zlib");
  if (!entryAt(path)) writeWhole(path, deflateSync(object), temporaryPath(workspace));
  return id;
}

export function writeCommit(
  workspace: WorkingTree,
  subject: string,
  { tree, head }: Omit<Commit, "commit">,
  parents: (string | undefined)[],
): Commit {
  const author = `Coppice <coppice@localhost> ${Math.floor(Date.now() / 1000)} +0000`;
  const lines = [
    `tree ${tree}`,
    ...[...new Set(parents)].filter(Boolean).map((parent) => `parent ${parent}`),
    `author ${author}`,
    `committer ${author}`,
    `\n${subject}\n`,
    ...(head ? [`Head: ${head}\n`] : []),
  ];
  const made = { commit: writeObject(workspace, "commit", lines.join("\n"), tree.length), tree, head };
  remember(made.commit, Promise.resolve(made));
  return made;
}

/** A first commit with no files, for a worktree to be detached at when the repository has none. */
export function writeEmptyCommit(workspace: WorkingTree, like: Commit): string {
  return writeCommit(workspace, "Start", { tree: writeObject(workspace, "tree", "", like.tree.length) }, []).commit;
}

export function readCommit(workspace: WorkingTree, commit: string): Promise<Commit> {
  return remembered.get(commit) ?? remember(commit, parseCommit(workspace, commit));
}

async function parseCommit(workspace: WorkingTree, commit: string): Promise<Commit> {
  if (!OBJECT_ID.test(commit)) throw new Error(`${commit} is not the id of a commit`);
  const text = await git(repositoryOf(workspace), ["cat-file", "commit", commit]);
  return { commit, tree: text.slice(5, text.indexOf("\n")), head: /^Head: (\w+)$/m.exec(text)?.[1] };
}

/** Those of `ids` that are commits of this repository. */
export async function existingCommits(workspace: WorkingTree, ids: string[]): Promise<string[]> {
  const input = ids.flatMap((id) => (OBJECT_ID.test(id) ? [`${id}\n`] : [])).join("");
  if (!input) return [];
  const output = await git(repositoryOf(workspace), ["cat-file", "--batch-check"], { input });
  return output.match(/^\w+(?= commit )/gm) ?? [];
}

export function usesReftable(workspace: WorkingTree): boolean {
  return entryAt(join(workspace.commonDir, "reftable")) !== undefined;
}

/**
 * `snapshot` and `merge` are the newest of a chain that keeps every earlier one reachable. `current` and `incoming`
 * are the sides of the last merge. `output` and `commits` hold what a worktree had besides its files when it went.
 * `unfiltered` is a chain of the exact bytes of overwritten files that git stores otherwise.
 */
type RefKind = "snapshot" | "merge" | "current" | "incoming" | "output" | "commits" | "unfiltered";

export function refOf(workspace: WorkingTree, kind: RefKind): string {
  return `refs/coppice/${workspace.id}/${kind}`;
}

export async function readRef(workspace: WorkingTree, ref: string): Promise<string | undefined> {
  const loose = textAt(join(workspace.commonDir, ref));
  if (loose && OBJECT_ID.test(loose)) return loose;
  if (loose || usesReftable(workspace)) return resolveName(workspace, ref);
  const packed = `${textAt(join(workspace.commonDir, "packed-refs"))}\n`;
  const end = packed.indexOf(` ${ref}\n`);
  return end < 0 ? undefined : packed.slice(packed.lastIndexOf("\n", end) + 1, end);
}

async function resolveName(workspace: WorkingTree, name: string): Promise<string | undefined> {
  const args = ["rev-parse", "--quiet", "--verify", name];
  return (await git(repositoryOf(workspace), args, { answers: [1] })).trim() || undefined;
}

export async function writeRef(workspace: WorkingTree, ref: string, commit: string): Promise<void> {
  if (usesReftable(workspace)) await git(repositoryOf(workspace), ["update-ref", "--no-deref", ref, commit]);
  else writeWhole(join(workspace.commonDir, ref), `${commit}\n`, temporaryPath(workspace));
}

/** Adds a commit to one of the workspace's chains. */
export async function extendRef(
  workspace: WorkingTree,
  kind: RefKind,
  content: Omit<Commit, "commit">,
  parents: (string | undefined)[],
): Promise<Commit> {
  const ref = refOf(workspace, kind);
  const previous = await readRef(workspace, ref);
  const made = writeCommit(workspace, `Coppice ${kind} of ${workspace.id}`, content, [previous, ...parents]);
  await writeRef(workspace, ref, made.commit);
  return made;
}

/** The commit that is checked out, if any. A worktree whose HEAD is missing or damaged is taken to be at `last`. */
export async function readHead(workspace: WorkingTree, last?: string): Promise<string | undefined> {
  const text = textAt(join(workspace.gitDir, "HEAD")) ?? "";
  const branch = /^ref: (refs\/(?!.*\.\.)\S+)$/.exec(text)?.[1];
  let head: string | undefined = text;
  if (usesReftable(workspace))
    head = await resolveName(workspace, workspace.isolated ? `worktrees/${basename(workspace.gitDir)}/HEAD` : "HEAD");
  else if (branch) head = await readRef(workspace, branch);
  if (!workspace.isolated) return head && OBJECT_ID.test(head) ? head : undefined;
  return !head || head === last ? last : ((await existingCommits(workspace, [head]))[0] ?? last);
}

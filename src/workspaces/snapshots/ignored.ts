// Which files are the project's, and which git ignores. Outside git, `.gitignore` files count all the same.
import { dirname, join } from "node:path";
import { entryAt, isInside } from "../../base/files.ts";
import { hasCode } from "../../base/refusal.ts";
import { declaresItself } from "./caches.ts";
import { below, withinAny } from "./disk.ts";
import { fields, git, type Repository } from "./git.ts";
import { type FileEntry, finder } from "./listing.ts";

const findDeclared = finder(declaresItself);
const findGitFolders = finder(({ name }) => name === ".git");

/** `plain` is a repository that tracks nothing, with the top of `listing` as its working files. */
export async function listIgnored(listing: FileEntry, plain: Repository & { workTree: string }): Promise<string[]> {
  const declared = findDeclared(listing).map(([path]) => path);
  const nested = findGitFolders(listing).map(([path]) => dirname(path));
  const ignored: string[] = [];
  // Git does not look into a submodule or another nested repository, so each is asked in turn, outer ones first.
  for (const folder of ["", ...nested.sort()]) {
    if (folder && withinAny(ignored)(folder)) continue;
    const own = declared.filter((path) => !folder || isInside(path, folder));
    const patterns = own.map((path) => (folder ? path.slice(folder.length) : `/${path}`).replace(/[\\*?[ ]/g, "\\$&"));
    const workTree = join(plain.workTree, folder);
    for (const path of await ask({ ...plain, workTree }, patterns)) ignored.push(below(folder, path));
  }
  return ignored;
}

/** Whether the two differ only in the contents of files that have no say in what is ignored. */
export function isIgnoredAlike(before: FileEntry | undefined, now: FileEntry): boolean {
  if (before === now) return true;
  if (before?.name !== now.name || before.skipped !== now.skipped || before.mode !== now.mode) return false;
  if (now.skipped === "cache") return true;
  if (!now.children) return now.name !== ".gitignore" && now.name !== ".git";
  if (now.name === ".git" || before.children?.length !== now.children.length) return false;
  return now.children.every((child, at) => isIgnoredAlike(before.children?.[at], child));
}

async function ask(plain: Repository & { workTree: string }, patterns: string[]): Promise<string[]> {
  const excludes = patterns.filter((pattern) => !pattern.endsWith("/__pycache__")).map((one) => `--exclude=${one}`);
  const query = ["ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-standard"];
  const list = async (repository: Repository) => {
    const paths = fields(await git(repository, [...query, "--exclude=__pycache__/", ...excludes]));
    return paths.map((path) => path.replace(/\/$/, ""));
  };
  const gitDir = join(plain.workTree, ".git");
  if (!entryAt(gitDir)) return list(plain);
  // A repository that git cannot read must not keep its files from being saved.
  return list({ ...plain, gitDir }).catch((error) =>
    hasCode(error, "git_failed") ? list(plain) : Promise.reject(error),
  );
}

// The branches, tags and stashes of the user's repository, so that undo can put back those that a command deleted.
import { git, type Repository, resolveRevision } from "../snapshots/git.ts";
import { borrowing, keepObjects } from "./history.ts";

const STASH = "refs/stash";

export interface Ref {
  name: string;
  id: string;
  /** Of a stash. */
  message?: string;
  /** The branch or tag is still there, at another commit. */
  isMoved?: true;
}

/** Stashes come last, oldest first. */
export async function listRefs(repository: Repository): Promise<Ref[]> {
  const query = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", STASH];
  const refs = linesOf(await git(repository, query)).map(([id, name]) => ({ name, id }));
  if (!refs.some(({ name }) => name === STASH)) return refs;
  const log = await git(repository, ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", STASH, "--"]);
  const stashes = linesOf(log).map(([id, message]) => ({ name: STASH, id, message }));
  return [...refs.filter(({ name }) => name !== STASH), ...stashes.reverse()];
}

function linesOf(output: string): [id: string, rest: string][] {
  return [...output.matchAll(/^(\w+) (.*)$/gm)].map(([, id = "", rest = ""]) => [id, rest]);
}

/** Those of `before` that have been deleted or moved since. */
export function refsChangedIn(now: Ref[], before: Ref[]): Ref[] {
  const ids = new Map(now.map(({ name, id }) => [name, id]));
  const moved = before.filter(({ name, id }) => name !== STASH && ids.has(name) && ids.get(name) !== id);
  return [...refsMissingFrom(now, before), ...moved.map((ref): Ref => ({ ...ref, isMoved: true }))];
}

/** Those of `refs` that `others` lacks. A branch or a tag that has only moved is not lacking. */
function refsMissingFrom(others: Ref[], refs: Ref[]): Ref[] {
  const keyOf = ({ name, id }: Ref) => (name === STASH ? id : name);
  const keys = new Set(others.map(keyOf));
  return refs.filter((ref) => !keys.has(keyOf(ref)));
}

/** Git's reflog keeps the commit that a ref was moved from. One that has been pruned even so gets a name of its own. */
async function prunedTipsOf(repository: Repository, moved: Ref[]): Promise<Ref[]> {
  const pruned: Ref[] = [];
  for (const { name, id } of moved) {
    const found = await resolveRevision(repository, `${id}^{object}`);
    if (!found) pruned.push({ name: `${name}-${id.slice(0, 7)}`, id });
  }
  return pruned;
}

/** Puts back those that are still lost, with their objects from `held`. Resolves with what git calls each. */
export async function restoreRefs(repository: Repository, refs: Ref[], held: string): Promise<string[]> {
  const deleted = refs.filter(({ isMoved }) => !isMoved);
  const moved = refs.filter(({ isMoved }) => isMoved);
  const missing = refsMissingFrom(await listRefs(repository), [...deleted, ...(await prunedTipsOf(repository, moved))]);
  if (missing.length === 0) return [];
  await keepObjects(borrowing(repository, held), [...new Set(missing.map(({ id }) => id))]);
  const restored = new Map<string, string>();
  for (const { name, id, message = "" } of missing) {
    if (restored.has(name === STASH ? id : name)) continue;
    const args = name === STASH ? ["--create-reflog", "-m", message || "stash", name, id] : [name, id, ""];
    await git(repository, ["update-ref", ...args]);
    if (name === STASH) restored.set(id, `stash ${message}`);
    else restored.set(name, name.replace("refs/heads/", "branch ").replace("refs/tags/", "tag "));
  }
  return [...restored.values()];
}

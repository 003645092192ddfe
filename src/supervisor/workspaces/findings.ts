// What an outcome says about a child's worktree.
import { join } from "node:path";
import { isInside } from "../../base/files.ts";
import type { Agent } from "../../store/agents.ts";
import { named } from "../../tree/merges.ts";
import type { Findings } from "../../tree/outcomes.ts";
import { readCommit } from "../../workspaces/index.ts";
import type { Basics } from "../services.ts";
import { describeLeftOut, sourceOf } from "./files.ts";
import { type Work, worktreeOf } from "./worktrees.ts";

/** The notes are short, since a parent may read dozens of outcomes together. */
export async function findingsOf(basics: Basics, owner: Agent, { changes, leftOut }: Work): Promise<Findings> {
  const { root, paths } = owner.workspace;
  const files = changes.map(({ path }) => path);
  const { head } = await readCommit(worktreeOf(basics, owner), sourceOf(owner).start);
  const { scratch } = basics.store.read.profiles.get(owner.profile);
  const next = files.length === 0 ? "" : scratch ? " Its changes are never merged." : " agent_merge takes its work.";
  const notes = [`Based on your files${head ? ` at ${head.slice(0, 7)}` : ""}.${next}`];
  const strayed = paths ? files.filter((file) => !paths.some((path) => isInside(join(root, file), path))) : [];
  if (strayed.length > 0) notes.push(`Changed outside its paths: ${named(strayed, 5)}.`);
  if (leftOut.length > 0) notes.push(`Cannot be merged, and stays in ${root}: ${describeLeftOut(leftOut)}.`);
  return { files, notes };
}

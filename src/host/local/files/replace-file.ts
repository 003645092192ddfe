// Gives a file new content in one step, so that a crash leaves the old or the new.
import { constants, type Stats } from "node:fs";
import { access, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { statIfAny } from "../../../base/files.ts";
import { hasCode, Refusal } from "../../../base/refusal.ts";

/**
 * `seen` is the file as it was when `content` was derived from it; if a program has changed it since, that change wins.
 * The rename also parts the file from its hard links, which may belong to another checkout. When a writer tries again
 * after a crash, it clears the draft that it left. The file gets the owner and mode of `like`.
 */
export async function replaceFile(
  target: string,
  content: Uint8Array,
  seen: Stats | undefined,
  writer: string,
  like = seen,
): Promise<void> {
  // A rename asks only the folder for permission, and would replace a read-only file.
  if (seen) await access(target, constants.W_OK);
  else await mkdir(dirname(target), { recursive: true });
  const draft = join(dirname(target), `.coppice-${Bun.randomUUIDv5(`${writer} ${target}`, "url")}.tmp`);
  try {
    await rm(draft, { force: true });
    await writeDraft(draft, content, like);
    const now = await statIfAny(target);
    if (now?.ino !== seen?.ino || now?.mtimeMs !== seen?.mtimeMs || now?.size !== seen?.size) {
      throw new Refusal("file_changed", `Another program just changed ${target}. Read it, then try again.`);
    }
    await rename(draft, target);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

async function writeDraft(draft: string, content: Uint8Array, like: Stats | undefined): Promise<void> {
  await using file = await open(draft, "wx", like ? 0o600 : 0o666);
  await file.writeFile(content);
  if (like) {
    // Only root may give a file away. For anyone else it becomes their own, as it does under git.
    await file.chown(like.uid, like.gid).catch((error) => {
      if (!hasCode(error, "EPERM", "EINVAL", "ENOTSUP")) throw error;
    });
    await file.chmod(like.mode & 0o7777);
  }
  await file.datasync();
}

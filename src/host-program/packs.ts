// Takes in git objects, and remembers what is whole here, so that the daemon need not send it again.
import { join } from "node:path";
import { textAt } from "../base/files.ts";
import { TIPS_MAX } from "../host/remote/answers.ts";
import type { Channel } from "../host/remote/channels.ts";
import { writeWhole } from "../workspaces/snapshots/disk.ts";
import { gitEnded, startGit } from "../workspaces/snapshots/git.ts";
import { ObjectStore } from "../workspaces/snapshots/objects.ts";

/** The daemon walks each of these before it sends anything. */
const SNAPSHOTS_MAX = 20;

export function tipsIn(gitDir: string): string[] {
  return textAt(join(gitDir, "tips"))?.split("\n").filter(Boolean) ?? [];
}

export async function receivePack(channel: Channel, gitDir: string, tips: string[], isHistory: boolean): Promise<void> {
  await using child = startGit(new ObjectStore(gitDir).repository, ["index-pack", "--stdin"], "pipe");
  while (true) {
    const { message, bytes } = await channel.receive();
    if ((message as { isLast: boolean }).isLast) break;
    await Promise.all([child.stdin.write(bytes), child.stdin.flush()]);
  }
  await Promise.all([child.stdin.end(), gitEnded(child)]);
  const latest = [...new Set([...tips, ...tipsIn(gitDir)])].slice(0, isHistory ? TIPS_MAX : SNAPSHOTS_MAX);
  writeWhole(join(gitDir, "tips"), latest.join("\n"));
}

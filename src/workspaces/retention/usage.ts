// What `doctor` says of the disk and of copies.
import { join } from "node:path";
import { entryAt } from "../../base/files.ts";
import { formatBytes } from "../../base/format.ts";
import { plural } from "../../base/text.ts";
import { SYSTEM_PATH } from "../../host/local/overlay.ts";
import { canCloneFile } from "../copies/copy-file.ts";
import type { WorkspaceDeps } from "../deps.ts";
import { namesIn } from "../snapshots/disk.ts";
import { DAY_MS, RETENTION } from "./expire.ts";

export async function describeDisk({ home, storage }: WorkspaceDeps): Promise<string> {
  const present = storage.list().filter(({ isPresent }) => isPresent);
  const parts = {
    "the store": namesIn(home).filter((name) => name.startsWith("coppice.db")),
    snapshots: ["snapshots"],
    // `copies/history` is hard links to what the user's repositories hold anyway.
    [plural(present.length, "worktree")]: ["worktrees", "copies/own", "copies/frozen"],
  };
  const sizes = await Promise.all(Object.values(parts).map((names) => bytesOf(names.map((name) => join(home, name)))));
  const shares = Object.keys(parts).map((part, index) => `${formatBytes(sizes[index] ?? 0)} for ${part}`);
  const total = formatBytes(sizes.reduce((sum, bytes) => sum + bytes));
  const limits = `${RETENTION.ageMsMax / DAY_MS} days or past ${formatBytes(RETENTION.bytesMax)}`;
  return `${total} in use: ${shares.join(", ")}\nSnapshots expire after ${limits}, except unmerged work.`;
}

/** How a large project in `folder` would be copied. */
export async function describeCopying(deps: WorkspaceDeps, folder: string, isSandboxed: boolean): Promise<string> {
  if (clonesFrom(deps, folder)) return "Clones: a worktree takes room only for what it changes.";
  const isMounted = isSandboxed && (await deps.host.sandboxStatus()).canMount;
  if (isMounted && (await deps.storage.canOverlay()))
    return "Overlays: the worktrees of a large project share one frozen copy. A small one is copied whole.";
  const noOverlay = isMounted ? "`unshare` may not mount an overlay" : "overlays need the Linux sandbox";
  return `Plain copies: each worktree takes the room of the project. This disk cannot clone files, and ${noOverlay}.`;
}

function clonesFrom({ storage }: WorkspaceDeps, folder: string): boolean {
  const paths = [".git/HEAD", ...namesIn(folder)].map((name) => join(folder, name));
  const sample = paths.find((path) => entryAt(path)?.isFile() && entryAt(path)?.size);
  using trial = storage.scratch();
  return sample !== undefined && canCloneFile(sample, join(trial.path, "clone"));
}

/** As `du` counts: by blocks, and a file with several links once. What it cannot read is left out. */
async function bytesOf(paths: string[]): Promise<number> {
  const present = paths.filter((path) => entryAt(path));
  if (present.length === 0) return 0;
  const du = Bun.spawn(["du", "-skc", ...present], { env: { PATH: SYSTEM_PATH }, stderr: "ignore" });
  return Number.parseInt((await du.stdout.text()).trimEnd().split("\n").at(-1) || "0", 10) * 1024;
}

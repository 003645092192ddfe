// What the host program keeps in its folder. All of it can be made again from the user's machine.
//
//   mirrors/ID/files/NAME       a mirror's files
//   mirrors/ID/tmp/AGENT        the temporary folders of the agents that work in it
//   projects/KEY/snapshots      the contents of files, which all mirrors of a project share
//   projects/KEY/histories/KEY  the git objects that their repositories borrow
import { mkdirSync, realpathSync, utimesSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { entryAt } from "../base/files.ts";
import type { Attach, Remove } from "../host/remote/requests.ts";
import { namesIn } from "../workspaces/snapshots/disk.ts";

const UNUSED_MS_MAX = 14 * 24 * 60 * 60_000;

export type Layout = ReturnType<typeof layoutOf>;

export function layoutOf({ mirror, name, project, ...request }: Attach) {
  const folder = realpathSync(request.folder);
  const [own, shared] = [join(folder, "mirrors", mirror), join(folder, "projects", project)];
  return {
    folder,
    own,
    shared,
    root: join(own, "files", name),
    temps: join(own, "tmp"),
    setUpMark: join(own, "set-up"),
    snapshots: join(shared, "snapshots"),
    histories: join(shared, "histories"),
  };
}

export function markUsed({ own, shared }: Layout): void {
  const now = new Date();
  for (const folder of [own, shared]) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    utimesSync(folder, now, now);
  }
}

export function removeMirror({ folder, mirror }: Remove): Promise<void> {
  return rm(join(folder, "mirrors", mirror), { recursive: true, force: true });
}

/** Deletes what a daemon that never came back has left. */
export async function sweep({ folder }: Layout): Promise<void> {
  for (const parent of ["mirrors", "projects"].map((name) => join(folder, name))) {
    for (const path of namesIn(parent).map((name) => join(parent, name))) {
      const usedAt = entryAt(path)?.mtimeMs ?? Date.now();
      if (Date.now() - usedAt > UNUSED_MS_MAX) await rm(path, { recursive: true, force: true });
    }
  }
}

// What a host has made that is too large for a snapshot. It may change at every call, so it travels only once, before
// its mirror is deleted. A folder travels as an archive, which nothing here unpacks.
import { mkdirSync, renameSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { entryAt } from "../../base/files.ts";
import { randomId } from "../../base/id.ts";
import { checked, largePart, ProtocolError, piece } from "../../host/remote/answers.ts";
import type { Channel } from "../../host/remote/channels.ts";
import { foldersAbove } from "../snapshots/disk.ts";

export const LARGE_MAX = { files: 1000, bytes: 16 * 2 ** 30 };

/** `paths` are from `top`. */
export async function sendLargeFiles(channel: Channel, top: string, paths: string[]): Promise<void> {
  for (const path of paths) {
    const entry = entryAt(join(top, path));
    if (!entry) continue;
    const isFolder = entry.isDirectory();
    const archive = isFolder ? Bun.spawn(["tar", "-cf", "-", "."], { cwd: join(top, path) }) : undefined;
    await using _ = archive;
    await channel.send({ kind: "file", path, isFolder, mode: isFolder ? 0o644 : entry.mode });
    for await (const bytes of archive?.stdout ?? Bun.file(join(top, path)).stream())
      await channel.send({ isLast: false }, bytes);
    await channel.send({ isLast: true });
  }
  await channel.send({ kind: "end" });
}

/** Follows no link, and passes over the paths that `mayWrite` refuses. */
export async function receiveLargeFiles(channel: Channel, top: string, mayWrite: (path: string) => boolean) {
  const left = { ...LARGE_MAX };
  while (true) {
    const part = checked(largePart, (await channel.receive()).message);
    if (part.kind === "end") return;
    if (--left.files < 0) throw new ProtocolError(`it has more than ${LARGE_MAX.files} large files`);
    const path = part.isFolder ? `${part.path}/from-host-${randomId()}.tar` : part.path;
    const isInTheWay = (folder: string) => entryAt(join(top, folder))?.isDirectory() === false;
    const isWritable = () => !foldersAbove(path).some(isInTheWay) && !entryAt(join(top, path))?.isDirectory();
    const draft = join(top, `.coppice-${crypto.randomUUID()}.tmp`);
    try {
      await receiveInto(draft, part.mode & 0o777, channel, left);
      if (!mayWrite(path) || !isWritable()) continue;
      mkdirSync(dirname(join(top, path)), { recursive: true });
      renameSync(draft, join(top, path));
    } finally {
      rmSync(draft, { force: true });
    }
  }
}

async function receiveInto(path: string, mode: number, channel: Channel, left: { bytes: number }): Promise<void> {
  await using file = await open(path, "wx", mode);
  for (let isLast = false; !isLast; ) {
    const { message, bytes } = await channel.receive();
    ({ isLast } = checked(piece, message));
    left.bytes -= bytes.length;
    if (left.bytes < 0) throw new ProtocolError(`its large files hold more than ${LARGE_MAX.bytes} bytes`);
    await file.appendFile(bytes);
  }
}

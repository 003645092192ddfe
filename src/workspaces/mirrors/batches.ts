// Changed files, as they travel between a worktree and its mirror.
import { constants } from "node:fs";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { batchPart, checked, ProtocolError, piece } from "../../host/remote/answers.ts";
import type { Channel } from "../../host/remote/channels.ts";
import { takingTurns } from "../snapshots/disk.ts";
import { isLink } from "../snapshots/listing.ts";
import { BlobWriter, type ObjectStore } from "../snapshots/objects.ts";
import { SAVED_MAX } from "../snapshots/scan.ts";
import { type Version, versionOf } from "../snapshots/versions.ts";

/** By path from the top. A file without a version is deleted. */
export type Batch = Map<string, Version | undefined>;

/** What may still be received. */
export interface Allowance {
  files: number;
  bytes: number;
}

/** For the changes that come with one call. */
export const CHANGES_MAX: Allowance = { files: 200_000, bytes: 2 * 2 ** 30 };
const PIECE_BYTES = 256 * 1024;
const LINK_BYTES_MAX = 1023;

export async function sendBatch(channel: Channel, objects: ObjectStore, batch: Batch, seen: number): Promise<void> {
  const contents = objects.read([...batch.values()].flatMap((version) => version?.id ?? []));
  for (const [path, version] of batch) {
    await channel.send({ kind: "file", path, mode: version?.mode });
    if (version) await sendContent(channel, (await contents.next()).value);
  }
  await channel.send({ kind: "end", seen });
  await contents.next();
}

async function sendContent(channel: Channel, content: Buffer): Promise<void> {
  for (let start = 0, isLast = false; !isLast; start += PIECE_BYTES) {
    isLast = start + PIECE_BYTES >= content.length;
    await channel.send({ isLast }, deflateRawSync(content.subarray(start, start + PIECE_BYTES), { level: 1 }));
  }
}

/** Stores the contents under ids that are worked out here, and takes them off `left`. */
export async function receiveBatch(channel: Channel, objects: ObjectStore, left: Allowance) {
  const batch: Batch = new Map();
  using blobs = new BlobWriter(objects);
  const turn = takingTurns();
  while (true) {
    if (--left.files < 0) throw new ProtocolError(`one call changed more than ${CHANGES_MAX.files} files`);
    const part = checked(batchPart, (await channel.receive()).message);
    if (part.kind === "end") {
      await blobs.finish();
      return { batch, seen: part.seen };
    }
    await turn();
    if (part.mode === undefined) batch.set(part.path, undefined);
    else {
      const mode = isLink({ mode: part.mode }) ? constants.S_IFLNK : constants.S_IFREG | (part.mode & 0o777);
      const content = await receiveContent(channel, left);
      if (isLink({ mode }) && !isLinkTarget(content)) throw new ProtocolError("it sent a link that leads nowhere");
      batch.set(part.path, versionOf(await blobs.add(content), { mode }));
    }
  }
}

function isLinkTarget(content: Buffer): boolean {
  return content.length > 0 && content.length <= LINK_BYTES_MAX && !content.includes(0);
}

async function receiveContent(channel: Channel, left: Allowance): Promise<Buffer> {
  const pieces: Buffer[] = [];
  while (true) {
    const { message, bytes } = await channel.receive();
    const { isLast } = checked(piece, message);
    const content = inflate(bytes);
    if (!isLast && content.length < PIECE_BYTES) throw new ProtocolError("it sent a file in short pieces");
    pieces.push(content);
    left.bytes -= content.length;
    if (left.bytes < 0) throw new ProtocolError(`one call wrote more than ${CHANGES_MAX.bytes} bytes`);
    if (isLast) return Buffer.concat(pieces);
    if (pieces.length * PIECE_BYTES >= SAVED_MAX.fileBytes)
      throw new ProtocolError(`it sent a file of more than ${SAVED_MAX.fileBytes} bytes`);
  }
}

function inflate(bytes: Buffer): Buffer {
  try {
    return inflateRawSync(bytes, { maxOutputLength: PIECE_BYTES });
  } catch (cause) {
    throw new ProtocolError("it sent a piece of a file that cannot be read", { cause });
  }
}

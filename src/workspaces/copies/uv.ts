// uv builds a local package again when the change time of its manifest or the birth time of its `src` is not as it
// noted at the install. No copy can keep those times, and a build needs the network. So the note is given the copy's.

import { chmodSync, lstatSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { isInside, textAt } from "../../base/files.ts";
import { byName, type FileEntry, isLink, oncePerFolder } from "../snapshots/listing.ts";
import { NANOSECONDS_PER_SECOND } from "./copy-file.ts";

const NOTE = "uv_cache.json";
const MANIFESTS = ["pyproject.toml", "setup.py", "setup.cfg"];

/** `listing` is of the copy at `to`, whose installed packages name it as `seenAt`. A note that was stale stays so. */
export function restampUvPackages(listing: FileEntry, from: string, to: string, seenAt: string): void {
  for (const info of foldersWithNote(listing)) {
    const url = /"url":"(file:\/\/\/[^"]*)"/.exec(textAt(join(to, info, "direct_url.json")) ?? "")?.[1];
    if (!url || !isInside(Bun.fileURLToPath(url), seenAt)) continue;
    const folder = relative(seenAt, Bun.fileURLToPath(url));
    const names = folder.split("/").filter(Boolean);
    const children = byName(names.reduce<FileEntry | undefined>((entry, name) => byName(entry).get(name), listing));
    const watched = [...MANIFESTS, "src"].flatMap((name) => children.get(name) ?? []).filter((one) => !isLink(one));
    const [note = "", was] = [textAt(join(to, info, NOTE)), stampsOf(join(from, folder), watched)];
    if (was.length === 0 || !was.every((stamp) => note.includes(stamp))) continue;
    // In an overlay, times are steady only in the upper layer.
    for (const { name, mode } of watched) chmodSync(join(to, folder, name), mode & 0o7777);
    const now = stampsOf(join(to, folder), watched);
    rmSync(join(to, info, NOTE));
    writeFileSync(
      join(to, info, NOTE),
      was.reduce((text, stamp, at) => text.replace(stamp, now[at] ?? stamp), note),
    );
  }
}

const foldersWithNote = oncePerFolder(({ children = [] }): string[] =>
  children.flatMap((child) => {
    if (!child.children) return child.name === NOTE && !isLink(child) ? "." : [];
    return child.name === "node_modules" ? [] : foldersWithNote(child).map((path) => join(child.name, path));
  }),
);

/** The parts of a note that stand for these entries of `folder`, as uv writes them. */
function stampsOf(folder: string, watched: FileEntry[]): string[] {
  const time = (at: bigint) =>
    `{"secs_since_epoch":${at / NANOSECONDS_PER_SECOND},"nanos_since_epoch":${at % NANOSECONDS_PER_SECOND}}`;
  const stats = watched.flatMap(
    ({ name }) => lstatSync(join(folder, name), { bigint: true, throwIfNoEntry: false }) ?? [],
  );
  const latest = stats.filter((stat) => stat.isFile()).sort((a, b) => Number(b.ctimeNs - a.ctimeNs))[0];
  const source = stats.find((stat) => stat.isDirectory());
  if (!latest) return [];
  return [`"timestamp":${time(latest.ctimeNs)}`, ...(source ? [`"src":${time(source.birthtimeNs)}`] : [])];
}

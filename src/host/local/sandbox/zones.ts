// What a sandboxed command sees of the file system, whichever sandbox enforces it.
import { existsSync } from "node:fs";
import { isInside, twinOf } from "../../../base/files.ts";
import type { SandboxPolicy } from "../../commands.ts";
import { locateSecrets, resolveExisting, resolveLinks } from "../links.ts";
import { launcherFor } from "../overlay.ts";

/** A file or folder with all below it. The deepest zone decides, and outside all of them everything is read-only. */
export interface Zone {
  path: string;
  mode: "write" | "read" | "hidden";
}

/** Of two zones with one path, the later holds. */
export function zonesOf({ root, original, readable, writable, readOnly, hidden, secrets }: SandboxPolicy): Zone[] {
  const concealed = [...resolveExisting(hidden), ...locateSecrets(secrets.filter((path) => existsSync(path)))];
  const inOriginal = concealed.filter((path) => original && isInside(path, original.path));
  // Another worktree's overlay is not in this command's namespace.
  const isReachable = (path: string) => path === root || launcherFor(path).length === 0;
  const zones = [
    ...withMode("read", readable.filter(isReachable)),
    ...writableZones(writable),
    ...withMode("hidden", [
      ...concealed,
      ...resolveExisting(inOriginal.map((path) => twinOf(path, original?.path ?? root, root))),
    ]),
  ];
  return [...zones, ...readOnlyZones(readOnly, zones)];
}

/** A command can plant a symlink, which must not lead the next one out of its folders. */
export function writableZones(paths: string[]): Zone[] {
  return withMode(
    "write",
    [...new Set(paths)].filter((path) => resolveLinks(path) === path),
  );
}

/** Only for what `others` leave writable. Elsewhere a planted symlink would bring something hidden into sight. */
export function readOnlyZones(paths: string[], others: Zone[]): Zone[] {
  const byDepth = others.toSorted((a, b) => a.path.length - b.path.length);
  return withMode(
    "read",
    resolveExisting(paths).filter((path) => modeAt(path, byDepth) === "write"),
  );
}

function withMode(mode: Zone["mode"], paths: string[]): Zone[] {
  return paths.map((path) => ({ path, mode }));
}

/** Parents before their children, without the zones that are absent or change nothing, since each costs a mount. */
export function arrange(zones: Zone[]): Zone[] {
  const unique = [...new Map(zones.map((zone) => [zone.path, zone])).values()];
  const kept: Zone[] = [];
  for (const zone of unique.sort((a, b) => a.path.length - b.path.length)) {
    // A writable zone inside another still counts: it cannot be renamed, and so keeps the zones below it in place.
    const isNeeded = zone.mode === "write" || zone.mode !== modeAt(zone.path, kept);
    if (isNeeded && existsSync(zone.path)) kept.push(zone);
  }
  return kept;
}

export function modeAt(path: string, arranged: Zone[]): Zone["mode"] {
  return arranged.findLast((zone) => isInside(path, zone.path))?.mode ?? "read";
}

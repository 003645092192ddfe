// The sandbox on Linux.
import { constants, existsSync, readFileSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import { entryAt, isInside, targetAt, twinOf } from "../../../base/files.ts";
import type { CommandRequest, SandboxPolicy } from "../../commands.ts";
import { resolveLinks } from "../links.ts";
import { arrange, modeAt, type Zone } from "./zones.ts";

const SOCKETS_FRESH_MS = 1000;
/** Where the host keeps nearly all its sockets. */
const COVERED = ["/tmp", "/run"];

/**
 * The shell is process 1 of its namespace. That saves a process, and bwrap then exits only when all the others are gone.
 * There is no `--new-session`: the caller has already left the terminal's.
 */
const ISOLATION = [
  ...["--unshare-all", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"],
  ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
];

/** With a trap, a shell hears TERM even as process 1, and waits for its program to end before the sandbox does. */
export const SHELL_PRELUDE = "trap 'exit 143' TERM; ";

interface BubblewrapPlan {
  options: string[];
  /** The files and folders that a sandbox made with these options holds on to. */
  paths: string[];
}

/** Changes when `path` is replaced, which takes away a mount on it. An inode's number alone may be used again. */
export function identityOf(path: string): string {
  const entry = targetAt(path);
  if (!entry) return "";
  return `${entry.dev}:${entry.ino}:${entry.isDirectory() ? entry.birthtimeMs : entry.ctimeMs}`;
}

export class Bubblewrap {
  private sockets: { paths: string[]; readAt: number } | undefined;

  plan(zones: Zone[], { directory, temp, env }: CommandRequest, policy: SandboxPolicy): BubblewrapPlan {
    const { network, userHome, root, original } = policy;
    const realHome = resolveLinks(userHome);
    const { needed, links } = neededOfCovered([
      realHome,
      ...(env.PATH?.split(":").filter(isCovered) ?? []),
      ...(network ? ["/etc/resolv.conf"] : []),
    ]);
    const covers = COVERED.map((path): Zone => ({ path, mode: "hidden" }));
    const arranged = arrange([...needed, ...covers, ...zones]);
    const strays = this.hostSockets().filter((path) => modeAt(path, arranged) === "read" && entryAt(path)?.isSocket());
    const overStrays = [...new Set(strays.map((path) => closedToRootAbove(path) ?? path))];
    const mounts = [...arranged, ...overStrays.map((path): Zone => ({ path, mode: "hidden" }))];
    const covered = original?.isCovered ? original : undefined;
    const options = [
      ...ISOLATION,
      ...mounts
        .filter(({ path }) => !covered || !isInside(path, covered.path))
        .flatMap((zone) => mountOptions(zone, temp)),
      ...(covered ? coverOptions(mounts, root, covered, temp) : []),
      ...links,
      // A symlink in a covered folder is out of sight. Mounting the home in its place would uncover the logins.
      ...(realHome !== userHome && isCovered(userHome) ? ["--setenv", "HOME", realHome] : []),
      ...["--chdir", covered ? twinOf(directory, root, covered.path) : directory],
    ];
    return { options, paths: [directory, temp, ...mounts.map(({ path }) => path)] };
  }

  /** A socket on a read-only mount can still be connected to, so each one that is in sight must be covered. */
  private hostSockets(): string[] {
    if (!this.sockets || performance.now() - this.sockets.readAt > SOCKETS_FRESH_MS) {
      const bound = new Set(readFileSync("/proc/net/unix", "utf8").match(/(?<=\d )\/.*$/gm));
      this.sockets = { paths: [...bound].map((path) => resolveLinks(path)), readAt: performance.now() };
    }
    return this.sockets.paths;
  }
}

/**
 * In the sandbox root has no privileges, and cannot mount inside another user's private folder. So this gives the
 * outermost such folder above `path`, which is covered in its place.
 */
function closedToRootAbove(path: string): string | undefined {
  const folder = dirname(path);
  if (process.getuid?.() !== 0 || folder === "/") return undefined;
  const { uid = 0, gid = 0, mode = 0 } = entryAt(folder) ?? {};
  const isMember = gid === process.getgid?.() || process.getgroups?.().includes(gid);
  const mayEnter = uid === 0 || (mode & (isMember ? constants.S_IXGRP : constants.S_IXOTH)) !== 0;
  return closedToRootAbove(folder) ?? (mayEnter ? undefined : folder);
}

function mountOptions({ path, mode }: Zone, temp: string, at = path): string[] {
  if (mode !== "hidden") return [mode === "write" ? "--bind" : "--ro-bind", path, at];
  if (path === "/tmp") return ["--bind", temp, at];
  return entryAt(path)?.isDirectory() ? ["--perms", "0555", "--tmpfs", at] : ["--dev-bind", "/dev/null", at];
}

/** Shows the worktree at `root` a second time, with the same rights, in place of its original. */
function coverOptions(
  mounts: Zone[],
  root: string,
  original: { path: string; lent: string[] },
  temp: string,
): string[] {
  const inCopy = (path: string) => twinOf(path, original.path, root);
  const lent = original.lent.filter((path) => existsSync(inCopy(path)) && modeAt(inCopy(path), mounts) !== "hidden");
  const own = mounts.filter(({ path }) => isInside(path, root));
  const hiddenInLent = mounts.filter(({ path, mode }) => mode === "hidden" && lent.some((top) => isInside(path, top)));
  return [
    ...own.flatMap((zone) => mountOptions(zone, temp, twinOf(zone.path, root, original.path))),
    ...lent.flatMap((path) => ["--ro-bind-try", path, path]),
    ...hiddenInLent.flatMap((zone) => mountOptions(zone, temp)),
  ];
}

function isCovered(path: string): boolean {
  return COVERED.some((top) => isInside(path, top));
}

/** Brings back what commands need from the covered folders. Some version managers put a link there on the PATH. */
function neededOfCovered(paths: string[]): { needed: Zone[]; links: string[] } {
  const needed: Zone[] = [];
  const links: string[] = [];
  for (const path of new Set(paths.filter(isAbsolute))) {
    const real = resolveLinks(path);
    if (isCovered(real)) needed.push({ path: real, mode: "read" });
    else if (isInside(path, "/run")) links.push("--ro-bind-try", real, path);
  }
  return { needed, links };
}

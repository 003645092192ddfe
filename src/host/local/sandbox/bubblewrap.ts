// The sandbox on Linux.
import { readFileSync } from "node:fs";
import { isAbsolute } from "node:path";
import { entryAt, isInside } from "../../../base/files.ts";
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
export const ISOLATION = [
  ...["--unshare-all", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"],
  ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
];

/** Process 1 is deaf to TERM unless it traps it. A trap also keeps bash from handing that role to the last command. */
export const SHELL_PRELUDE = "trap 'exit 143' TERM; ";

export class Bubblewrap {
  private sockets: { paths: string[]; readAt: number } | undefined;

  options(zones: Zone[], { directory, temp, env }: CommandRequest, { network, userHome }: SandboxPolicy): string[] {
    const realHome = resolveLinks(userHome);
    const { needed, links } = neededOfCovered([
      realHome,
      ...(env.PATH?.split(":").filter(isCovered) ?? []),
      ...(network ? ["/etc/resolv.conf"] : []),
    ]);
    const covers = COVERED.map((path): Zone => ({ path, mode: "hidden" }));
    const arranged = arrange([...needed, ...covers, ...zones]);
    const strays = this.hostSockets().filter((path) => modeAt(path, arranged) === "read" && entryAt(path)?.isSocket());
    const mounts = [...arranged, ...strays.map((path): Zone => ({ path, mode: "hidden" }))];
    return [
      ...ISOLATION,
      ...(network ? ["--share-net"] : []),
      ...mounts.flatMap((zone) => mountOptions(zone, temp)),
      ...links,
      // A symlink in a covered folder is out of sight. Mounting the home in its place would uncover the logins.
      ...(realHome !== userHome && isCovered(userHome) ? ["--setenv", "HOME", realHome] : []),
      ...["--chdir", directory],
    ];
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

function mountOptions({ path, mode }: Zone, temp: string): string[] {
  if (mode !== "hidden") return [mode === "write" ? "--bind" : "--ro-bind", path, path];
  if (path === "/tmp") return ["--bind", temp, path];
  return entryAt(path)?.isDirectory() ? ["--perms", "0555", "--tmpfs", path] : ["--dev-bind", "/dev/null", path];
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

// Overlay mounts for an ordinary user. A mount lives in the namespaces of one idle process. Outside them its path is a
// symlink into /proc, which serves for files; a program that works there must be started inside, by `launcherFor`.
import { chmodSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { entryAt } from "../../base/files.ts";
import { Refusal } from "../../base/refusal.ts";

/** Never the PATH of a tree, which may lead into a folder that an agent can write. */
export const SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin:/home/linuxbrew/.linuxbrew/bin";

const NAMESPACES = ["--map-current-user", "--keep-caps", "--mount", "--propagation", "slave"];
/** The first mount covers the symlink, so that the overlay has one path inside and outside. `cat` ends with the daemon. */
const HOLD = `mount -n -t tmpfs tmpfs "\${1%/*}" && mkdir "$1" && mount -n -t overlay overlay -o "$2" "$1" && cd "$1" && echo && exec cat`;

export interface Layers {
  /** The folder that the layers are named from, so that no comma or colon in its path reaches `mount`. */
  under: string;
  /** It must not change while anything is built on it. */
  lower: string;
  upper: string;
  work: string;
}

export interface Overlay {
  readonly isMounted: boolean;
  /** Its path goes at once. Its layers are free only when this resolves, which is after their whole disk is synced. */
  unmount(): Promise<void>;
}

/** Nothing else may lie beside `path`. */
export async function mountOverlay(path: string, { under, lower, upper, work }: Layers): Promise<Overlay> {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  rmSync(path, { force: true });
  const options = `lowerdir=${lower},upperdir=${upper},workdir=${work},userxattr`;
  const holder = Bun.spawn(
    ["sh", "-c", 'exec unshare "$@"', "sh", ...NAMESPACES, "sh", "-c", HOLD, "sh", path, options],
    {
      cwd: under,
      env: { PATH: SYSTEM_PATH },
      stdio: ["pipe", "pipe", "pipe"],
      detached: true,
    },
  );
  if ((await holder.stdout.getReader().read()).done) {
    throw new Refusal("no_overlay", `Cannot mount an overlay at ${path}: ${(await holder.stderr.text()).trim()}`);
  }
  // The kernel closes it to its owner, who could then not delete the folders above it.
  chmodSync(join(under, work, "work"), 0o700);
  symlinkSync(`/proc/${holder.pid}/cwd`, path);
  let isMounted = true;
  const unlink = () => {
    if (isMounted) rmSync(path, { force: true });
    isMounted = false;
  };
  const ended = holder.exited.then(unlink);
  return {
    get isMounted() {
      return isMounted;
    },
    unmount() {
      unlink();
      holder.kill();
      return ended;
    },
  };
}

/** What to put before a program that is started in `folder`. Empty unless that lies in the overlay of a worktree. */
export function launcherFor(folder: string): string[] {
  const tops = [...folder.matchAll(/\/worktrees(?=(\/[^/]+\/[^/]+))/g)].map(
    ({ index, 0: name, 1: rest }) => folder.slice(0, index) + name + rest,
  );
  const top = tops.find((path) => entryAt(path)?.isSymbolicLink());
  const holder = top && /^\/proc\/(\d+)\/cwd$/.exec(readlinkSync(top))?.[1];
  if (!holder) return [];
  return [systemProgram("nsenter"), "--target", holder, "--user", "--mount", "--preserve-credentials", "--wd=."];
}

/** What to put before a program to show it the folder `root` at the path `at` too. Nothing is confined. */
export function mountingAt(root: string, at: string): string[] {
  return [systemProgram("bwrap"), "--dev-bind", "/", "/", "--bind", root, at];
}

/**
 * An ordinary user's overlay cannot rename a folder of its lower layer. `mv` then copies it, after which it can be, so
 * that is done for `git mv`, which would just fail.
 */
export function preludeFor(command: string, folder: string): string {
  if (!/\bgit\s+mv\b/.test(command) || launcherFor(folder).length === 0) return "";
  const lift = `[ -d "$f" ] && f=\${f%/} && mv -- "$f" "$f.lifting$$" && mv -- "$f.lifting$$" "$f"`;
  return `git() { if [ "$1" = mv ]; then local f; for f in "\${@:2:$#-2}"; do ${lift}; done; fi; command git "$@"; }; `;
}

/** Where the system has the program. If it has none, starting the bare name says so. */
export function systemProgram(name: string): string {
  return Bun.which(name, { PATH: SYSTEM_PATH }) ?? name;
}

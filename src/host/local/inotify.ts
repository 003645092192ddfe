// Linux's notices of changes to folders. The kernel queues one before the call that caused it returns, so reading the
// queue to its end tells of every change made so far. `fs.watch` cannot say when it has caught up.
import { closeSync, constants, readSync, statfsSync } from "node:fs";
import { textAt } from "../../base/files.ts";
import { lazy } from "../../base/lazy.ts";
import { hasCode } from "../../base/refusal.ts";

const linuxLibc = lazy(() => {
  const { dlopen }: typeof import("bun:ffi") = require("bun:ffi");
  return dlopen("libc.so.6", {
    inotify_init1: { args: ["i32"], returns: "i32" },
    inotify_add_watch: { args: ["i32", "ptr", "u32"], returns: "i32" },
  }).symbols;
});

/** ext4, XFS, btrfs, F2FS, ZFS, tmpfs and overlays. A network's or a VM's shared disk does not tell of the other side. */
const LOCAL_DISKS = [0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0x2fc12fc1, 0x01021994, 0x794c7630];
/** IN_MODIFY, IN_ATTRIB and IN_CLOSE_WRITE, then every IN_MOVE, IN_CREATE and IN_DELETE. */
const CHANGES = 0x00e | 0xfc0;
const IN_ONLYDIR = 0x1000000;
const IN_Q_OVERFLOW = 0x4000;
const IN_IGNORED = 0x8000;
const O_CLOEXEC = 0o2000000;
/** Of `struct inotify_event`, before its name. */
const HEADER_BYTES = 16;
/** Of all the watches that the user may have. Editors and dev servers need the rest. */
const SHARE_OF_WATCHES = 1 / 8;

export class Inotify {
  /** By the kernel's number for each watch. A folder that was moved has been watched under several names. */
  private readonly watches = new Map<number, Set<string>>();
  private readonly watchesMax = Number(textAt("/proc/sys/fs/inotify/max_user_watches")) * SHARE_OF_WATCHES;
  private readonly buffer = Buffer.alloc(2 ** 16);

  private constructor(private readonly fd: number) {}

  /** Undefined where changes to `folder` would not all be told. */
  static open(folder: string): Inotify | undefined {
    if (process.platform !== "linux" || !LOCAL_DISKS.includes(statfsSync(folder).type >>> 0)) return undefined;
    const fd = linuxLibc().inotify_init1(constants.O_NONBLOCK | O_CLOEXEC);
    return fd < 0 ? undefined : new Inotify(fd);
  }

  /** False if `folder` cannot be watched. Folders inside it are not. `changed` will call it `name`. */
  watch(folder: string, name = folder): boolean {
    if (!(this.watches.size < this.watchesMax)) return false;
    const watch = linuxLibc().inotify_add_watch(this.fd, Buffer.from(`${folder}\0`), CHANGES | IN_ONLYDIR);
    if (watch >= 0) this.watches.getOrInsert(watch, new Set()).add(name);
    return watch >= 0;
  }

  /** The names of the folders that have changed since the last call. */
  changed(): string[] {
    const changed = new Set<Set<string> | undefined>();
    let hasLostSome = false;
    for (let length = this.read(); length > 0; length = this.read()) {
      for (let at = 0; at < length; at += HEADER_BYTES + this.buffer.readUInt32LE(at + 12)) {
        const [watch, mask] = [this.buffer.readInt32LE(at), this.buffer.readUInt32LE(at + 4)];
        changed.add(this.watches.get(watch));
        if (mask & IN_IGNORED) this.watches.delete(watch);
        if (mask & IN_Q_OVERFLOW) hasLostSome = true;
      }
    }
    return [...changed, ...(hasLostSome ? this.watches.values() : [])].flatMap((names) => [...(names ?? [])]);
  }

  close(): void {
    closeSync(this.fd);
  }

  private read(): number {
    try {
      return readSync(this.fd, this.buffer);
    } catch (error) {
      if (hasCode(error, "EAGAIN")) return 0;
      throw error;
    }
  }
}

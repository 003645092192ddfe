// While no daemon runs, another user can take the hub's port. A browser that then loads the address runs their page, which
// can read the token, and stay on to read the next. So on a shared machine, an address is used again only after a short,
// unplanned absence. Elsewhere it lasts, since bookmarks, unsent text and notification settings belong to one address.
import { constants, readdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { entryAt, ifReachable, targetAt } from "../../base/files.ts";

const ABSENCE_MS_MAX = 10 * 60_000;
const MARK_EVERY_MS = 60_000;

/** The time of a file tells the next daemon when the hub was last served. */
export class Presence {
  private readonly path: string;
  private timer: Timer | undefined;

  constructor(
    home: string,
    private readonly logFault: (doing: string, error: unknown) => void,
  ) {
    this.path = `${home}/hub.served`;
  }

  get mayReuseAddress(): boolean {
    const isRecent = Date.now() - (entryAt(this.path)?.mtimeMs ?? 0) < ABSENCE_MS_MAX;
    return isRecent || !isMachineShared();
  }

  begin(): void {
    this.mark();
    this.timer ??= setInterval(() => this.mark(), MARK_EVERY_MS).unref();
  }

  /** On a shared machine, the next daemon will choose another address. */
  end(): void {
    clearInterval(this.timer);
    rmSync(this.path, { force: true });
  }

  private mark(): void {
    try {
      writeFileSync(this.path, "");
    } catch (error) {
      this.logFault("noting that the hub is served", error);
    }
  }
}

/** Whether another user has a home folder beside ours. Unlike `/etc/passwd`, that shows a network's accounts too. */
function isMachineShared(): boolean {
  const homes = homedir() === "/root" ? "/home" : dirname(homedir());
  const folder = targetAt(homes);
  // A home in a folder that anyone can write, such as /tmp, has no other homes beside it.
  if (!folder || folder.mode & constants.S_IWOTH) return false;
  const isAnothers = (name: string) => ![0, process.getuid?.()].includes(entryAt(`${homes}/${name}`)?.uid ?? 0);
  return ifReachable(() => readdirSync(homes))?.some(isAnothers) ?? true;
}

// While no daemon runs, another user can take the hub's port. A browser that then loads the address runs their page, which
// can read the token, and stay on to read the next. So an address is used again only after a short, unplanned absence.
import { rmSync, writeFileSync } from "node:fs";
import { entryAt } from "../../base/files.ts";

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

  get isRecent(): boolean {
    return Date.now() - (entryAt(this.path)?.mtimeMs ?? 0) < ABSENCE_MS_MAX;
  }

  begin(): void {
    this.mark();
    this.timer ??= setInterval(() => this.mark(), MARK_EVERY_MS).unref();
  }

  /** The next daemon will choose another address. */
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

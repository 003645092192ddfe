// Each agent's temporary folder.

import { promises as fs, mkdirSync, mkdtempSync, realpathSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { entryAt } from "../base/files.ts";
import type { Agent } from "../core/store/agents.ts";
import type { WorkspaceDeps } from "./deps.ts";

const UNUSED_MS_MAX = 24 * 60 * 60_000;
const SWEEP_EVERY_MS = 60 * 60_000;

function isPrivate(folder: string): boolean {
  const entry = entryAt(folder);
  return entry?.isDirectory() === true && entry.uid === process.getuid?.() && (entry.mode & 0o077) === 0;
}

export class TempFolders {
  private top: string | undefined;

  constructor(private readonly deps: WorkspaceDeps) {}

  /** It may not exist yet, but the folder above it does, and no other user can enter that. */
  of(agentId: string): string {
    // Looked at each time, since a cleaner may delete it and another user then take its name.
    if (!this.top || !isPrivate(this.top)) {
      // A socket's path may have only 104 bytes on macOS, and the user's own temporary folder takes over half of them.
      const usual = join(
        realpathSync(process.platform === "darwin" ? "/tmp" : tmpdir()),
        `coppice-${process.getuid?.()}`,
      );
      if (!entryAt(usual)) mkdirSync(usual, { recursive: true, mode: 0o700 });
      this.top = isPrivate(usual) ? usual : mkdtempSync(`${usual}-`);
    }
    return join(this.top, agentId);
  }

  /** A quiet agent's files stay for a day, since it may be woken. */
  async release({ id, state }: Agent): Promise<void> {
    if (state === "closed") await fs.rm(this.of(id), { recursive: true, force: true });
    const now = this.deps.clock.now();
    if (!this.takeTurnToSweep(now)) return;
    const top = this.of("");
    for (const name of await fs.readdir(top)) {
      const changedAt = entryAt(join(top, name))?.mtimeMs ?? now;
      if (now - changedAt <= UNUSED_MS_MAX) continue;
      const agent = this.deps.store.read.agents.find(name);
      const usedAt = Math.max(agent?.updatedAt ?? 0, changedAt);
      // A folder that no agent here owns may be another home's, whose work could last for days.
      const unusedMsMax = agent ? UNUSED_MS_MAX : 7 * UNUSED_MS_MAX;
      const isInUse = agent?.needsCleanup || this.deps.store.read.jobs.of(name).length > 0;
      if (!isInUse && now - usedAt > unusedMsMax) await fs.rm(this.of(name), { recursive: true, force: true });
    }
  }

  /** The last time is kept on disk, since a daemon may live for one run, and a busy day leaves thousands of folders. */
  private takeTurnToSweep(now: number): boolean {
    const mark = this.of(".swept");
    if (Math.abs(now - (entryAt(mark)?.mtimeMs ?? -Infinity)) < SWEEP_EVERY_MS) return false;
    writeFileSync(mark, "");
    utimesSync(mark, new Date(now), new Date(now));
    return true;
  }
}

// A note on disk for each worktree that may have a machine, so that the next daemon gives back what this one could not.
import { rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { entryAt, textAt } from "../../base/files.ts";
import { namesIn, writeWhole } from "../snapshots/disk.ts";

interface Held {
  top: string;
  /** An agent that works there, whose tree has the host's settings. */
  agentId: string;
}

export class HeldMachines {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = join(home, "hosts/held");
  }

  add(held: Held): void {
    writeWhole(this.pathOf(held.top), JSON.stringify(held));
  }

  has(top: string): boolean {
    return entryAt(this.pathOf(top)) !== undefined;
  }

  remove(top: string): void {
    rmSync(this.pathOf(top), { force: true });
  }

  list(): Held[] {
    const names = namesIn(this.folder).filter((name) => name.endsWith(".json"));
    return names.flatMap((name) => JSON.parse(textAt(join(this.folder, name)) ?? "[]"));
  }

  private pathOf(top: string): string {
    return join(this.folder, `${basename(dirname(top))}.json`);
  }
}

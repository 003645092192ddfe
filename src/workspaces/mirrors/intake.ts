// What the user's machine does to a host's changes as it takes them in, and to its own as it sends them.
import { readlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { ifReachable, isInside, twinOf } from "../../base/files.ts";
import { randomId } from "../../base/id.ts";
import { oneLine } from "../../base/text.ts";
import type { Channel } from "../../host/remote/channels.ts";
import { wouldBeGuardedIn } from "../../permissions/sensitive-files.ts";
import { NestedRepositories } from "../../tools/guard/nested-repositories.ts";
import { named } from "../rules.ts";
import { foldersAbove, withinAny } from "../snapshots/disk.ts";
import { isLink } from "../snapshots/listing.ts";
import { isOfGit } from "../snapshots/snapshots.ts";
import type { Version } from "../snapshots/versions.ts";
import type { Batch } from "./batches.ts";
import type { WatchedFiles } from "./files.ts";
import { gitFoldersIn, isInGitFolder, isMirrored } from "./git-state.ts";
import { receiveLargeFiles } from "./large-files.ts";
import type { ReplicaFilter, ReplicaRules } from "./replica.ts";
import { type GitFolder, inUsersHistory } from "./seed.ts";

const NAMED_MAX = 5;

export class Intake implements ReplicaFilter {
  /** Where the mirror's files are on the host, once it has said. */
  hostTop: string | undefined;
  /** The `.git` of each repository inside the worktree. */
  private readonly nested = new Set<string>();

  constructor(
    private readonly files: WatchedFiles,
    private readonly rules: ReplicaRules,
    private readonly repository: GitFolder | undefined,
  ) {}

  /** A link that names the worktree by its whole path goes as a relative one, which holds wherever the mirror is. */
  outgoing(batch: Batch): Batch {
    const { top } = this.files;
    this.noteRepositories(batch);
    const sent = new Map(batch);
    for (const [path, version] of linksIn(batch)) {
      const target = ifReachable(() => readlinkSync(join(top, path)));
      if (target && isInside(target, top))
        sent.set(path, this.linkTo(relative(dirname(join(top, path)), target) || ".", version));
    }
    return sent;
  }

  /** A version from the user's history has been checked out. */
  async plantedBy(batch: Batch): Promise<string[]> {
    const isGuarded = this.guardedTest();
    const written = [...batch].flatMap(([path, version]) => (version && isGuarded(path) ? { path, ...version } : []));
    const ids = written.map(({ id }) => id);
    const known = this.repository ? await inUsersHistory(this.repository, ids) : [];
    return written.filter(({ id }) => !known.includes(id)).map(({ path }) => path);
  }

  async admit(batch: Batch, contested: string[], write: () => Promise<void>): Promise<string[]> {
    await this.relocateLinks(batch);
    const notes = [...(await this.spareWithheld(batch)), ...(await this.keepBoth(batch, contested))];
    this.rules.onReceived?.(batch);
    return [...notes, ...(await this.disarmingAfter(batch, write))];
  }

  /** Of what is in a `.git`, only objects are so large. */
  async admitLargeFiles(channel: Channel): Promise<void> {
    const { top } = this.files;
    const isGuarded = this.guardedTest();
    const isObject = (path: string) => isMirrored(path, undefined, gitFoldersIn(top)) && path.includes("/objects/");
    const mayWrite = (path: string) => (isInGitFolder(path) ? isObject(path) : !isOfGit(path) && !isGuarded(path));
    await this.disarmingAfter(new Map(), () => receiveLargeFiles(channel, top, mayWrite));
  }

  private guardedTest(): (path: string) => boolean {
    const { top: root, env } = this.files.files;
    return wouldBeGuardedIn({ root, directory: this.rules.directory ?? root }, env);
  }

  private async disarmingAfter(batch: Batch, write: () => Promise<void>): Promise<string[]> {
    const { top, env } = this.files.files;
    const repositories = new NestedRepositories(top, () => [...this.nested]);
    const before = repositories.state(true);
    const notes: string[] = [];
    this.noteRepositories(batch);
    try {
      await write();
    } finally {
      const disarmed = oneLine((await repositories.disarm(before, env)).join(", "), 600);
      if (disarmed) notes.push(`These could run a program on the user's machine, and were turned off: ${disarmed}.`);
    }
    return notes;
  }

  private async relocateLinks(batch: Batch): Promise<void> {
    const { hostTop, files } = this;
    const links = linksIn(batch);
    const remaining = links.values();
    for await (const content of files.files.snapshots.objects.read(links.map(([, { id }]) => id))) {
      const [path, version] = remaining.next().value as [string, Version];
      const target = content.toString();
      if (hostTop && isInside(target, hostTop))
        batch.set(path, this.linkTo(twinOf(target, hostTop, files.top), version));
    }
  }

  /** The host took such a file for missing, so merging its own would delete the user's keys. No ignored one is merged. */
  private async spareWithheld(batch: Batch): Promise<string[]> {
    const unseen = [...batch.keys()].filter((path) => {
      const version = this.files.lastSeenAt(path);
      return version && this.rules.withholds?.(path, version);
    });
    if (unseen.length === 0) return [];
    const isIgnored = withinAny((await this.files.files.snapshot("work")).ignored);
    const spared = unseen.filter((path) => !isIgnored(path));
    for (const path of spared) batch.delete(path);
    const why = "The user has a file of that name, which this host may not see unless its `envFiles` setting names it";
    return spared.length > 0 ? [`Not saved: ${named(spared, NAMED_MAX)}. ${why}.`] : [];
  }

  /** The host's version keeps the name, since a call's result will tell of it. */
  private async keepBoth(batch: Batch, contested: string[]): Promise<string[]> {
    const suffix = `.conflict-${randomId()}`;
    const copies: Batch = new Map();
    for (const path of contested.filter((each) => batch.has(each) && !isOfGit(each))) {
      const own = this.files.lastSeenAt(path);
      const isKept = own && own.id !== batch.get(path)?.id && !this.rules.withholds?.(path, own);
      if (isKept) copies.set(path + suffix, own);
    }
    if (copies.size === 0) return [];
    await this.files.write(copies);
    const advice = "Bring the two together, and delete the copy";
    return [
      `Changed on the user's machine too, whose version is now in ${named([...copies.keys()], NAMED_MAX)}. ${advice}.`,
    ];
  }

  private noteRepositories(batch: Batch): void {
    for (const path of batch.keys()) {
      if (isInGitFolder(path)) continue;
      for (const folder of foldersAbove(path))
        if (isInGitFolder(path.slice(folder.length + 1))) this.nested.add(join(this.files.top, folder, ".git"));
    }
  }

  private linkTo(target: string, { mode }: Version): Version {
    return { id: this.files.files.snapshots.objects.write("blob", Buffer.from(target)), mode };
  }
}

function linksIn(batch: Batch): [string, Version][] {
  return [...batch].filter((entry): entry is [string, Version] => entry[1] !== undefined && isLink(entry[1]));
}

// A snapshot is a commit with no parent and no date, so equal files give equal ids. It holds a whole folder, or only
// the files that one write concerns.
import { basename } from "node:path";
import { withinAny } from "./disk.ts";
import { fields, git } from "./git.ts";
import type { Skip } from "./listing.ts";
import { ObjectStore, type TreeItem } from "./objects.ts";
import { type Change, type Files, gitModeOf, hasUnusualMode, isSameVersion, type Version } from "./versions.ts";

/** What a git tree cannot say. It is the commit's message. */
export interface Details {
  /** The files that have an unusual mode. */
  modes: [path: string, Version][];
  /** What was there and is not held. It is never taken for deleted or added. */
  skipped: [path: string, Skip][];
  /** The files and folders that git ignored, if it was asked. They are held, but not merged. */
  ignored: string[];
}

export interface Snapshot extends Details {
  id: string;
  tree: string;
}

const REMEMBERED_MAX = 500;
const AUTHOR = "Coppice <coppice@localhost> 0 +0000";

export class Snapshots {
  readonly objects: ObjectStore;
  private readonly remembered = new Map<string, Snapshot>();

  constructor(readonly folder: string) {
    this.objects = new ObjectStore(folder);
  }

  /** `parent` is only for a merge, which git must be able to find a base for. */
  write(tree: string, { modes, skipped, ignored }: Details, parent?: string): Snapshot {
    const header = [`tree ${tree}`, ...(parent ? [`parent ${parent}`] : []), `author ${AUTHOR}`, `committer ${AUTHOR}`];
    const text = `${header.join("\n")}\n\n${JSON.stringify({ modes, skipped, ignored })}\n`;
    return this.remember({ id: this.objects.write("commit", Buffer.from(text)), tree, modes, skipped, ignored });
  }

  /** A snapshot of just these files, whose contents the store has. */
  writeFiles(files: Files, { skipped = [], parent }: { skipped?: Details["skipped"]; parent?: string } = {}): Snapshot {
    const modes = [...files].filter(([, version]) => hasUnusualMode(version)).sort();
    return this.write(this.treeOf([...files]), { modes, skipped, ignored: [] }, parent);
  }

  /** The snapshot `id` with the `after` side of `changes`. */
  async withChanges(id: string, changes: Change[]): Promise<string> {
    const { tree, ...details } = await this.read(id);
    const files = new Map([...(await this.filesIn(tree)), ...details.modes]);
    for (const { path, after } of changes) {
      if (after) files.set(path, after);
      else files.delete(path);
    }
    const changed = this.writeFiles(files);
    return this.write(changed.tree, { ...details, modes: changed.modes }).id;
  }

  async read(id: string): Promise<Snapshot> {
    const known = this.remembered.get(id);
    if (known) return known;
    const text = await git(this.objects.repository, ["cat-file", "commit", id]);
    const details: Details = JSON.parse(text.slice(text.indexOf("\n\n")));
    return this.remember({ id, tree: text.slice("tree ".length, text.indexOf("\n")), ...details });
  }

  /** All that differs, ignored files included. */
  async changesBetween(fromId: string, toId: string): Promise<Change[]> {
    if (fromId === toId) return [];
    const [from, to] = await Promise.all([this.read(fromId), this.read(toId)]);
    const args = ["diff-tree", "-r", "-z", from.tree, to.tree];
    const output = from.tree === to.tree ? "" : await git(this.objects.repository, args);
    const changes = new Map<string, Change>();
    for (const [, was, is, old, now, path = ""] of output.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g)) {
      changes.set(path, { path, before: parseVersion(was, old), after: parseVersion(is, now) });
    }
    for (const [side, { modes }] of [["before", from] as const, ["after", to] as const]) {
      for (const [path, version] of modes) {
        const usual = parseVersion(gitModeOf(version), version.id);
        changes.getOrInsert(path, { path, before: usual, after: usual })[side] = version;
      }
    }
    const isSkipped = withinAny([...from.skipped, ...to.skipped].map(([path]) => path));
    return [...changes.values()].filter(({ path, before, after }) => !isSameVersion(before, after) && !isSkipped(path));
  }

  /** What differs, parted into the project's files, which a merge takes, and the rest. */
  async workBetween(baseId: string, workId: string): Promise<{ changes: Change[]; ignored: Change[] }> {
    const all = await this.changesBetween(baseId, workId);
    if (all.length === 0) return { changes: [], ignored: [] };
    const wasIgnored = withinAny((await this.read(baseId)).ignored);
    const isIgnored = withinAny((await this.read(workId)).ignored);
    // The files of a submodule that only one side has checked out are not that side's doing.
    const pointers = all.filter(({ path, before, after }) => basename(path) === ".git" && !before && after);
    const isInNewSubmodule = withinAny(pointers.map(({ path }) => path.slice(0, -"/.git".length)));
    const { changes = [], ignored = [] } = Object.groupBy(all, ({ path, after }) => {
      const isLeftOut = isOfGit(path) || isInNewSubmodule(path) || (after ? isIgnored(path) : wasIgnored(path));
      return isLeftOut ? "ignored" : "changes";
    });
    return { changes, ignored };
  }

  async filesIn(tree: string): Promise<Files> {
    const output = await git(this.objects.repository, ["ls-tree", "-r", "-z", tree]);
    const lines = [...output.matchAll(/(\d+) blob (\w+)\t([^\0]+)\0/g)];
    return new Map(lines.map(([, mode = "", id = "", path = ""]) => [path, { id, mode: Number.parseInt(mode, 8) }]));
  }

  /** The paths of those `files` that have a line like `pattern`. */
  async search(files: Files, pattern: string): Promise<string[]> {
    const tree = this.treeOf([...files]);
    const output = await git(this.objects.repository, ["grep", "-lzE", pattern, tree], { answers: [1] });
    return fields(output).map((found) => found.slice(tree.length + 1));
  }

  private treeOf(files: [string, Version][]): string {
    const groups = Map.groupBy(files, ([path]) => path.split("/", 1)[0] ?? "");
    const items = [...groups].map(([name, group]): TreeItem => {
      const [path, version] = group[0] ?? [];
      if (path === name && version) return { name, mode: gitModeOf(version), id: version.id };
      return { name, mode: "40000", id: this.treeOf(group.map(([inner, one]) => [inner.slice(name.length + 1), one])) };
    });
    return this.objects.writeTree(items);
  }

  private remember(snapshot: Snapshot): Snapshot {
    if (this.remembered.size >= REMEMBERED_MAX) this.remembered.clear();
    this.remembered.set(snapshot.id, snapshot);
    return snapshot;
  }
}

/** Whether it is or lies in a `.git`. */
export function isOfGit(path: string): boolean {
  return /(^|\/)\.git(\/|$)/i.test(path);
}

function parseVersion(mode = "", id = ""): Version | undefined {
  return Number(mode) === 0 ? undefined : { id, mode: Number.parseInt(mode, 8) };
}

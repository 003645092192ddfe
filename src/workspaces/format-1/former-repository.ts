// A user's repository as format 1 left it.
import { mkdirSync, readdirSync, renameSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { entryAt } from "../../base/files.ts";
import { copyRepository } from "../copies/repository.ts";
import type { Storage } from "../copies/storage.ts";
import { namesIn } from "../snapshots/disk.ts";
import { fields, git, type Repository } from "../snapshots/git.ts";
import type { Skip } from "../snapshots/listing.ts";
import { WorkingTree } from "../snapshots/working-tree.ts";

export const FORMER_WORKTREES = ".coppice/worktrees";

export class FormerRepository implements Disposable {
  private readonly scratch: ReturnType<Storage["scratch"]>;
  private readonly files: WorkingTree;
  private readonly converted = new Map<string, string>();

  constructor(
    private readonly storage: Storage,
    readonly checkout: string,
    /** Its `gitDir` is the folder that all its worktrees share. */
    readonly repository: Repository,
  ) {
    this.scratch = storage.scratch();
    const [top, memory] = [join(this.scratch.path, "files"), join(this.scratch.path, "known.json.zst")];
    mkdirSync(top);
    this.files = new WorkingTree(storage.snapshots, { top, memory, home: storage.home, env: repository.env });
  }

  [Symbol.dispose](): void {
    this.scratch[Symbol.dispose]();
  }

  async resolve(name: string): Promise<string | undefined> {
    return (
      (await git(this.repository, ["rev-parse", "--quiet", "--verify", name], { answers: [1] })).trim() || undefined
    );
  }

  /** The HEAD at which a snapshot was taken. */
  async headOf(commit: string): Promise<string | undefined> {
    return /^Head: (\w+)$/m.exec(await git(this.repository, ["cat-file", "commit", commit]))?.[1];
  }

  /**
   * A snapshot of what a checkout of `commit` gives, line endings and filters applied. `output` is a commit of ignored
   * files to put beside them. One folder serves all, so each writes only what differs from the last.
   */
  async convert(commit: string, output?: string): Promise<string> {
    const known = output === undefined && this.converted.get(commit);
    if (known) return known;
    const run = (index: string, ...args: string[]) => {
      const variables = { GIT_INDEX_FILE: join(this.scratch.path, index) };
      const settings = ["core.sparseCheckout=false", "core.splitIndex=false", "submodule.recurse=false"];
      return git({ ...this.repository, workTree: this.files.top, variables }, [
        ...settings.flatMap((one) => ["-c", one]),
        ...args,
      ]);
    };
    await run("index", "read-tree", "--reset", "-u", commit);
    if (output) await run("output", "read-tree", "--reset", "-u", output);
    const taken = await this.files.snapshot("undo");
    const submodules = fields(await run("index", "ls-files", "-z", "--stage")).filter((line) =>
      line.startsWith("160000"),
    );
    const skipped = submodules.map((line): [string, Skip] => [line.slice(line.indexOf("\t") + 1), "cache"]);
    const ignored = output ? fields(await run("output", "ls-files", "-z")) : [];
    for (const path of ignored) rmSync(join(this.files.top, path), { force: true });
    if (output) rmSync(join(this.scratch.path, "output"));
    const { id } = this.storage.snapshots.write(taken.tree, {
      ...taken,
      skipped: [...taken.skipped, ...skipped],
      ignored,
    });
    if (!output) this.converted.set(commit, id);
    return id;
  }

  /** Makes `to` a private repository with the user's refs, detached at `head`, that keeps the commits of the agent `id`. */
  async copyTo(to: string, id: string, head: string | undefined): Promise<void> {
    const draft = join(this.scratch.path, id);
    await this.copy(draft);
    const repository = { gitDir: draft, env: this.repository.env };
    const others = (await this.refs(repository)).filter((ref) => !ref.startsWith(`refs/coppice/${id}/`));
    await this.deleteRefs(repository, others);
    if (head) {
      await git(repository, ["update-ref", "--no-deref", "HEAD", head]);
      await git(repository, ["read-tree", head]);
    }
    this.storage.trash.add(to);
    mkdirSync(join(to, ".."), { recursive: true, mode: 0o700 });
    renameSync(draft, to);
  }

  /** Keeps every ref of format 1, and so all its earlier snapshots, in a repository at `to`. */
  async archiveTo(to: string): Promise<void> {
    if (entryAt(to) || (await this.refs(this.repository)).length === 0) return;
    const draft = join(this.scratch.path, "archive");
    await this.copy(draft);
    mkdirSync(join(to, ".."), { recursive: true, mode: 0o700 });
    renameSync(draft, to);
  }

  /** Removes what these agents had here, and all the rest unless another COPPICE_HOME has agents here too. */
  async removeLeftovers(ids: string[]): Promise<void> {
    const { gitDir } = this.repository;
    const idOf = (ref: string) => ref.split("/")[2] ?? "";
    const refs = await this.refs(this.repository);
    const isShared = refs.some((ref) => !/^(checkout|scratch-)/.test(idOf(ref)) && !ids.includes(idOf(ref)));
    const isOurs = (id: string) => !isShared || ids.includes(id);
    const remove = (path: string) => rmSync(path, { recursive: true, force: true });
    const worktrees = join(this.checkout, FORMER_WORKTREES);
    const isAgents = (name: string) => /^[\w-]+$/.test(name) && !name.startsWith("scratch-");
    for (const name of namesIn(worktrees))
      if (ids.includes(name) || (!isShared && !isAgents(name))) remove(join(worktrees, name));
    for (const name of namesIn(join(gitDir, "worktrees"))) {
      const [, id] = /^coppice-(.+)$/.exec(name) ?? [];
      if (id && isOurs(id) && !entryAt(join(worktrees, id))) remove(join(gitDir, "worktrees", name));
    }
    for (const name of namesIn(join(gitDir, "coppice"))) if (isOurs(name)) remove(join(gitDir, "coppice", name));
    await this.deleteRefs(
      this.repository,
      refs.filter((ref) => isOurs(idOf(ref))),
    );
    if (!isShared) remove(join(gitDir, "refs/coppice"));
    for (const folder of [
      worktrees,
      join(this.checkout, ".coppice"),
      join(gitDir, "worktrees"),
      join(gitDir, "coppice"),
    ]) {
      if (entryAt(folder)?.isDirectory() && readdirSync(folder).length === 0) rmdirSync(folder);
    }
  }

  private copy(to: string): Promise<boolean> {
    return copyRepository(this.checkout, to, { histories: this.storage.histories, isPrivate: false });
  }

  private async refs(repository: Repository): Promise<string[]> {
    return (await git(repository, ["for-each-ref", "--format=%(refname)", "refs/coppice"])).split("\n").filter(Boolean);
  }

  private async deleteRefs(repository: Repository, refs: string[]): Promise<void> {
    if (refs.length === 0) return;
    await git(repository, ["update-ref", "--stdin"], { input: refs.map((ref) => `delete ${ref}\n`).join("") });
  }
}

// Coppice's own store of file contents: a bare git repository that no project knows of. Objects are written here in
// git's format, so that no filter or line-ending rule comes between a file and its snapshot.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { entryAt, ifReachable } from "../../base/files.ts";
import { writeWhole } from "./disk.ts";
import { gitEnded, type Repository, startGit } from "./git.ts";

/** More than this goes into one pack. Less is not worth a process. */
const LOOSE_MAX = { objects: 200, bytes: 2 ** 20 };

const CONFIG = `[core]
\trepositoryformatversion = 0
\tbare = true
\tcompression = 1
[merge]
\tdirectoryRenames = false
`;

/** Glibc would give zlib's memory back to the kernel after each object, which triples the cost of storing many. */
const KEEP_HEAP = { MALLOC_TOP_PAD_: String(4 * 2 ** 20) };

export interface TreeItem {
  name: string;
  /** As git writes it. */
  mode: "100644" | "100755" | "120000" | "40000";
  id: string;
}

export class ObjectStore {
  private isMade = false;

  constructor(private readonly gitDir: string) {}

  /** The user's settings do not apply to it. */
  get repository(): Repository {
    if (!this.isMade && !existsSync(join(this.gitDir, "HEAD"))) {
      for (const name of ["objects", "refs"]) mkdirSync(join(this.gitDir, name), { recursive: true, mode: 0o700 });
      writeWhole(join(this.gitDir, "config"), CONFIG);
      writeWhole(join(this.gitDir, "HEAD"), "ref: refs/heads/none\n");
    }
    this.isMade = true;
    return { gitDir: this.gitDir, env: { PATH: process.env.PATH ?? "", GIT_CONFIG_NOSYSTEM: "1", ...KEEP_HEAP } };
  }

  write(type: "blob" | "tree" | "commit", body: Uint8Array): string {
    const id = idOf(type, body);
    const path = this.loosePathOf(id);
    // Loaded on first use, since importing it would slow every start of the daemon.
    const { deflateSync } = process.getBuiltinModule("node:zlib");
    if (!existsSync(path)) writeWhole(path, deflateSync(Buffer.concat([headerOf(type, body), body]), { level: 1 }));
    return id;
  }

  writeTree(items: TreeItem[]): string {
    const keyed = items.map((item) => ({
      item,
      key: Buffer.from(item.mode === "40000" ? `${item.name}/` : item.name),
    }));
    const sorted = keyed.sort((a, b) => a.key.compare(b.key)).map(({ item }) => item);
    const parts = sorted.flatMap(({ mode, name, id }) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, "hex")]);
    return this.write("tree", Buffer.concat(parts));
  }

  /** The contents of each object in turn. Only one is held in memory at a time. */
  async *read(ids: string[]): AsyncGenerator<Buffer> {
    let count = 0;
    for (const id of ids.length <= LOOSE_MAX.objects ? ids : []) {
      const content = this.readLoose(id);
      if (!content) break;
      count++;
      yield content;
    }
    if (count < ids.length) yield* this.readWithGit(ids.slice(count));
  }

  private loosePathOf(id: string): string {
    return join(this.repository.gitDir, "objects", id.slice(0, 2), id.slice(2));
  }

  /** What was just written is not worth a process. Undefined if it is large, or in a pack. */
  private readLoose(id: string): Buffer | undefined {
    const path = this.loosePathOf(id);
    const stored = (entryAt(path)?.size ?? Infinity) <= LOOSE_MAX.bytes && ifReachable(() => readFileSync(path));
    const whole = stored && process.getBuiltinModule("node:zlib").inflateSync(stored);
    return whole ? whole.subarray(whole.indexOf(0) + 1) : undefined;
  }

  private async *readWithGit(ids: string[]): AsyncGenerator<Buffer> {
    const child = startGit(this.repository, ["cat-file", "--batch"], Buffer.from(`${ids.join("\n")}\n`));
    let chunks: Buffer[] = [];
    let [held, needed] = [0, 1];
    for await (const chunk of child.stdout) {
      chunks.push(Buffer.from(chunk));
      held += chunk.length;
      if (held < needed) continue;
      let rest = Buffer.concat(chunks);
      for (let start = rest.indexOf(10) + 1; ; start = rest.indexOf(10) + 1) {
        const [id, type, size] = rest.toString("latin1", 0, start).trim().split(" ");
        if (type === "missing") throw new Error(`${this.gitDir} has lost the object ${id}`);
        needed = start === 0 ? rest.length + 1 : start + Number(size) + 1;
        if (rest.length < needed) break;
        yield rest.subarray(start, needed - 1);
        rest = rest.subarray(needed);
      }
      [chunks, held] = [[rest], rest.length];
    }
    await gitEnded(child);
  }
}

/** Stores many files. Their ids are good only once `finish` has resolved. */
export class BlobWriter {
  private waiting: Uint8Array[] = [];
  private waitingBytes = 0;
  private packer: ReturnType<typeof startGit<"pipe">> | undefined;
  private sending: Promise<PromiseSettledResult<number>[]> | undefined;

  constructor(private readonly store: ObjectStore) {}

  /** `known` is an id that the store has, which the file may well still have. */
  async add(bytes: Uint8Array, known?: string): Promise<string> {
    const id = idOf("blob", bytes);
    if (id === known) return id;
    this.waiting.push(bytes);
    this.waitingBytes += bytes.length;
    if (this.waiting.length > LOOSE_MAX.objects || this.waitingBytes > LOOSE_MAX.bytes) await this.pack();
    return id;
  }

  /** Git reads the open file itself, a piece at a time. */
  async addLarge(fd: number): Promise<string> {
    const args = ["-c", "core.bigFileThreshold=1m", "hash-object", "-w", "--no-filters", "--stdin"];
    const child = startGit(this.store.repository, args, fd);
    const [id] = await Promise.all([child.stdout.text(), gitEnded(child)]);
    return id.trim();
  }

  async finish(): Promise<void> {
    if (!this.packer) {
      for (const bytes of this.waiting) this.store.write("blob", bytes);
      return;
    }
    await this.pack();
    await this.drained();
    await Promise.all([this.packer.stdin.end(), gitEnded(this.packer)]);
  }

  [Symbol.dispose](): void {
    this.packer?.kill();
  }

  private async pack(): Promise<void> {
    const args = ["-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--depth=0"];
    this.packer ??= startGit(this.store.repository, args, "pipe");
    const commands = this.waiting.flatMap((bytes) => [Buffer.from(`blob\ndata ${bytes.length}\n`), bytes]);
    [this.waiting, this.waitingBytes] = [[], 0];
    await this.drained();
    // Git compresses these while the next are read.
    this.sending = Promise.allSettled([this.packer.stdin.write(Buffer.concat(commands)), this.packer.stdin.flush()]);
  }

  private async drained(): Promise<void> {
    for (const result of (await this.sending) ?? []) if (result.status === "rejected") throw result.reason;
  }
}

function headerOf(type: string, body: Uint8Array): Buffer {
  return Buffer.from(`${type} ${body.length}\0`);
}

function idOf(type: string, body: Uint8Array): string {
  return new Bun.CryptoHasher("sha1").update(headerOf(type, body)).update(body).digest("hex");
}

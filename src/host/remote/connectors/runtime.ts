// What Coppice brings to a host, as two archives: Bun, which is large and seldom changes, and the host program.

import { createHash } from "node:crypto";
import { createReadStream, existsSync, readFileSync, utimesSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { entryAt } from "../../../base/files.ts";
import { Refusal } from "../../../base/refusal.ts";
import { packageRoot } from "../../../base/root.ts";
import { findRipgrep } from "../../local/files/ripgrep.ts";
import { hostsFolder, type LocalSide, runProgram, shortDigest } from "./local-side.ts";
import { type PinnedPackage, PLATFORMS, type Platform } from "./platforms.ts";

const UNUSED_MS_MAX = 30 * 24 * 60 * 60_000;

export const HOST_PROGRAM = "src/host-program/main.ts";
/** All that the host program reaches by `packageRoot`. Each is bundled, or copied, to the path that it has here. */
export const ENTRY_POINTS = [
  HOST_PROGRAM,
  "src/host/local/files/plan-thread.ts",
  "src/host/local/ports/bridge.ts",
  "src/host/local/sandbox/landlock.ts",
];
export const PLAIN_FILES = ["src/host/local/git/janitor.bash", "src/host/local/git/wrapper.bash"];

type File = [path: string, content: string];

/** A gzipped tar of one folder, `package`. Equal names mean equal content, so a host keeps each under its name. */
export interface Part {
  name: string;
  /** Makes the archive, unless it is at hand, and gives its path. */
  archive(): Promise<string>;
}

export function bunPart(local: LocalSide, platform: Platform): Part {
  const pinned = PLATFORMS[platform].bun;
  if (!isThisMachine(platform) || Bun.version !== pinned.version) return published(local, "bun", pinned);
  return packed(local, nameOf("bun", pinned), (folder) => link(process.execPath, join(folder, "bin/bun")));
}

export async function programPart(local: LocalSide, platform: Platform): Promise<Part> {
  const files = await shared("bundle", () => bundle(local));
  const { rg } = PLATFORMS[platform];
  const name = `program-${shortDigest(rg.integrity, ...files.flat())}`;
  return packed(local, name, async (folder) => {
    // Where `findRipgrep` looks.
    const wrapper: File = ["node_modules/@vscode/ripgrep/index.js", ""];
    for (const [path, content] of [...files, wrapper]) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), content, { mode: 0o755 });
    }
    const binaries = join(folder, "node_modules", rg.name);
    if (isThisMachine(platform)) return link(findRipgrep(), join(binaries, "bin/rg"));
    await mkdir(binaries);
    const archive = await published(local, "rg", rg).archive();
    await run(local, ["tar", "-xzf", archive, "-C", binaries, "--strip-components=1"]);
  });
}

/** In a process of its own, since the bundler keeps the memory that it takes. */
function bundle(local: LocalSide): Promise<File[]> {
  return inScratch(local, async (scratch) => {
    const flags = ["--target=bun", "--minify-whitespace", `--root=${packageRoot()}`, `--outdir=${scratch}`];
    await run(local, [process.execPath, "build", ...flags, ...ENTRY_POINTS.map((path) => packageRoot(path))]);
    const bundled = (path: string) => readFileSync(join(scratch, path.replace(/ts$/, "js")), "utf8");
    return [
      ...ENTRY_POINTS.map((path): File => [path, bundled(path)]),
      ...PLAIN_FILES.map((path): File => [path, readFileSync(packageRoot(path), "utf8")]),
    ];
  });
}

/** Fetched by the user's npm, so through their registry and proxy, and then checked against our own digest. */
function published(local: LocalSide, program: string, pinned: PinnedPackage): Part {
  const spec = `${pinned.name}@${pinned.version}`;
  return kept(local, nameOf(program, pinned), async (scratch) => {
    await run(local, ["npm", "pack", spec, "--ignore-scripts", "--loglevel=error", `--pack-destination=${scratch}`]);
    const [file = ""] = await readdir(scratch);
    const hash = createHash("sha512");
    for await (const chunk of createReadStream(join(scratch, file))) hash.update(chunk);
    if (`sha512-${hash.digest("base64")}` === pinned.integrity) return join(scratch, file);
    throw new Refusal(
      "host_unusable",
      `What npm gave for ${spec} is not what its makers published. Check your registry.`,
    );
  });
}

function packed(local: LocalSide, name: string, fill: (folder: string) => Promise<void>): Part {
  return kept(local, name, async (scratch) => {
    await fill(join(scratch, "package"));
    const archive = join(scratch, "archive");
    // Or the tar of macOS would add a file for each extended attribute.
    const plain = { ...local, env: { ...local.env, COPYFILE_DISABLE: "1" } };
    await run(plain, ["tar", "-czhf", archive, "-C", scratch, "package"]);
    return archive;
  });
}

function kept(local: LocalSide, name: string, make: (scratch: string) => Promise<string>): Part {
  const path = join(hostsFolder(local), `${name}.tgz`);
  const makeOnce = () => inScratch(local, async (scratch) => rename(await make(scratch), path));
  return {
    name,
    async archive() {
      if (!existsSync(path)) await shared(path, makeOnce).finally(() => underWay.delete(path));
      utimesSync(path, new Date(), new Date());
      return path;
    },
  };
}

const underWay = new Map<string, Promise<unknown>>();

/** Many agents start at once, and wait for the same work. One that failed is tried afresh. */
function shared<Value>(key: string, work: () => Promise<Value>): Promise<Value> {
  const start = () =>
    work().catch((error) => {
      underWay.delete(key);
      throw error;
    });
  return underWay.getOrInsertComputed(key, start) as Promise<Value>;
}

async function inScratch<Value>(local: LocalSide, work: (scratch: string) => Promise<Value>): Promise<Value> {
  await removeUnused(hostsFolder(local));
  const scratch = await mkdtemp(join(hostsFolder(local), "scratch-"));
  return work(scratch).finally(() => rm(scratch, { recursive: true, force: true }));
}

/** The archives of earlier versions, and what a crash has left half made. */
async function removeUnused(folder: string): Promise<void> {
  for (const name of await readdir(folder)) {
    const usedAt = entryAt(join(folder, name))?.mtimeMs ?? Date.now();
    const isUnused = /^scratch-|\.tgz$/.test(name) && Date.now() - usedAt > UNUSED_MS_MAX;
    if (isUnused) await rm(join(folder, name), { recursive: true, force: true });
  }
}

async function run(local: LocalSide, argv: string[]): Promise<void> {
  const { code, complaint } = await runProgram(local, argv);
  if (code !== 0) throw new Refusal("host_unusable", `\`${argv.slice(0, 3).join(" ")}\` failed here: ${complaint}`);
}

async function link(target: string, path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await symlink(target, path);
}

function nameOf(program: string, { integrity }: PinnedPackage): string {
  return `${program}-${shortDigest(integrity)}`;
}

function isThisMachine(platform: Platform): boolean {
  return platform === `${process.platform}-${process.arch}`;
}

// Makes the fast build in dist/, which the launcher prefers to the source. With `--keep-existing`, a build that
// another process has finished meanwhile stays, since it may be in use.
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "../src/base/refusal.ts";
import { buildAssets } from "../src/daemon/http/assets.ts";
import { toolSpecs } from "../src/daemon/tools.ts";
import { cliParts, linkCliParts } from "./cli-parts.ts";
import { Libraries } from "./libraries.ts";

const root = join(import.meta.dirname, "..");
const dist = join(root, "dist");
const outdir = `${dist}.new-${process.pid}`;
process.on("exit", () => rmSync(outdir, { recursive: true, force: true }));

const slimOpenAI: Bun.BunPlugin = {
  name: "openai",
  setup: (build) => void build.onResolve({ filter: /^openai$/ }, () => ({ path: join(root, "src/models/openai.ts") })),
};

const common = {
  outdir,
  target: "bun",
  // Bytecode halves a cold start, and needs CommonJS.
  format: "cjs",
  bytecode: true,
  // Names stay, for the sake of stack traces.
  minify: { whitespace: true, syntax: true },
} satisfies Partial<Bun.BuildConfig>;

const specs = toolSpecs();
const define = { BUILT_AT: String(Date.now()), BUILT_SPECS: JSON.stringify(JSON.stringify(specs)) };
const libraries = new Libraries(root);

const bundle = (name: string, entry: string, ...plugins: Bun.BunPlugin[]) =>
  Bun.build({
    ...common,
    entrypoints: [entry],
    naming: `${name}.cjs`,
    define,
    plugins: [libraries.plugin, ...plugins],
  });

await bundle("daemon", join(root, "src/daemon/main.ts"));
for (const { name, entry } of cliParts(root)) await bundle(name, entry, linkCliParts(root));
for (const [name, source] of libraries.entries()) {
  const entry = join(root, `${name}.cjs`);
  await Bun.build({
    ...common,
    entrypoints: [entry],
    files: { [entry]: source },
    naming: `lib/${name}.cjs`,
    plugins: [slimOpenAI],
  });
}
for (const [name, file] of await buildAssets(root)) await Bun.write(join(outdir, "web", name), file);
if (!process.argv.includes("--keep-existing")) rmSync(dist, { recursive: true, force: true });
try {
  renameSync(outdir, dist);
} catch (error) {
  if (!hasCode(error, "ENOTEMPTY", "EEXIST")) throw error;
}

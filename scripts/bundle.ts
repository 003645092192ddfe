// Makes the fast build in dist/, which the launcher prefers to the source.
import { rmSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");
const outdir = join(root, "dist");
const define = { BUILT_AT: String(Date.now()) };

const slimOpenAI: Bun.BunPlugin = {
  name: "openai",
  setup: (build) => void build.onResolve({ filter: /^openai$/ }, () => ({ path: join(root, "src/models/openai.ts") })),
};

rmSync(outdir, { recursive: true, force: true });
for (const part of ["cli", "daemon"]) {
  await Bun.build({
    entrypoints: [join(root, "src", part, "main.ts")],
    outdir,
    naming: `${part}.cjs`,
    target: "bun",
    // Bytecode halves a cold start, and needs CommonJS.
    format: "cjs",
    bytecode: true,
    minify: { whitespace: true, syntax: true },
    define,
    plugins: [slimOpenAI],
  });
}

import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { BUILD } from "../../base/build.ts";
import { packageRoot } from "../../base/root.ts";

/** The page's files, by name. */
export type Assets = Map<string, Blob>;

/** Builds the page from its source, in memory. */
export async function buildAssets(root: string): Promise<Assets> {
  const source = join(root, "src/fronts/web");
  const { outputs } = await Bun.build({
    entrypoints: ["main.tsx", "text/highlighter.ts", "styles/main.css"].map((path) => join(source, path)),
    naming: "[name].[ext]",
    target: "browser",
    jsx: { runtime: "automatic", importSource: "preact", development: false },
    minify: true,
  });
  const copied = ["index.html", "icon.svg"].map((name) => [name, Bun.file(join(source, name))] as const);
  return new Map<string, Blob>([...copied, ...outputs.map((output) => [basename(output.path), output] as const)]);
}

export async function loadAssets(): Promise<Assets> {
  const root = packageRoot();
  if (BUILD.builtAt === 0) return buildAssets(root);
  const folder = join(root, "dist/web");
  return new Map(readdirSync(folder).map((name) => [name, Bun.file(join(folder, name))]));
}

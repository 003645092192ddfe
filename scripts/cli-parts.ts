// Bun reads the whole of a bundle before it runs any of it. So the command line's entry holds only the client, which can
// start a daemon at once, and each large front is a bundle of its own. A module that several parts import is copied into
// each, unless it is a part itself. So one that holds state, or a class that others test for, must be listed here.
import { join } from "node:path";
import type { BunPlugin } from "bun";

/** The source of each part in src/, by the name of its bundle. */
const PARTS = {
  cli: "fronts/cli/main.ts",
  commands: "fronts/cli/execute.ts",
  refusal: "base/refusal.ts",
  setup: "fronts/cli/setup/setup.ts",
  tui: "fronts/tui/main.ts",
  acp: "fronts/acp/server.ts",
  mcp: "fronts/mcp/server.ts",
  demo: "fronts/demo/stage.ts",
  watch: "watch/watch.ts",
};

export function cliParts(root: string): { name: string; entry: string }[] {
  return Object.entries(PARTS).map(([name, path]) => ({ name, entry: join(root, "src", path) }));
}

/** Makes an import of one part from another load that part's bundle. */
export function linkCliParts(root: string): BunPlugin {
  const names = new Map(cliParts(root).map(({ name, entry }) => [entry, name]));
  return {
    name: "parts",
    setup: (build) =>
      void build.onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir }) => {
        const name = names.get(join(resolveDir, path));
        return name ? { path: `./${name}.cjs`, external: true } : undefined;
      }),
  };
}

// Bun reads the whole of a bundle before it runs any of it, and cannot split bytecode. Most libraries are needed by
// few commands, so each gets a bundle of its own in dist/lib/, which is read only when it is first used.
import { isBuiltin } from "node:module";
import { join } from "node:path";
import type { BunPlugin, OnResolveArgs } from "bun";

const MODELS = "@earendil-works/pi-ai";
const ALWAYS_NEEDED = new Set(["zod", "jsonc-parser"]);

/** The bundle that an import belongs in, or undefined for the importer's own. A package's paths share their state. */
function bundleOf({ path, kind }: OnResolveArgs): string | undefined {
  const [name = ""] = /^(@[^/]+\/)?[^/]+/.exec(path) ?? [];
  if (isBuiltin(path) || /^bun(:|$)/.test(path) || /\.(wasm|css|json)$/.test(path) || ALWAYS_NEEDED.has(name))
    return undefined;
  // Each provider and wire format stands alone.
  if (name === MODELS && kind !== "dynamic-import") return undefined;
  return (name === MODELS ? path : name).replace(/\W+/g, "-").replace(/^-/, "");
}

export class Libraries {
  /** The import paths in each bundle. */
  private readonly bundles = new Map<string, Set<string>>();

  constructor(private readonly root: string) {}

  /** Replaces the source's imports of libraries with modules that load them from their bundles. */
  readonly plugin: BunPlugin = {
    name: "libraries",
    setup: (build) => {
      const owners = new Map<string, string>();
      build.onResolve({ filter: /^dist-lib:/ }, ({ path }) => ({
        path: `./lib/${path.split(":")[1]}.cjs`,
        external: true,
      }));
      build.onResolve({ filter: /^[^./]/ }, (args) => {
        const bundle = args.importer.startsWith(join(this.root, "src")) ? bundleOf(args) : undefined;
        if (!bundle) return undefined;
        owners.set(args.path, bundle);
        this.bundles.getOrInsertComputed(bundle, () => new Set()).add(args.path);
        return { path: args.path, namespace: "library" };
      });
      build.onLoad({ filter: /./, namespace: "library" }, async ({ path }) => {
        const names = Object.keys(await import(path)).filter((name) => name !== "default" && /^[\w$]+$/.test(name));
        const contents = [
          `const library = require("dist-lib:${owners.get(path)}")[${JSON.stringify(path)}]();`,
          "export default /* @__PURE__ */ (() => library.default ?? library)();",
          ...names.map(
            (name, index) =>
              `const _${index} = /* @__PURE__ */ (() => library.${name})(); export { _${index} as ${name} };`,
          ),
        ];
        return { contents: contents.join("\n"), loader: "js" };
      });
    },
  };

  /** The source of each bundle's entry, by its name, once the plugin has seen the imports. */
  entries(): [string, string][] {
    // Resolved as an import would be, since some packages offer nothing to `require`.
    const fileOf = (path: string) => JSON.stringify(Bun.resolveSync(path, this.root));
    return [...this.bundles].map(([name, paths]) => {
      const loaders = [...paths].map((path) => `${JSON.stringify(path)}: () => require(${fileOf(path)})`);
      return [name, `module.exports = { ${loaders.join(", ")} };`];
    });
  }
}

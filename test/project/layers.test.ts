import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../support/scene.ts";

/** From the bottom up. A folder may import from its own line and from those before it. */
const LAYERS = [
  ["base"],
  ["store", "processes", "config", "models", "workspaces", "scripted", "watch"],
  ["tree", "permissions"],
  ["tools"],
  ["engines"],
  ["supervisor"],
  ["operations"],
  ["daemon"],
  ["client"],
  ["view"],
  ["cli", "tui", "web", "mcp", "opencode", "demo"],
];

/** Those that must know less than their place would allow. Types may cross, since they load no code. */
const FRONT = ["base", "client", "view", "watch", "scripted", ...LAYERS.at(-1)];
const ONLY = {
  store: ["base"],
  tree: ["base", "store"],
  client: ["base"],
  ...Object.fromEntries(["view", ...LAYERS.at(-1)].map((front) => [front, FRONT])),
  // `coppice setup` reads and edits other programs' settings, which is no business of the daemon's.
  cli: [...FRONT, "config", "processes"],
};

const files = [...new Bun.Glob("**/*.{ts,tsx}").scanSync(join(ROOT, "src"))].sort();
const textOf = (file) => readFileSync(join(ROOT, "src", file), "utf8");
const folderOf = (file) => file.split("/")[0];
const layerOf = (folder) => LAYERS.findIndex((layer) => layer.includes(folder));

const imports = files.flatMap((file) =>
  [...textOf(file).matchAll(/^(?:import|export) (type )?[^;]*?from "(\.[^"]+\.tsx?)";|import\("(\.[^"]+)"\)/gm)].map(
    ([, type, path, later]) => ({
      file,
      from: folderOf(file),
      to: folderOf(join(dirname(file), path ?? later)),
      isType: Boolean(type),
    }),
  ),
);

const describe = ({ file, to }) => `${file} imports from ${to}`;

test("every folder has a layer", () => {
  expect(files.filter((file) => layerOf(folderOf(file)) < 0)).toEqual([]);
  expect(imports.length).toBeGreaterThan(files.length);
});

test("imports point down", () => {
  expect(imports.filter(({ from, to }) => layerOf(to) > layerOf(from)).map(describe)).toEqual([]);
});

test("the tree knows only the store, and fronts reach the daemon only through the client", () => {
  const crossing = imports.filter(
    ({ from, to, isType }) => !isType && from !== to && ONLY[from]?.includes(to) === false,
  );
  expect(crossing.map(describe)).toEqual([]);
});

test("only the models folder knows pi-ai, and only the store writes SQL", () => {
  expect(files.filter((file) => folderOf(file) !== "models" && textOf(file).includes("@earendil-works/pi-ai"))).toEqual(
    [],
  );
  expect(files.filter((file) => folderOf(file) !== "store" && textOf(file).includes("bun:sqlite"))).toEqual([
    "daemon/lock.ts",
  ]);
});

test("no source file is longer than 400 lines", () => {
  expect(files.filter((file) => textOf(file).split("\n").length > 400)).toEqual([]);
});

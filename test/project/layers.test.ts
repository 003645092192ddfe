import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../support/scene.ts";

/** From the bottom up. A folder may import from its own line and from those before it. */
const LAYERS = [
  ["base"],
  ["host", "config", "models", "scripted", "watch"],
  ["permissions"],
  ["core", "tools", "workspaces", "search", "setup", "engines", "daemon"],
  ["client"],
  ["fronts", "opencode"],
];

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

test("only the models folder knows pi-ai", () => {
  expect(files.filter((file) => folderOf(file) !== "models" && textOf(file).includes("@earendil-works/pi-ai"))).toEqual(
    [],
  );
});

test("no source file is longer than 400 lines", () => {
  expect(files.filter((file) => textOf(file).split("\n").length > 400)).toEqual([]);
});

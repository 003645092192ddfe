import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "../support/scene.ts";

/** From the bottom up. A folder may import from itself and from the lines before its own. */
const LAYERS = [
  ["base"],
  ["host", "config", "scripted", "watch", "core/store"],
  ["models", "permissions", "core/tree"],
  ["core"],
  ["tools", "search"],
  ["workspaces", "hooks", "setup"],
  ["engines/shared", "host-program"],
  ["engines/native", "engines/acp", "engines/workflow", "engines/guest"],
  ["daemon"],
  ["client"],
  ["fronts"],
  ["opencode"],
];

/** Those that must know less than their place would allow. Types may cross, since they load no code. */
const FOR_FRONTS = ["base", "client", "watch", "scripted"];
const ONLY = {
  "core/tree": ["base", "core/store"],
  client: ["base"],
  fronts: FOR_FRONTS,
};
/** `coppice setup` reads and edits other programs' settings, which is no business of the daemon's. */
const isSetup = ({ file, to }) => file.startsWith("fronts/cli/") && ["config", "host", "models"].includes(to);

const files = [...new Bun.Glob("**/*.{ts,tsx}").scanSync(join(ROOT, "src"))].sort();
const textOf = (file) => readFileSync(join(ROOT, "src", file), "utf8");
const FOLDERS = LAYERS.flat().sort((a, b) => b.length - a.length);
const folderOf = (file) => FOLDERS.find((folder) => file.startsWith(`${folder}/`));
const layerOf = (folder) => LAYERS.findIndex((layer) => layer.includes(folder));
const filesWith = (pattern) => files.filter((file) => pattern.test(textOf(file)));

const IMPORT = /^(?:import|export) (type )?[^;]*?from "(\.[^"]+\.tsx?)";|import\("(\.[^"]+)"\)/gm;
const imports = files.flatMap((file) =>
  [...textOf(file).matchAll(IMPORT)].map(([, type, path, later]) => {
    const target = join(dirname(file), path ?? later);
    return { file, target, from: folderOf(file), to: folderOf(target), isType: Boolean(type) };
  }),
);
const crossing = imports.filter(({ from, to }) => from !== to);

const describe = ({ file, target }) => `${file} imports ${target}`;

test("every folder has a layer", () => {
  expect(files.filter((file) => !folderOf(file))).toEqual([]);
  expect(imports.length).toBeGreaterThan(files.length);
});

test("imports point down", () => {
  expect(crossing.filter(({ from, to }) => layerOf(to) >= layerOf(from)).map(describe)).toEqual([]);
});

test("no import leads back to its own file", () => {
  const importsOf = Map.groupBy(imports, ({ file }) => file);
  const circles = [];
  const seen = new Set();
  const follow = (file, trail) => {
    if (trail.includes(file)) circles.push([...trail.slice(trail.indexOf(file)), file].join(" > "));
    if (seen.has(file)) return;
    seen.add(file);
    for (const { target } of importsOf.get(file) ?? []) follow(target, [...trail, file]);
  };
  for (const file of files) follow(file, []);

  expect(circles).toEqual([]);
});

test("the tree knows only the store, and fronts reach the daemon only through the client", () => {
  const barred = crossing.filter(
    (each) => !each.isType && !isSetup(each) && ONLY[each.from]?.includes(each.to) === false,
  );
  expect(barred.map(describe)).toEqual([]);
});

test("only fronts compare an engine's name, to choose what to draw", () => {
  expect(filesWith(/\bengine [!=]== "/).filter((file) => folderOf(file) !== "fronts")).toEqual([]);
});

test("only the models folder knows pi-ai, and only the store and its format open SQLite", () => {
  expect(filesWith(/@earendil-works\/pi-ai/).filter((file) => folderOf(file) !== "models")).toEqual([]);
  expect(filesWith(/bun:sqlite/).filter((file) => !/^(core\/store\/|daemon\/lock)|format/.test(file))).toEqual([]);
});

test("no source file is longer than 400 lines", () => {
  expect(files.filter((file) => textOf(file).split("\n").length > 400)).toEqual([]);
});

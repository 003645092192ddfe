import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { scan } from "../../src/workspaces/snapshots/scan.ts";
import { UnchangedFolders } from "../../src/workspaces/snapshots/unchanged.ts";
import { attempt, scratchProjects, sh, snap, write } from "./project.ts";

const project = scratchProjects();
const many = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`0/${index}`, ""]));

const FOLDERS = ["a", "a/b", "a/b/c", "d", "d/lib", "node_modules", "node_modules/p/q"];
const COMMANDS = [
  (one) => `mkdir -p ${one} && echo more >> ${one}/file`,
  (one) => `mkdir -p ${one} && echo more >> ${one}/file`,
  (one) => `chmod +x ${one}/file`,
  (one) => `rm -r ${one}`,
  (one) => `touch ${one}/CACHEDIR.TAG`,
  (one) => `touch ${one}/pyvenv.cfg`,
  (one, other) => `mv ${one} ${other}`,
  (one, other) => `mv ${one} ../away && mv ${other} ${one}; echo more >> ../away/file; mv ../away ${other}`,
];

/** What a listing says, down to where a scan of this depth must be right. */
function shapeOf({ name, mode, size, mtimeMs, skipped, children }, deep) {
  if (!children) return [name, mode, size, mtimeMs];
  return [name, skipped, skipped && !deep ? [] : children.map((child) => shapeOf(child, deep))];
}

test("a scan that passes over unchanged folders sees what a whole scan does", async () => {
  const root = project({ ...many, "a/b/c/file": "", "d/lib/file": "", "node_modules/p/q/file": "" }, { git: false });
  const options = { top: root.top, kept: new Set([""]), except: "" };
  const unchanged = new UnchangedFolders(root.top);
  const folder = fc.constantFrom(...FOLDERS);
  const steps = await fc.sample(fc.tuple(fc.constantFrom(...COMMANDS), folder, folder, fc.boolean()), {
    seed: 3,
    numRuns: 80,
  });
  const listings = [undefined];
  for (const [command, one, other, deep] of steps) {
    attempt(root, command(one, other));
    // A folder with a file that has only just changed is always read again.
    await Bun.sleep(21);
    listings.push(await scan({ ...options, deep, unchanged }, listings.at(-1)));
    expect(shapeOf(listings.at(-1), deep)).toEqual(shapeOf(await scan({ ...options, deep }), deep));
  }
  expect(unchanged.at("0") !== undefined).toBe(process.platform === "linux");
});

test("a change is seen after more changes than the kernel can queue, and by way of a hard link", async () => {
  const root = project({ ...many, "a/file": "1", "b/linked": "1", "c/file": "1" });
  sh(root, 'ln b/linked "$PWD-link"');
  await snap(root);
  const before = await snap(root);
  const changedSince = async (id) =>
    (await root.storage.snapshots.changesBetween(id, await snap(root))).map(({ path }) => path);
  sh(root, 'echo 2 > "$PWD-link"');
  expect(await changedSince(before)).toEqual(["b/linked"]);
  for (let round = 0; round < 9; round++) sh(root, "touch 0/*");
  write(root, { "c/file": "2" });
  expect(await changedSince(before)).toEqual(["b/linked", "c/file"]);
});

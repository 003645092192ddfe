import { expect, test } from "bun:test";
import { lstatSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { copyFiles } from "../../src/workspaces/copies/copy.ts";
import { FrozenCopies } from "../../src/workspaces/copies/frozen.ts";
import { headOf } from "../../src/workspaces/snapshots/git.ts";
import { byName, finder, isAlike, weigh } from "../../src/workspaces/snapshots/listing.ts";
import { gate } from "../support/scene.ts";
import { addBallast, canOverlay, read, scratchProjects, sh, spawn, write } from "./project.ts";

const project = scratchProjects();
const ENOUGH_FOR_THREADS = Object.fromEntries(Array.from({ length: 3200 }, (_, n) => [`d${n % 7}/${n}`, `file ${n}`]));

const findTooNew = finder(({ isRacy, children }) => isRacy && !children);

/** A listing in which no file is too new to be trusted. */
async function settledListingOf({ files }) {
  while (true) {
    const { listing } = await files.snapshot("copy");
    if (findTooNew(listing).length === 0) return listing;
  }
}

test.each([true, false])(
  "threads copy a large project whole, and take no changed file for saved (%p)",
  async (cannotClone) => {
    const root = project({ ...ENOUGH_FOR_THREADS, gone: "", changed: "before", same: "" }, { git: false });
    sh(root, "chmod 700 d1/1 && ln -s 2 d2/link && chmod 750 d3");
    const listing = await settledListingOf(root);
    rmSync(join(root.top, "gone"));
    write(root, { changed: "after" });
    const to = `${root.top}-copy`;

    const copied = byName(await copyFiles(listing, { from: root.top, to, cannotClone }));

    sh(root, `diff -r . ${to}`);
    const modesIn = (top) => sh({ ...root, top }, "ls -ld d3 d1/1 d2/link | cut -c1-10");
    expect(modesIn(to)).toBe(modesIn(root.top));
    const timeIn = (top) => lstatSync(join(top, "d1/1"), { bigint: true }).mtimeNs;
    expect(timeIn(to)).toBe(timeIn(root.top));
    expect([copied.has("gone"), copied.get("changed").id]).toEqual([false, undefined]);
    expect(copied.get("same")).toMatchObject({ id: byName(listing).get("same").id, isRacy: undefined });
  },
);

test("a copy whose time a write might not change is read again", async () => {
  const root = project({ old: "old", undated: "old" }, { git: false });
  // A time before 1970 is not copied, so that copy has the time at which it was made.
  sh(root, "touch -t 200001010000 old && touch -t 196001010000 undated");
  const listing = await settledListingOf(root);

  const copied = byName(await copyFiles(listing, { from: root.top, to: `${root.top}-copy` }));

  expect([copied.get("old").id, copied.get("undated").id]).toEqual([byName(listing).get("old").id, undefined]);
});

test.each([0, 64])("a frozen copy whose listing a power cut left as %d zeros is made anew", async (bytes) => {
  const root = project({ file: "kept" }, { git: false });
  const listing = await settledListingOf(root);
  const afterRestart = () => new FrozenCopies(`${root.top}-frozen`, root.storage.trash);
  const damaged = await afterRestart().near(root.top, root.top, listing);
  writeFileSync(join(afterRestart().topOf(damaged), "../listing.json.zst"), Buffer.alloc(bytes));

  const name = await afterRestart().near(root.top, root.top, listing);

  expect(name).not.toBe(damaged);
  expect(read({ top: afterRestart().topOf(name) }, "file")).toBe("kept");
});

test("a thread's failure fails the copy, with its cause", async () => {
  const root = project(ENOUGH_FOR_THREADS, { git: false });
  sh(root, "ln -s 2 d2/link");
  const { listing } = await root.files.snapshot("copy");
  const to = `${root.top}-copy`;
  write({ top: to }, { "d2/link": "in the way" });

  await expect(copyFiles(listing, { from: root.top, to })).rejects.toMatchObject({ code: "EEXIST" });
});

test("a listing that was stored is like the one that it was made from, until a file changes", async () => {
  const root = project({ "a/b/file": "one", "c/file": "two" }, { git: false });
  const listing = await settledListingOf(root);
  const stored = JSON.parse(JSON.stringify(listing));
  expect([isAlike(stored, listing), weigh(listing, stored)]).toEqual([true, { entries: 0, bytes: 0 }]);

  write(root, { "a/b/file": "three" });
  const later = await settledListingOf(root);

  expect([isAlike(stored, later), weigh(later, stored)]).toEqual([false, { entries: 1, bytes: 5 }]);
});

test.if(canOverlay)("a sweep spares the frozen copy of a worktree that is still being built", async () => {
  const root = project({ file: "kept" });
  addBallast(root.top);
  const { histories } = root.storage;
  const [copyingRepository, hold] = [gate(), histories.hold.bind(histories)];
  histories.hold = (gitDir) => copyingRepository.pass().then(() => hold(gitDir));

  const spawning = spawn(root);
  await copyingRepository.reached;
  await root.storage.sweepFrozen(root.top, { sparesLatest: false });
  copyingRepository.open();

  expect(read(await spawning, "file")).toBe("kept");
});

test.each(["true", "git pack-refs --all", "git checkout -q --detach", "git checkout -q --orphan new"])(
  "the commit that is checked out is the one that git names, after %s",
  async (command) => {
    const root = project({ file: "" });
    const named = sh(root, `${command}; git rev-parse -q --verify HEAD || true`).trim();
    expect(await headOf(root.files.repository)).toBe(named || undefined);
  },
);

import { expect, test } from "bun:test";
import { chmodSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { retryOnDaemonLoss } from "../../src/fronts/view/live.ts";
import { call } from "../support/scene.ts";
import { child, merge, orders, Team, write } from "./team.ts";

const PATHS = ["a", "b", "dir/c"];
const CHILDREN = ["x", "y"];
const REFUSALS = ["conflict", "daemon_lost"];

/** A team whose daemon is killed by the git process that `killAt` counts to. */
function fragileTeam() {
  const team = new Team({ files: { a: "a\n", b: "b\n" } });
  const fuse = join(team.top, "fuse");
  const burn = `n=$(($(cat ${fuse}) - 1)); echo $n > ${fuse}; [ $n -gt 0 ] || { rm -f ${fuse}; kill -9 $PPID; exit 1; }`;
  team.write(
    join(team.top, "bin/git"),
    `#!/bin/sh\nif [ -f ${fuse} ]; then ${burn}; fi\nexec ${Bun.which("git")} "$@"\n`,
  );
  chmodSync(join(team.top, "bin/git"), 0o755);
  team.env.PATH = `${team.top}/bin:${team.env.PATH}`;
  /** Resolves, once the tree is quiet again, with whether the daemon was killed. */
  team.killAt = async (count, act) => {
    if (count) team.write(fuse, String(count));
    await act().catch((error) => expect(REFUSALS).toContain(error.code));
    const killed = !existsSync(fuse);
    await retryOnDaemonLoss(() => team.client.call("wait", { target: team.root }));
    rmSync(fuse, { force: true });
    return killed;
  };
  return team;
}

test("a merge that is killed at any git process is whole or not begun, and can be undone", async () => {
  await using team = fragileTeam();
  await team.lead([child("x", [PATHS.map((path) => write(path, "child\n"))])]);
  let count = 0;
  for (let killed = true; killed; ) {
    killed = await team.killAt(++count, () => team.client.call("merge", { target: "x" }));
    const merged = PATHS.filter((path) => team.has(path) && team.read(path) === "child\n").length;
    expect([merged, await team.unmerged("x")]).toBeOneOf([
      [0, 3],
      [3, 0],
    ]);
    expect((await team.client.call("undo", {})).files.length).toBe(merged);
    expect(team.git("status", "--porcelain")).toBe("");
  }
  expect(count).toBeGreaterThan(3);
}, 180_000);

const move = fc.record({
  kind: fc.constantFrom(..."user user root child child child merge merge take close prune undo undo redo".split(" ")),
  name: fc.constantFrom(...CHILDREN),
  path: fc.constantFrom(...PATHS),
  killAt: fc.oneof(fc.constant(0), fc.constant(0), fc.integer({ min: 1, max: 12 })),
});

async function live(moves) {
  await using team = fragileTeam();
  await team.lead([CHILDREN.map((name) => child(name, []))]);
  const left = new Set();
  const textAt = (path) => (existsSync(path) ? team.read(path) : undefined);
  for (const [index, { kind, name, path, killAt }] of moves.entries()) {
    const version = `${kind} ${index}\n`;
    const { state, workspace } = await team.agent(name);
    const text = orders(write(path, version));
    const wake =
      state === "closed" ? call("agent_resume", { target: name, text }) : call("agent_send", { to: name, text });
    const acts = {
      async user() {
        // What the user overwrites with their own hands is theirs to lose.
        left.delete(textAt(join(team.project, path)));
        team.write(path, version);
      },
      root: () => team.tell([write(path, version)]),
      child: () => team.tell([wake]),
      merge: () => team.tell([merge(name, { onConflict: "handBack" })]),
      take: () => team.client.call("merge", { target: name }),
      close: () => team.client.call("close", { target: name }),
    };
    await team.killAt(killAt, acts[kind] ?? (() => team.client.call(kind, {})));

    const folders = [team.project, workspace.directory];
    if (folders.some((folder) => textAt(join(folder, path)) === version)) left.add(version);
    else expect(["user", "root", "child"]).not.toContain(kind);
    const store = join(team.home, "snapshots");
    const saved = team.git("--git-dir", store, "cat-file", "--batch-all-objects", "--batch-check");
    const isSaved = (text) => saved.includes(Bun.CryptoHasher.hash("sha1", `blob ${text.length}\0${text}`, "hex"));
    const present = PATHS.map((each) => textAt(join(team.project, each)));
    expect([...left].filter((text) => !isSaved(text) && !present.includes(text))).toEqual([]);
    for (const target of CHILDREN)
      expect(await team.unmerged(target)).toBe((await team.client.call("diff", { target })).files.length);
  }
  expect(team.git("fsck", "--strict", "--no-dangling")).toBe("");
}

test("through random edits, merges, closes, prunes, undos and kills, no version of a file is lost", async () => {
  const property = fc.asyncProperty(fc.array(move, { minLength: 20, maxLength: 20 }), live);
  await fc.assert(property, { seed: 11, numRuns: Number(process.env.RUNS ?? 2), endOnFailure: true });
}, 600_000);

import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { join } from "node:path";
import { gate, until } from "../support/scene.ts";
import { bash, child, merge, orders, Team, WAIT, write } from "./team.ts";

const files = { "a.txt": "1\n2\n3\n4\n5\n" };

test("undo goes back a turn at a time, keeps later edits, tells the agent, and can be redone", async () => {
  await using team = new Team({ files });
  await team.lead([bash("sed -i.old s/1/one/ a.txt"), write("first.txt", "x")]);
  await team.tell([bash("true")]);
  await team.tell([write("second.txt", "x")]);
  team.write("a.txt", "one\n2\n3\n4\nmine\n");

  expect((await team.json("undo")).files).toEqual(["second.txt"]);
  expect((await team.json("undo")).files).toEqual(["a.txt", "a.txt.old", "first.txt"]);
  expect([team.read("a.txt"), team.git("status", "--porcelain")]).toEqual(["1\n2\n3\n4\nmine\n", "M a.txt"]);
  expect((await team.coppice("undo")).stdout).toBe("There is nothing to undo.\n");

  await team.coppice("redo");
  expect([team.read("a.txt"), team.has("second.txt")]).toEqual(["one\n2\n3\n4\nmine\n", false]);
  await team.tell([]);
  expect(team.model.requests.at(-1).prompts.join()).toContain("The user undid the changes of a turn");
});

test("undo refuses where the user has since edited the same lines, or an agent is at work", async () => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass() });
  const root = await team.start(orders([write("a.txt", "agent\n"), write("b.txt", "x")], { hold: true }));
  await held.reached;
  expect((await team.coppice("undo")).stderr).toContain(`coppice stop ${root}`);
  await team.killDaemon();
  await team.coppice("stop", root);
  team.write("a.txt", "mine\n");

  const { code, stderr } = await team.coppice("undo");

  expect([code, team.read("a.txt"), team.has("b.txt")]).toEqual([1, "mine\n", true]);
  expect(team.git("show", `${/git show (\w+):FILE/.exec(stderr)[1]}:a.txt`)).toBe("1\n2\n3\n4\n5");
});

test("a turn's merges are undone together, spare what the user wrote meanwhile, and can be made again", async () => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass() });
  await team.lead([["x", "y"].map((name) => child(name, [write(`${name}.txt`, name)]))]);
  const turn = team.tell([merge("x"), child("slow", [{ hold: true }]), WAIT, merge("y")]);
  await held.reached;
  team.write("mine.txt", "x");
  held.open();
  await turn;

  expect((await team.json("undo")).files).toEqual(["x.txt", "y.txt"]);
  expect([team.has("mine.txt"), await team.unmerged("x"), await team.unmerged("y")]).toEqual([true, 1, 1]);
  await team.json("merge", "y");
  expect((await team.json("undo")).files).toEqual(["y.txt"]);
  await team.json("redo");
  await team.json("redo");
  expect([team.read("x.txt"), team.read("y.txt"), await team.unmerged("x")]).toEqual(["x", "y", 0]);
});

test("a huge untracked file is named, and neither copied nor deleted", async () => {
  await using team = new Team({ files });
  await team.lead([bash("yes | head -c 11000000 > big.bin; touch small"), child("w", [])]);
  expect((await team.results()).at(-1)).toContain('lacks "big.bin" (huge)');
  expect(await team.json("undo")).toEqual({ files: ["small"], message: expect.stringContaining('"big.bin" (huge)') });
  expect(team.has("big.bin")).toBe(true);
});

test("a huge file of the user's stays, though the turn committed it or made it small", async () => {
  await using team = new Team({ files });
  for (const name of ["committed.bin", "shrunk.csv"]) team.write(name, "x".repeat(11_000_000));
  await team.lead([bash("echo head > shrunk.csv; touch new; git add committed.bin")], { auto: true });

  expect((await team.json("undo")).files).toEqual(["new"]);
  expect([team.has("committed.bin"), team.read("shrunk.csv")]).toEqual([true, "head\n"]);
});

test("after a switch of branch, undo says that the turn is gone, and leaves older turns alone", async () => {
  await using team = new Team({ files });
  await team.lead([write("old.txt", "x")]);
  await team.tell([write("a.txt", "feature\n")]);
  await team.tell([bash("git checkout -qb feature && git commit -qam Feature")], { auto: true });
  team.git("checkout", "-q", "main");

  expect(await team.json("undo")).toEqual({ files: [], message: expect.stringContaining("gone from your files") });
  expect((await team.json("undo")).files).toEqual(["old.txt"]);
});

test("undoing one tree's turn leaves what another tree merged during it", async () => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass().then(() => ({ calls: [write("last.txt", "x")] })) });
  await team.lead([child("w", [write("theirs.txt", "x")])]);
  const root = await team.start(orders(write("first.txt", "x"), { hold: true }));
  await held.reached;
  await team.json("merge", "w");
  held.open();
  await team.client.call("wait", { target: root });

  expect((await team.json("undo")).files).toEqual(["first.txt", "last.txt"]);
  expect([team.has("theirs.txt"), (await team.json("undo")).files]).toEqual([true, ["theirs.txt"]]);
});

test("what the user edits while the root waits for its children is kept", async () => {
  const held = gate();
  await using team = new Team({ files, hold: () => held.pass() });
  const reader = child("reader", [{ hold: true }], { type: "explore" });
  const root = await team.start(orders(write("first.txt", "x"), reader, WAIT, write("last.txt", "x")));
  using store = new Database(join(team.home, "coppice.db"), { readonly: true });
  await until(() => store.query("SELECT 1 FROM undoIntervals WHERE after IS NOT NULL").get());
  team.write("mine.txt", "x");
  held.open();
  await team.client.call("wait", { target: root });

  expect([(await team.json("undo")).files, team.has("mine.txt")]).toEqual([["first.txt", "last.txt"], true]);
});

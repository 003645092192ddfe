import { expect, test } from "bun:test";
import { filesOf, labelsOf } from "../../src/fronts/view/changes.ts";
import { bash, child, Team, WAIT } from "./team.ts";

test("every file is listed, and only the large ones are cut", async () => {
  await using team = new Team();
  const make = "seq 800000 > a.csv; seq 2000000 > m.csv; for name in b c d y z; do seq 9000 > $name.txt; done";
  await team.lead([child("w", [bash(make)]), WAIT]);

  const { files, patch } = await team.json("diff", "w");
  expect(files.map(({ path, added, truncated }) => [path, added, truncated])).toEqual([
    ["a.csv", 800_000, true],
    ...["b", "c", "d"].map((name) => [`${name}.txt`, 9000, undefined]),
    ["m.csv", 2_000_000, true],
    ...["y", "z"].map((name) => [`${name}.txt`, 9000, undefined]),
  ]);
  expect(patch.match(/^\+9000$/gm)).toHaveLength(5);
  const { code, stdout, stderr } = await team.coppice("diff", "w");
  expect([code, stdout.match(/^diff --git/gm).length, stdout.match(/^\[Cut short/gm).length]).toEqual([1, 7, 2]);
  expect(stderr).toContain("a.csv (new, +800000 -0, cut short)");
});

test("each kind of change is named, a rename counts once, and lines that look the same show how they differ", async () => {
  const files = {
    gone: "",
    old: "1\n2\n3\n",
    run: "x\n",
    key: "k\n",
    dos: "a\n",
    bom: "a\n",
    space: "a\n",
    link: "l\n",
  };
  await using team = new Team({ files });
  const change = String.raw`rm gone link; mv old new; chmod +x run; chmod 600 key; printf '\0' > bin; ln -s run link
    printf 'a\r\n' > dos; printf '\357\273\277a\n' > bom; echo 'a ' > space`;
  await team.lead([child("w", [bash(change)]), WAIT]);

  const shown = filesOf(await team.json("diff", "w"));

  expect(Object.fromEntries(shown.map((file) => [file.path, labelsOf(file).join()]))).toEqual({
    bin: "new,binary",
    bom: "",
    dos: "line ends → CRLF",
    gone: "deleted",
    key: "mode 644 → 600",
    link: "now a link",
    new: "renamed from old",
    run: "mode 644 → 755",
    space: "",
  });
  expect(await team.unmerged("w")).toBe(shown.length);
  const revealed = shown.flatMap(({ lines }) => lines.flatMap((line) => line.revealed ?? []));
  expect(revealed).toEqual(["a", "‹BOM›a", "a", "a‹CR›", "a", "a·"]);
});

test("the command tells of conflicts, files that are left out, and work that is never merged", async () => {
  await using team = new Team({ files: { ".gitignore": "out.log\n" } });
  const making = (name, file, input) => child(name, [bash(`echo theirs > ${file}`)], input);
  await team.lead([[making("a", "a.txt"), making("b", "out.log"), making("c", "c.txt", { type: "review" })], WAIT]);
  team.write("a.txt", "ours\n");
  const told = async (name) => (await team.coppice("diff", name)).stderr;

  expect(await told("a")).toContain("It conflicts with newer changes in a.txt.");
  expect(await told("b")).toMatch(/only files that a merge leaves out.*"out.log"/s);
  expect(await told("c")).toMatch(/^1 file changed in a scratch copy/);
  const unknown = team.client.call("diff", { target: "a", since: "a".repeat(40) });
  expect(await unknown.catch(({ code }) => code)).toBe("not_found");
});

test("a rename is one file in the outcome, a branch and a merge", async () => {
  await using team = new Team({ files: { old: "1\n2\n3\n" } });
  await team.lead([child("w", [bash("mv old new")]), WAIT]);
  const told = '1 file: "new". It renamed "old" to "new".';

  const { facts } = await team.outcome("w");
  expect([facts.files, facts.notes.at(-1)]).toEqual([["new"], 'It renamed "old" to "new".']);
  expect((await team.json("merge", "w", "--branch", "b")).files).toEqual(["new"]);
  expect((await team.json("merge", "w", "--dry-run")).message).toContain(told);
  expect((await team.json("merge", "w")).message).toContain(told);
});

test("a look at a grandchild finds its conflicts, and leaves its parent's worktree freed", async () => {
  const files = { ".gitattributes": "log merge=union\n", log: "1\n", a: "1\n", b: "1\n" };
  await using team = new Team({ files });
  const below = child("below", [bash("for name in log a b; do echo below >> $name; done")]);
  await team.lead([child("mid", [below, WAIT, bash("echo mid >> log; echo mid >> a")]), WAIT, WAIT]);
  const { id } = await team.agent("mid");
  await team.json("merge", "mid");
  const before = team.worktrees();
  expect(before).not.toContain(id);

  const { conflict } = await team.client.call("review", { target: "below" });

  expect([conflict.files, team.worktrees()]).toEqual([["a"], before]);
});

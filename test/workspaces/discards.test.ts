import { expect, test } from "bun:test";
import { bash, child, Team, write } from "./team.ts";

const committed = "1\n2\n3\n4\n5\n6\n";
const mine = committed.replace("1", "mine");
const editLast = "sed -i.old s/6/child/ a.txt; rm a.txt.old";
const stash = "git -c user.name=A -c user.email=a@example.com stash";

/** The user's files after a merge of a child that ran `commands` among their uncommitted changes. */
async function afterMerge(...commands) {
  await using team = new Team({ files: { "a.txt": committed, "gone.txt": "x" } });
  team.write("a.txt", mine);
  team.write("draft.txt", "draft");
  team.git("rm", "-q", "gone.txt");
  await team.lead([child("w", [...commands.map(bash), write("new.txt", "x")])], { auto: true });
  const { message } = await team.json("merge", "w");
  return {
    a: team.read("a.txt"),
    others: ["draft.txt", "gone.txt", "new.txt"].filter((path) => team.has(path)),
    message,
  };
}

test.each([
  [[`${stash} -u`, editLast]],
  [["git reset --hard && git clean -fd", editLast]],
  [[`git checkout HEAD -- . && git clean -f && ${editLast}`]],
  [[editLast, "git restore a.txt", "git clean -f", editLast]],
])("a merge keeps the parent's uncommitted changes after %j, and takes the child's own", async (commands) => {
  expect(await afterMerge(...commands)).toEqual({
    a: mine.replace("6", "child"),
    others: ["draft.txt", "new.txt"],
    message: expect.stringContaining("A merge keeps the parent's."),
  });
});

test("what a child changes on purpose after it has popped its stash is merged", async () => {
  expect(
    await afterMerge(
      `${stash} -u`,
      `${stash} pop`,
      "sed -i.old s/mine/child/ a.txt; rm a.txt.old draft.txt; git checkout -b clean",
    ),
  ).toEqual({
    a: committed.replace("1", "child"),
    others: ["new.txt"],
    message: expect.not.stringContaining("discard"),
  });
});

test.each(["git stash list", "git reset -q", "git restore --staged .", "git clean -n"])(
  "what a child removes on purpose beside %j, which discards nothing, is merged",
  async (command) => {
    const merged = await afterMerge(`${command} && mv draft.txt final.txt && git show HEAD:a.txt > a.txt`);
    expect(merged).toMatchObject({ a: committed, others: ["new.txt"] });
  },
);

test("a file that a child writes in place of one that it discarded conflicts, whatever git does later", async () => {
  await using team = new Team({ files: { "a.txt": committed } });
  team.write("draft.txt", "mine\n");
  const steps = ["git clean -f", "echo child > draft.txt", editLast, "git restore a.txt"];
  await team.lead([child("w", steps.map(bash))], { auto: true });

  expect([(await team.json("merge", "w")).status, team.read("draft.txt")]).toEqual(["conflict", "mine\n"]);
});

test("a merge keeps what the parent had not staged, or had changed in a submodule, after the child restored it", async () => {
  await using team = new Team({ files: { "a.txt": committed } });
  team.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", team.project, "lib");
  team.git("commit", "-qm", "Add a submodule");
  team.write("a.txt", `staged\nlines\n${committed}`);
  team.git("add", "a.txt");
  const parents = { "a.txt": `staged\nlines\n${committed}unstaged\n`, "lib/a.txt": mine };
  for (const [path, text] of Object.entries(parents)) team.write(path, text);
  await team.lead([child("w", [bash("git restore a.txt; git -C lib restore ."), write("new.txt", "x")])], {
    auto: true,
  });

  expect((await team.json("merge", "w")).files).toEqual(["new.txt"]);
  expect(Object.keys(parents).map((path) => team.read(path))).toEqual(Object.values(parents));
});

test("a branch holds the commits that a child made in a submodule, also once its worktree is freed", async () => {
  await using team = new Team({ files: { "a.txt": "a" } });
  team.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", team.project, "vendor/lib");
  team.git("commit", "-qm", "Add a submodule");
  const commit = "-c user.name=A -c user.email=a@example.com commit -qam";
  await team.lead(
    [child("w", [bash(`echo b > vendor/lib/a.txt; git -C vendor/lib ${commit} Inner; git ${commit} Outer`)])],
    { auto: true },
  );
  await team.json("close", "w");
  team.git("-C", "vendor/lib", "branch", "taken");
  expect((await team.coppice("merge", "w", "--branch", "taken")).stderr).toContain("already exists in vendor/lib");

  expect((await team.json("merge", "w", "--branch", "fix")).message).toContain('commits in "vendor/lib" get a branch');

  const inner = (...args) => team.git("-C", "vendor/lib", ...args);
  expect([team.git("log", "-1", "--format=%s", "fix"), inner("log", "-1", "--format=%s", "fix")]).toEqual([
    "Outer",
    "Inner",
  ]);
  expect([team.git("rev-parse", "fix:vendor/lib"), inner("show", "fix:a.txt")]).toEqual([
    inner("rev-parse", "fix"),
    "b",
  ]);
  expect([team.git("status", "--porcelain"), inner("fsck", "--no-dangling")]).toEqual(["", ""]);
});

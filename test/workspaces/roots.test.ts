import { expect, test } from "bun:test";
import { join } from "node:path";
import { bash, child, merge, orders, Team, WAIT, write } from "./team.ts";

test("a root of type review changes only a copy, and so do its children", async () => {
  await using team = new Team();
  const steps = [
    write("README.md", "x"),
    bash("echo x > made.txt"),
    child("w", [write("w.txt", "x")]),
    WAIT,
    merge("w"),
  ];

  const { code, stderr } = await team.coppice("run", "--auto", "--type", "review", orders(...steps));

  const [root] = await team.json("list");
  expect([code, root.workspace.kind, team.read("README.md")]).toEqual([0, "worktree", "hello\n"]);
  expect((await team.results(root.id))[1]).toBe("(no output)");
  expect(team.git("status", "--porcelain")).toBe("");
  expect(stderr).toContain("Based on your files");
  expect((await team.coppice("merge", root.id)).stderr).toContain("never merged");
});

test("outside git, a root of type review leaves the user's files alone", async () => {
  await using team = new Team({ git: false });

  await team.lead([write("README.md", "x"), bash("echo x > README.md")], { type: "review", auto: true });

  expect(team.read("README.md")).toBe("hello\n");
});

test("the work of a root whose type asks for a worktree is the user's to merge and to undo", async () => {
  await using team = new Team();
  team.write(join(team.home, "agents/apart.md"), "---\ndescription: Works apart\nisolation: worktree\n---\nWork.\n");

  const { unmerged } = await team.lead([write("README.md", "new\n")], { type: "apart" });
  expect([unmerged.map(({ id }) => id), team.read("README.md")]).toEqual([[team.root], "hello\n"]);

  expect([(await team.json("merge", team.root)).status, team.read("README.md")]).toEqual(["merged", "new\n"]);
  await team.coppice("undo");
  expect(team.read("README.md")).toBe("hello\n");
});

test("a root's conflict can be handed back to it, even once it is closed", async () => {
  await using team = new Team();
  team.write(join(team.home, "agents/apart.md"), "---\ndescription: Works apart\nisolation: worktree\n---\nWork.\n");
  await team.lead([write("README.md", "new\n")], { type: "apart" });
  await team.coppice("close", team.root);
  team.write("README.md", "user\n");

  expect((await team.json("merge", team.root, "--hand-back")).status).toBe("handedBack");
  expect(team.model.requests[0].prompts.join()).toContain("uncommitted there at first is the user's");
});

import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { has } from "../support/needs.ts";
import { Scene } from "../support/scene.ts";

const ok = () => ({ text: "Done." });
const command = (name, text) => ({ [`.claude/commands/${name}.md`]: text });

test("`coppice run` and `send` send what a command or a skill stands for, and other text as it is", async () => {
  const files = {
    ...command("fix-issue", "Fix issue $0 by @notes.md and @.env, for @nobody."),
    ".claude/skills/pdf/SKILL.md": "---\ndescription: PDFs\n---\nFill the form.",
    "notes.md": "Be kind.",
    ".env": "KEY=secret",
  };
  await using scene = new Scene(ok, { files });
  const sent = async (...args) => {
    expect(await scene.coppice("run", ...args)).toMatchObject({ code: 0 });
    return scene.model.requests.at(-1).prompts.join("\n");
  };
  const first = await sent("/fix-issue 7");
  expect(first).toMatch(/Fix issue 7 by .*The contents of notes.md:\n.*Be kind/s);
  expect(first).not.toContain("secret");
  expect((await scene.json("list"))[0].title).toBe("/fix-issue 7");
  expect(await sent("--continue", "/pdf tax.pdf")).toContain("Fill the form.\n\nARGUMENTS: tax.pdf");
  expect(await sent("/tmp is full")).toContain("/tmp is full");
  const { id } = await scene.json("send", (await scene.json("list"))[0].id, "/fix-issue 8");
  await scene.client.call("wait", { target: id });
  expect(scene.model.requests.at(-1).prompts.at(-1)).toContain("Fix issue 8 by");
  expect(await scene.coppice("run", "/fix-isue 7")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Nearest: /fix-issue."),
  });
});

test.if(has("sandbox"))("a command's shell obeys the rules, and changes no file", async () => {
  const files = {
    ...command("look", "On !`git branch --show-current`: !`echo $ARGUMENTS` !`touch made` !`git stash list`"),
    ...command("push", "!`git push`"),
  };
  const permission = { bash: { "git push*": "deny", "git stash*": "ask" } };
  await using scene = new Scene(ok, { files, settings: { permission } });
  for (const target of [undefined, await scene.start("Hello")]) {
    const { text } = await scene.client.call("expandCommand", { text: "/look a; id", target });
    expect(text).toStartWith("On main: a; id ");
    expect(text).toMatch(/(Run `touch made`|`touch made` failed).*Run `git stash list` first/s);
    await expect(scene.client.call("expandCommand", { text: "/push", target })).rejects.toMatchObject({
      code: "denied",
    });
  }
  expect(existsSync(join(scene.project, "made"))).toBe(false);
});

test("a command's agent is a new tree's type, and a child of an agent that has another", async () => {
  const files = { ".opencode/commands/think.md": "---\nagent: plan\nmodel: far/away\n---\nThink about $1" };
  await using scene = new Scene(ok, { files });
  const { stderr } = await scene.coppice("run", "/think big things");
  expect(stderr).toContain("far/away, which is not set up");
  expect((await scene.json("list"))[0].type).toBe("plan");
  const { text } = await scene.client.call("expandCommand", { text: "/think it", target: await scene.start("Hi") });
  expect(text).toMatch(/^Start one agent with {"type":"plan"}.*Think about it$/s);
});

import { test as anyTest, expect } from "bun:test";
import { Forge } from "../support/forge.ts";
import { has } from "../support/needs.ts";
import { until } from "../support/scene.ts";
import { bash, child, Team, WAIT, write } from "../workspaces/team.ts";
import { openTerminal, Terminal, test } from "./terminal.ts";

async function openDiff(team) {
  const terminal = await openTerminal(team, ["--continue"], { columns: 100, rows: 40 });
  await terminal.shows("is not merged");
  terminal.send("/diff");
  await terminal.shows("Whose changes?");
  terminal.press("Enter");
  await terminal.shows("c comment");
  return terminal;
}

test("a diff names each change and its warnings, takes a comment on a hunk, and merges only what it showed", async () => {
  await using team = new Team({ files: { "README.md": "hello\n", dos: "a\n", old: "1\n2\n" } });
  team.write("README.md", "uncommitted\n");
  await team.lead([
    child("w", [bash(String.raw`git show HEAD:README.md > README.md; mv old new; printf 'a\r\n' > dos`)]),
    WAIT,
  ]);
  await using terminal = await openDiff(team);
  await terminal.shows("3 files changed", "drops the uncommitted changes", "new · renamed from old", "+ a‹CR›");

  terminal.press("c");
  await terminal.shows("Comment on what?", "the whole file");
  terminal.press("Down", "Enter");
  await terminal.shows("Comment to w");
  terminal.send("Keep mine.");
  const comment = "README.md, line 1:\n> -uncommitted\n> +hello\nKeep mine.";
  await until(() => team.model.requests.some(({ prompts }) => prompts.at(-1).includes(comment)));
  const { agent } = await team.client.call("wait", { target: "w" });
  await terminal.shows("Sent your comment");

  team.write(`${agent.workspace.directory}/unseen`, "x\n");
  terminal.press("m");
  await terminal.shows("has changed since you saw it");
  expect(team.has("new")).toBe(false);
});

anyTest.if(has("tmux") && has("gh"))(
  "the terminal UI and the command ask before they open a pull request",
  async () => {
    await using team = new Team();
    using forge = new Forge(team);
    await team.lead([child("w", [write("a.txt", "a\n")]), WAIT]);
    await using command = new Terminal(team, ["pr", "w"]);
    await command.shows("Push and open it? [y/N]");
    command.press("Enter");
    await command.shows("exit 1");

    await using terminal = await openDiff(team);
    terminal.press("p");
    await terminal.shows("Open a pull request?", "Push it to origin", "❯ Not now");
    expect(forge.opened).toEqual([]);
    terminal.press("Down", "Enter");
    await terminal.shows("/pull/7");
    expect(forge.opened).toMatchObject([{ base: "main", draft: false }]);
  },
);

import { expect } from "bun:test";
import { child, Team, WAIT, write } from "../workspaces/team.ts";
import { openTerminal, test } from "./terminal.ts";

test("/shell lends the terminal to a shell in the agent's files, and /path names them", async () => {
  await using team = new Team();
  team.env.SHELL = "/bin/sh";
  await team.lead([child("kid", [write("kid.txt", "x")]), WAIT]);
  await using terminal = await openTerminal(team, ["--agent", "kid"]);
  await terminal.shows("kid.txt");

  terminal.send("/shell");
  await terminal.shows("This shell is in the files of");
  terminal.send("echo mine > mine.txt; echo slept$((1 + 1)); sleep 600");
  await terminal.shows("slept2");
  terminal.press("C-c");
  terminal.send("exit");
  await terminal.shows("kid.txt");
  const { id } = await team.agent("kid", ({ workspace }) => workspace.unmerged === 2);
  terminal.send("/path");

  await terminal.shows("Copied", `worktrees/${id}`);
  expect(team.has("mine.txt")).toBe(false);
});

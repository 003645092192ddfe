import { expect, test } from "bun:test";
import { join } from "node:path";
import { child, Team, WAIT, write } from "./team.ts";

test("a folder in which an agent starts a child is not among the files that it changed", async () => {
  await using team = new Team();
  const directory = join(team.project, "../other");
  team.write(join(directory, "notes.txt"), "x");

  const { outcome } = await team.lead([write("a.txt", "a"), child("w", [], { directory }), WAIT], { auto: true });

  expect((await team.results())[1]).toStartWith("Started");
  expect(outcome.facts.files).toEqual(["a.txt"]);
});

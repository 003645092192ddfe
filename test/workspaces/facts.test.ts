import { expect, test } from "bun:test";
import { join } from "node:path";
import { bash, child, Team, WAIT, write } from "./team.ts";

test("a folder in which an agent starts a child is not among the files that it changed", async () => {
  await using team = new Team();
  const directory = join(team.project, "../other");
  team.write(join(directory, "notes.txt"), "x");

  const { outcome } = await team.lead([write("a.txt", "a"), child("w", [], { directory }), WAIT], { auto: true });

  expect((await team.results())[1]).toStartWith("Started");
  expect(outcome.facts.files).toEqual(["a.txt"]);
});

test("a note in its temporary folder is no changed file, and does not outdate its commands", async () => {
  await using team = new Team();
  await team.lead([bash('echo "$TMPDIR"')], { auto: true });
  const temp = (await team.results())[0].trim();

  await team.tell([bash("true"), write(join(temp, "note.txt"), "x")]);

  const { facts } = (await team.client.call("agent", { target: team.root })).outcome;
  expect((await team.results()).at(-1)).toStartWith("Created");
  expect([facts.files, facts.lastCommands.map((run) => run.filesChangedAfter ?? false)]).toEqual([[], [false]]);
});

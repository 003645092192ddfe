import { expect, test } from "bun:test";
import { COMMANDS, OPERATIONS, TIMED_APART, TOOLS } from "../../bench/cases.ts";
import { Daemon } from "../../src/daemon/daemon.ts";
import { toolSpecs } from "../../src/daemon/tools.ts";
import { SECTIONS } from "../../src/fronts/cli/commands/index.ts";
import { World } from "../support/world.ts";

const namesOf = (list) => list.map(({ name }) => name);
const without = (names, ...timed) => names.filter((name) => !timed.flat().includes(name));

test("every command, operation and tool has a case in bench/cases.ts", async () => {
  await using world = await World.open();
  const commands = Object.keys(COMMANDS).map((line) => line.split(" ")[0]);

  expect({
    commands: without(Object.values(SECTIONS).flatMap(namesOf), commands, TIMED_APART.commands),
    operations: without(
      Object.keys(new Daemon({ services: world.services, supervisor: world.supervisor }).api()),
      Object.keys(OPERATIONS),
      TIMED_APART.operations,
    ),
    tools: without(namesOf(toolSpecs()), Object.keys(TOOLS), TIMED_APART.tools),
  }).toEqual({ commands: [], operations: [], tools: [] });
});

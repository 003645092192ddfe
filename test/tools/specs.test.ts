import { expect, test } from "bun:test";
import { z } from "zod";
import { todo } from "../../src/tools/todo.ts";

test("the file tools' specs together stay under 3.3 KB", async () => {
  const specs = [];
  for (const name of ["read", "write", "edit", "glob", "grep", "todo", "webfetch"]) {
    const { description, input } = (await import(`../../src/tools/${name}.ts`))[name];
    specs.push({ name, description, parameters: { ...z.toJSONSchema(input), $schema: undefined } });
  }
  expect(JSON.stringify(specs).length).toBeLessThanOrEqual(3300);
});

test("todo shows its list, one line an item", () => {
  const items = [
    { text: "Find\nit", status: "completed" },
    { text: "Fix it", status: "in_progress" },
  ];
  expect(todo.run(todo.input.parse({ items }))).toEqual({ text: "[x] Find it\n[>] Fix it" });
});

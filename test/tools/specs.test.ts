import { expect, test } from "bun:test";
import { specOf } from "../../src/core/calls/spec.ts";
import { todo } from "../../src/tools/todo.ts";

test("the file tools' specs together stay under 2.8 KB", async () => {
  const specs = [];
  for (const name of ["read", "write", "edit", "glob", "grep", "todo", "webfetch"]) {
    specs.push(specOf((await import(`../../src/tools/${name}.ts`))[name]));
  }
  expect(JSON.stringify(specs).length).toBeLessThanOrEqual(2800);
});

test("todo shows its list, one line an item", () => {
  const items = [
    { text: "Find\nit", status: "completed" },
    { text: "Fix it", status: "in_progress" },
  ];
  expect(todo.run(todo.input.parse({ items }))).toEqual({ text: "[x] Find it\n[>] Fix it" });
});

// A change to a large file is planned in a thread. It must answer as a small one does.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { edit } from "../../src/tools/edit.ts";
import { workbench } from "./workbench.ts";

const text = `\ufeff${"a line of some length, with an é\r\n".repeat(20_000)}`;

test("edits of large files keep their bytes, at once too, and show a bounded diff", async () => {
  using bench = workbench({ one: text, two: text });
  const call = (path) => bench.run(edit, { path, old: "some", new: "any", all: true });
  for (const output of await Promise.all([call("one"), call("two")])) {
    expect(output.text).toContain("20000 matches");
    expect(output.diff).toEndWith("more characters are not shown.]\n");
  }
  expect(readFileSync(bench.path("two"), "utf8") === text.replaceAll("some", "any")).toBe(true);
});

test("a miss is refused with its code, and a stop changes nothing", async () => {
  using bench = workbench({ one: text });
  const call = { path: "one", old: "some", new: "any", all: true };
  await expect(bench.run(edit, { ...call, old: "absent" })).rejects.toMatchObject({ code: "edit_miss" });
  await expect(bench.run(edit, call, { signal: AbortSignal.abort(new Error("Stopped")) })).rejects.toThrow("Stopped");
  expect(readFileSync(bench.path("one"), "utf8") === text).toBe(true);
});

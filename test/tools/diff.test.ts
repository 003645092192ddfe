import { expect, test } from "bun:test";
import { applyPatch } from "diff";
import * as fc from "fast-check";
import { diffOf } from "../../src/base/diff.ts";

const text = fc
  .array(fc.constantFrom("a", "b", "a\n", "b\n", "\n"), { maxLength: 25, size: "max" })
  .map((pieces) => pieces.join(""));

test("a diff turns the old text into the new, wherever the change is", () =>
  fc.assert(
    fc.asyncProperty(text, text, text, text, async (head, old, fresh, tail) => {
      const [before, after] = [head + old + tail, head + fresh + tail];
      expect(applyPatch(before, await diffOf("f", before, after))).toBe(after);
    }),
    { seed: 1, numRuns: 1000 },
  ));

test("a change deep in a file keeps its line number and its context", async () => {
  const before = Array.from({ length: 1000 }, (_, index) => `${index + 1}\n`).join("");

  expect(await diffOf("f", before, before.replace("\n500\n", "\nx\n"))).toBe(
    "--- f\n+++ f\n@@ -497,7 +497,7 @@\n 497\n 498\n 499\n-500\n+x\n 501\n 502\n 503\n",
  );
});

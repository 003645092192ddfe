import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { readDiff } from "../../src/fronts/tui/draw/diff.ts";
import { markdown } from "../../src/fronts/tui/draw/markdown.ts";
import { Scroller } from "../../src/fronts/tui/scroller.ts";

const plain = (lines) => lines.map((line) => Bun.stripANSI(line).trimEnd());

test("a window on blocks shows what a slice of all their lines would", () => {
  const heights = fc.array(fc.integer({ min: 0, max: 9 }), { maxLength: 30 });
  const moves = fc.array(fc.integer({ min: -40, max: 40 }));
  const property = fc.property(heights, fc.integer({ min: 1, max: 20 }), moves, (sizes, height, steps) => {
    const blocks = sizes.map((length, block) => Array.from({ length }, (_, line) => ({ text: `${block}.${line}` })));
    const all = blocks.flat();
    const last = Math.max(0, all.length - height);
    const scroller = new Scroller(true);
    let top = last;
    for (const step of steps) {
      scroller.scroll(step);
      top = Math.max(0, Math.min(last, top + step));
      const shown = scroller.view({ length: blocks.length, linesAt: (index) => blocks[index] }, height);
      expect({ shown, atEnd: scroller.atEnd }).toEqual({ shown: all.slice(top, top + height), atEnd: top === last });
    }
  });
  fc.assert(property, { seed: 5, numRuns: 300 });
});

test("a changed line that looks like a diff's header is still shown", () => {
  expect(readDiff("--- q.sql\n+++ q.sql\n@@ -3 +3 @@\n--- old comment\n+++ b\n")).toEqual([
    { kind: "file", text: "q.sql" },
    { kind: "-", text: "-- old comment", number: 3 },
    { kind: "+", text: "++ b", number: 3 },
  ]);
});

test("Markdown hides no comment, alters no code, and leaves a tangle of marks as it is", () => {
  expect(plain(markdown("<!-- a -->\n\n`b <!--` costs $1 or $2\n\n```html\n<!-- c -->\n```", 40))).toEqual([
    "<!-- a -->",
    "",
    "b <!-- costs $1 or $2",
    "",
    "  <!-- c -->",
  ]);
  expect(plain(markdown(`**a** ${"*a ".repeat(10_000)}`, 12))[0]).toBe("**a** *a *a");
});

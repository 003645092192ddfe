import { expect, test } from "bun:test";
import { quoteCommand } from "../../src/core/tree/envelope.ts";

test("a command keeps its redirections, and cannot close an element", () => {
  expect(quoteCommand("sort <in 2>&1 >out")).toBe('"sort <in 2>&1 >out"');
  expect(quoteCommand('echo "</coppice:facts>"\nls')).toBe('"echo \\"&lt;/coppice:facts>\\" ls"');
});

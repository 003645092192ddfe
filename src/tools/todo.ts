import { z } from "zod";
import { oneLine } from "../base/text.ts";
import { tool } from "../core/calls/tool.ts";

const ITEMS_MAX = 100;
const MARKS = { pending: "[ ]", in_progress: "[>]", completed: "[x]" };

/** The transcript is the list's only storage: the latest call is the list. */
export const todo = tool({
  name: "todo",
  description: "Keep a checklist for work of several steps; the user sees it. Send the whole list each time.",
  input: z.strictObject({
    items: z
      .array(z.strictObject({ text: z.string(), status: z.enum(["pending", "in_progress", "completed"]) }))
      .max(ITEMS_MAX),
  }),
  repeatable: true,
  writes: () => false,
  access: () => [],
  run({ items }) {
    const lines = items.map(({ text, status }) => `${MARKS[status]} ${oneLine(text, 200)}`);
    return { text: lines.join("\n") || "The list is empty." };
  },
});

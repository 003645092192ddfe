import { z } from "zod";
import type { AgentTool } from "../core/calls/tool.ts";

export const question: AgentTool<{ question: string; options?: string[] }> = {
  name: "question",
  description: "Ask the user, and wait. Only for a decision that is theirs.",
  input: z.strictObject({
    question: z.string().min(1).max(20_000),
    options: z.array(z.string().max(500)).max(20).optional(),
  }),
  repeatable: true,
  writes: () => true,
  access: () => [{ kind: "use", tool: "question", subject: "*" }],
  async run({ question: text, options = [] }, context) {
    const given = await context.ask({ kind: "question", text, options });
    if (given.kind === "text") return { text: `The user answered: ${given.text}` };
    return { text: (given.kind === "no" && given.reason) || "The user chose not to answer.", isError: true };
  },
};

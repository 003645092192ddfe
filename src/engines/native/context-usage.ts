import { z } from "zod";
import { Refusal } from "../../base/refusal.ts";
import { modelForAgent } from "../../core/agents/model.ts";
import * as field from "../../core/operations/fields.ts";
import { operation } from "../../core/operations/operation.ts";
import type { Prefix } from "../../core/store/tables.ts";
import { resolveAddress } from "../../core/tree/addresses.ts";
import { label } from "../../core/tree/envelope.ts";
import { CHARS_PER_TOKEN, estimateTokens } from "../shared/projection.ts";
import { FULL, Window } from "./window.ts";

const sum = (figures: number[]) => figures.reduce((total, figure) => total + figure, 0);

function estimateParts({ system, tools }: Prefix, window: Window) {
  const ofTools = (areMcp: boolean) =>
    sum(tools.filter(({ name }) => name.startsWith("mcp__") === areMcp).map((tool) => JSON.stringify(tool).length));
  const messages = window.steps.flatMap((step) => step.messages);
  const ofKind = (wanted: string) => sum(messages.filter(({ kind }) => kind === wanted).map(estimateTokens));
  return [
    { name: "System prompt and instructions", tokens: system.length / CHARS_PER_TOKEN },
    { name: "Tools", tokens: ofTools(false) / CHARS_PER_TOKEN },
    { name: "MCP tools", tokens: ofTools(true) / CHARS_PER_TOKEN },
    { name: "Summary of earlier steps", tokens: sum(window.summary.map(estimateTokens)) },
    { name: "Messages to the agent", tokens: ofKind("prompt") },
    { name: "Its replies", tokens: ofKind("reply") },
    { name: "Tool results", tokens: ofKind("result") },
  ].filter(({ tokens }) => tokens > 0);
}

export const contextUsage = operation({
  summary:
    "Tell how full an agent's context window is, and of what. The total is the figure that decides a compaction: what " +
    "the provider last counted, and an estimate of what came since. The parts share it out by their size.",
  input: z.strictObject({ target: field.address }),
  query: true,
  needs: ["environments"],
  async run(context, { target }) {
    const { read, caller } = context;
    const agent = resolveAddress(read, caller, target);
    if (!read.traitsOf(agent).keepsHistory)
      throw new Refusal(
        "not_native",
        `${label(agent)} runs on the ${agent.engine} engine, which keeps its own history.`,
      );
    const model = await modelForAgent(context, agent);
    const window = new Window(read, agent.id, model.contextTokens);
    const prefix = agent.prefix ? read.prefixes.get(agent.prefix) : undefined;
    const usedTokens = prefix ? Math.round(window.tokens(JSON.stringify(prefix).length / CHARS_PER_TOKEN)) : 0;
    const parts = prefix ? estimateParts(prefix, window) : [];
    const scale = usedTokens / sum(parts.map(({ tokens }) => tokens));
    return {
      model: model.name,
      windowTokens: model.contextTokens,
      compactsAtTokens: Math.floor(model.contextTokens * FULL),
      usedTokens,
      parts: parts.map(({ name, tokens }) => ({ name, tokens: Math.round(tokens * scale) })),
    };
  },
});

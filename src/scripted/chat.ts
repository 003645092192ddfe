import {
  type Content,
  isEmpty,
  openaiError,
  promptOf,
  promptTokens,
  resultOf,
  textsOf,
  type Wire,
  type WireMessage,
} from "./wire.ts";

interface Body {
  messages: { role: string; content: Content; tool_calls?: { id: string }[]; tool_call_id?: string }[];
  tools?: { function?: { name: string } }[];
}

export const chat: Wire<Body> = {
  format: "openai-chat",
  error: openaiError,
  overflow: (tokens, tokensMax) =>
    `This model's maximum context length is ${tokensMax} tokens. However, your messages resulted in ${tokens} tokens.`,

  read(body) {
    const system: string[] = [];
    const turns: WireMessage[] = [];
    for (const { role, content, tool_calls = [], tool_call_id = "" } of body.messages) {
      if (role === "user") turns.push(promptOf(content));
      else if (role === "tool") turns.push(resultOf(tool_call_id, content));
      else if (role === "assistant") {
        const callIds = tool_calls.map((call) => call.id);
        turns.push({ kind: "reply", callIds, thoughts: [], empty: callIds.length === 0 && isEmpty(content) });
      } else system.push(...textsOf(content));
    }
    return { system: system.join("\n"), tools: (body.tools ?? []).flatMap((tool) => tool.function?.name ?? []), turns };
  },

  events({ id, model, thought, deltas, calls, usage, truncated }) {
    const event = (choices: object[], usage?: object) =>
      `data: ${JSON.stringify({ id, object: "chat.completion.chunk", created: 0, model, choices, usage })}\n\n`;
    const delta = (delta: object, reason: string | null = null) => event([{ index: 0, delta, finish_reason: reason }]);
    return [
      delta({ role: "assistant", content: "" }),
      ...(thought ? [delta({ reasoning_content: thought.text })] : []),
      ...deltas.map((content) => delta({ content })),
      ...calls.flatMap(({ id, name, json }, index) => [
        delta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
        delta({ tool_calls: [{ index, function: { arguments: json } }] }),
      ]),
      delta({}, truncated ? "length" : calls.length > 0 ? "tool_calls" : "stop"),
      `${event([], {
        prompt_tokens: promptTokens(usage),
        completion_tokens: usage.output,
        total_tokens: promptTokens(usage) + usage.output,
        prompt_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
      })}data: [DONE]\n\n`,
    ];
  },
};
